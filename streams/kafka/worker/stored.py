"""What the changelogs hold. Each value is MessagePack: its format's number, then its content."""

from functools import cache
from math import inf
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct

from streams.engine.codec import STATE_FORMAT, encode_state, state_decoder
from streams.engine.patient import Patient
from streams.errors import InputError
from streams.events import Alert

Content = TypeVar("Content", bound=Struct)

# The names of the values.
PATIENT = "patient/"  # and the id
POSITION = "position"
REGISTER = "register"
LEASE = "lease"


class Outgoing(Struct):
    """An alert that is stored before it is published."""

    alert: Alert
    shadow: bool
    # When its record was published, in Unix seconds; or when it was made, if by a tick.
    since: float


class StoredPatient(Struct):
    """`patient` is None from when they are forgotten until no record of theirs can be re-read."""

    patient: Patient | None
    # For each input topic, the offset below which this patient's records are applied.
    applied: list[int]
    outbox: list[Outgoing]


class Clock(Struct):
    """A partition's event time, in Unix seconds."""

    newest: float = -inf
    # The wall time that has passed, while caught up, since `newest` last moved.
    idle: float = 0.0
    # Until the first catch-up, records published before this only warm the state.
    warm_before: float = -inf
    # Whether there have been such records.
    warmed: bool = False
    # About when the most recent record was published.
    heard: float = -inf


class Position(Struct):
    """Where to start reading: every patient of the partition is stored up to here at least."""

    partitions: int
    epoch: int
    offsets: list[int]
    clock: Clock


class Register(Struct):
    """The intake's whole memory, and the offset of each raw topic's partition that goes with it."""

    entries: dict[str, bytes]
    offsets: list[tuple[str, int, int]]


_open_envelope = msgspec.msgpack.Decoder(tuple[int, Raw]).decode
_decoder: Any = cache(state_decoder)


def pack(content: Struct) -> bytes:
    return encode_state((STATE_FORMAT, content))


def unpack(value: bytes, kind: type[Content], topic: str) -> Content:
    try:
        found, content = _open_envelope(value)
        if found > STATE_FORMAT:
            raise InputError(
                f"{topic} holds state in format {found}, and this release reads up to "
                f"{STATE_FORMAT}. Upgrade icu-streams."
            )
        unpacked: Content = _decoder(kind).decode(content)
    except ValueError:
        raise InputError(
            f"{topic} holds state that is damaged, or is not this product's."
        ) from None
    return unpacked
