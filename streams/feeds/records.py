"""What the intake stores. A change to these types that old entries would not fit needs a new
`FORMAT`, and a way to open the old one."""

from bisect import bisect_right
from math import inf
from operator import attrgetter
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from streams.errors import InputError
from streams.feeds.message import NOWHERE, Place

FORMAT = 1

time_of = attrgetter("time")
Entry = TypeVar("Entry")


class Move(Struct, omit_defaults=True):
    """From `time` on, the patient is in `place`."""

    time: float
    kind: Literal["census", "admit", "transfer", "discharge"]
    place: Place = NOWHERE
    encounter: str | None = None


class SeenAlarm(Struct, omit_defaults=True):
    """An alarm whose further phases may yet come."""

    name: str
    id: str
    began: float
    last_seen: float
    value: float | None = None
    ended: bool = False
    start_missed: bool = False


class SeenCuff(Struct):
    taken: float
    last_seen: float
    values: tuple[float, float | None, float | None]


class Record(Struct, omit_defaults=True):
    """All that is kept of one patient. `moves` are in time order."""

    active_at: float | None = None  # None: heard of since the last sweep
    moves: list[Move] = []
    tokens: list[int] = []
    age: float | None = None
    unannounced: bool = False  # seated by the census, and not yet known to the engine
    merged_into: str | None = None
    alarms: list[SeenAlarm] = []
    cuff: SeenCuff | None = None
    alive_at: float | None = None
    sex: str | None = None
    stated_age: float | None = None  # by a result's birth date, which `age` outranks
    place_told_at: float | None = None  # the newest admission, transfer or discharge sent on
    child_told_at: float | None = None

    def stay_at(self, time: float = inf) -> Move | None:
        """The move in force at `time`, unless it is a discharge."""
        index = bisect_right(self.moves, time, key=time_of)
        return (
            self.moves[index - 1] if index and self.moves[index - 1].kind != "discharge" else None
        )


class Ledger(Struct, omit_defaults=True):
    """What is not about one patient."""

    swept_at: float = 0.0
    later: list[float] = []  # the times of the last messages, while all say that a sweep is due
    census: str = ""


def sealed(entry: Record | Ledger) -> bytes:
    return bytes([FORMAT]) + msgspec.msgpack.encode(entry)


def opened(stored: bytes, shape: type[Entry]) -> Entry:
    if stored[:1] > bytes([FORMAT]):
        raise InputError(
            f"The intake's state has format {stored[0]}, and this release reads up to {FORMAT}."
            " Run the newer release that wrote it."
        )
    try:
        return msgspec.msgpack.decode(stored[1:], type=shape)
    except msgspec.DecodeError:
        raise InputError("The intake's stored state is damaged, or is not its own.") from None
