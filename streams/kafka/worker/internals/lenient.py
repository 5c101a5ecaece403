"""Read records whose header names are not UTF-8. Brokers accept them, and aiokafka raises."""

from typing import Any

from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords

from streams.kafka.records import Record

# A batch begins with its offset, and then four bytes that give the length of the rest.
_LENGTH_START, _LENGTH_END = 8, 12


class _LenientBytes(bytearray):
    def __getitem__(self, place: Any) -> Any:
        found = super().__getitem__(place)
        return _LenientBytes(found) if isinstance(place, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "backslashreplace") -> str:
        return super().decode(encoding, errors)


def read_leniently(source: Any, next_offsets: set[int]) -> list[Record]:
    """Parse again the batches of a fetch that end at these offsets, escaping any such name."""
    fetched = _bytes_of(source)
    records: list[Any] = []
    end = 0
    for batch in iter(MemoryRecords(fetched).next_batch, None):
        start = end
        end += _LENGTH_END + int.from_bytes(fetched[start + _LENGTH_START : start + _LENGTH_END])
        if batch.next_offset in next_offsets:
            try:
                records += [*batch]
            except UnicodeDecodeError:
                records += _parse_in_python(fetched[start:end])
    return records


def _bytes_of(source: Any) -> bytes:
    """The compiled `MemoryRecords` shows its buffer only in what it offers for pickling."""
    _, _, (buffer, _) = source.__reduce__()
    return bytes(buffer)


def _parse_in_python(raw: bytes) -> list[Any]:
    batch = _DefaultRecordBatchPy(raw)
    batch._maybe_uncompress()
    batch._buffer = _LenientBytes(batch._buffer)
    return [*batch]
