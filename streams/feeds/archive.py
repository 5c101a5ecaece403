"""Files of messages, read one message at a time and merged by time."""

import gzip
import heapq
import re
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import islice
from math import inf
from pathlib import Path
from typing import NamedTuple

from streams.errors import InputError
from streams.feeds.hl7 import USUAL_HEADER
from streams.feeds.message import Message, Order
from streams.feeds.parser import FRAMING
from streams.feeds.refusals import MAX_BYTES

Parse = Callable[[bytes, None, float | None], Message]

_BLOCK = 1 << 16
_OVERLAP = 16
_HL7_START = re.compile(rf"MSH(?={USUAL_HEADER}|(?<=[\r\n\x0b\x1c\xbf]MSH)[^\w\s][^\w\s])".encode())
# Inside a JSON document, an object only ever follows one of `[,:`.
_JSON_START = re.compile(rb"\n(?<![\[,:]\n)(?<![\[,:][\r ]\n)(?=\{)")
_BATCH_HEADER = re.compile(rb"(?:FHS|BHS)[^\w\s]")
_LOOK_AHEAD = 9


class Filed(NamedTuple):
    """A message, and which of its file's it is, from 1."""

    message: Message
    path: Path
    number: int


_Keyed = Generator[tuple[Order, Filed], None, None]


def files_in(paths: Iterable[Path]) -> list[Path]:
    """The files named, and all but the hidden ones below the folders named."""
    found = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder.")
        if not path.is_dir():
            found.append(path)
            continue
        inside = [
            file
            for file in sorted(path.rglob("*"))
            if file.is_file() and not any(p.startswith(".") for p in file.relative_to(path).parts)
        ]
        if not inside:
            raise InputError(f"{path}: the folder holds no files.")
        found += inside
    return found


def read_file(path: Path, parse: Parse) -> Iterator[Filed]:
    previous = None
    for number, raw in enumerate(_split(_blocks(path)), 1):
        message = parse(raw, None, previous)
        if message.time > -inf:
            previous = message.time
        yield Filed(message, path, number)


def merge_files(files: list[Path], parse: Parse) -> Iterator[Filed]:
    """Merge files that are each in time order. One is open only while its time is passing."""
    heap: list[tuple[Order, int, Filed | None, _Keyed | None]] = []
    for index, path in enumerate(files):
        messages = _keyed(read_file(path, parse))
        order, first = next(messages)
        # A pipe cannot be opened again.
        heap.append(
            (order, index, None, None) if path.is_file() else (order, index, first, messages)
        )
    heapq.heapify(heap)
    while heap:
        _, index, filed, rest = heap[0]
        if filed is not None:
            yield filed
        rest = rest or _keyed(read_file(files[index], parse))
        following = next(rest, None)
        if following is None:
            heapq.heappop(heap)
        else:
            heapq.heapreplace(heap, (following[0], index, following[1], rest))


def _keyed(messages: Iterator[Filed]) -> _Keyed:
    """One message from a clock that is a year ahead must not hold up the rest of its file."""
    window: deque[Filed] = deque(islice(messages, _LOOK_AHEAD))
    while window:
        order = window[0].message.order
        if len(window) > 2 and order[0] > window[-1].message.time:
            times = sorted(filed.message.time for filed in window)
            order = min(order, (times[len(times) // 2], *order[1:]))
        yield order, window.popleft()
        window.extend(islice(messages, 1))


def _blocks(path: Path) -> Iterator[bytes]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            while block := file.read(_BLOCK):
                yield block
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _split(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Each HL7 message or JSON document. Of an oversized one, just enough to refuse it."""
    pending, start, any_given = b"", None, False
    for block in blocks:
        searched = max(1, len(pending) - _OVERLAP)
        pending += block
        if start is None:
            pending = pending.lstrip(FRAMING)
            if not pending:
                continue
            start = _JSON_START if pending[:1] in b"{[" else _HL7_START
        done = 0
        for match in start.finditer(pending, searched):
            raw, done = pending[done : match.start()], match.start()
            if raw.strip(FRAMING) and not _BATCH_HEADER.match(raw):
                any_given = True
                yield raw
        pending = pending[done:]
        if len(pending) > MAX_BYTES + _BLOCK:
            pending = pending[: MAX_BYTES + 1] + pending[-2 * _OVERLAP :]
    if pending or not any_given:
        yield pending
