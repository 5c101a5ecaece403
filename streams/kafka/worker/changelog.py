"""One partition of a table's changelog, fenced against a worker that no longer owns it.

A new owner first appends a *claim*, and only then recovers. Every record's key names the claim
that it was written under, and recovery discards a record that lies after a newer claim. A writer
knows that its records count because their offsets follow on with no gap: so a deposed worker
finds out from the write itself, with no clock to trust.

No key is ever used twice. A record is deleted only once its successor is known to count, so
compaction cannot let a deposed worker's record displace a good one.
"""

from collections import defaultdict
from collections.abc import Iterable
from uuid import uuid4

from streams.errors import InputError
from streams.kafka.publisher import Publisher
from streams.kafka.records import Record

# A larger value is split, and counts only when every part is there.
PART_BYTES = 500_000
_CLAIM = b"claim/"


class Changelog:
    """Named values. Use it in this order: `claim`, `restore`, `open`, then `write` and `confirm`.

    `claim` and `write` only send: flush the publisher before the next step.
    """

    def __init__(self, topic: str, partition: int, publisher: Publisher) -> None:
        self.topic, self.partition = topic, partition
        self.deposed = False
        # The offset after the last record that was read or written.
        self.end = 0
        self._publisher = publisher
        self._claim = self._newest_claim = -1
        self._serial = 0
        self._restored: dict[bytes, bytes] = {}
        self._discarded: dict[bytes, None] = {}
        self._keys: dict[str, list[bytes]] = {}
        self._superseded: list[bytes] = []

    def __contains__(self, name: str) -> bool:
        return name in self._keys

    def claim(self) -> None:
        def claimed(offset: int | None) -> None:
            self._claim = -1 if offset is None else offset

        key = _CLAIM + uuid4().hex.encode()
        self._publisher.append(self.topic, self.partition, key, b"claim", claimed)

    def restore(self, records: Iterable[Record], end: int) -> None:
        """Take in the next records of the log, which is read from its start."""
        for record in records:
            key = record.key or b""
            if record.value is None:
                self._restored.pop(key, None)
                self._discarded.pop(key, None)
            elif key.startswith(_CLAIM):
                self._newest_claim = record.offset
                if record.offset != self._claim:
                    self._discarded[key] = None
            elif self._parse(key)[0] >= self._newest_claim:
                self._restored[key] = record.value
            else:
                self._discarded[key] = None
        self.end = end

    def open(self) -> dict[str, bytes]:
        """The newest whole value of each name. Empty, and `deposed`, if another has claimed."""
        if not self._newest_claim == self._claim >= 0:
            self.deposed = True
            return {}
        writes: defaultdict[tuple[int, int, int, str], list[bytes]] = defaultdict(list)
        for key in self._restored:
            writes[self._parse(key)].append(key)
        values = {}
        for (_, _, parts, name), keys in sorted(writes.items()):
            if len(keys) == parts:
                values[name] = b"".join(self._restored[key] for key in keys)
                self._replace(name, keys)
            else:
                self._superseded += keys
        # Claims go last: they are what marks a deposed worker's records as such.
        self._superseded += sorted(self._discarded, key=lambda key: key.startswith(_CLAIM))
        self._restored, self._discarded = {}, {}
        return values

    def write(self, name: str, value: bytes) -> None:
        self._serial += 1
        starts = range(0, len(value), PART_BYTES)
        keys = [
            f"{self._claim}/{self._serial}/{part}/{len(starts)}/{name}".encode()
            for part in range(len(starts))
        ]
        for key, start in zip(keys, starts, strict=True):
            self._append(key, value[start : start + PART_BYTES])
        self._replace(name, keys)

    def delete(self, name: str) -> None:
        """Delete a value at the next `confirm`."""
        self._superseded += self._keys.pop(name, ())

    def confirm(self) -> bool:
        """After a flush: whether every write counts. If so, delete what they superseded."""
        if not self.deposed:
            superseded, self._superseded = self._superseded, []
            for key in superseded:
                self._append(key, None)
        return not self.deposed

    def _replace(self, name: str, keys: list[bytes]) -> None:
        self.delete(name)
        self._keys[name] = keys

    def _append(self, key: bytes, value: bytes | None) -> None:
        self._publisher.append(self.topic, self.partition, key, value, self._written)

    def _written(self, offset: int | None) -> None:
        self.deposed |= offset != self.end
        self.end += 1

    def _parse(self, key: bytes) -> tuple[int, int, int, str]:
        try:
            claim, serial, _, parts, name = key.decode().split("/", 4)
            return int(claim), int(serial), int(parts), name
        except ValueError:
            raise InputError(
                f"Partition {self.partition} of {self.topic} holds a record that is not in this "
                "release's format. Upgrade icu-streams, and let nothing else write there."
            ) from None
