"""What one message says, before it is set against what is known of beds and open alarms."""

from datetime import datetime
from functools import lru_cache
from math import inf
from typing import Literal, NamedTuple
from unicodedata import normalize

from msgspec import Struct

from streams.events import Alarm, Lab, Pressure
from streams.feeds.refusals import Refusal

BedKey = tuple[str, ...]
Order = tuple[float, int, str, float]
Phase = Literal["start", "continue", "end", "unstated"]
Trigger = Literal[
    "admit",
    "register",
    "transfer",
    "update",
    "discharge",
    "cancel_admit",
    "cancel_transfer",
    "cancel_discharge",
    "suspend",
    "resume",
    "merge",
]


class Place(Struct, frozen=True, omit_defaults=True):
    """A location, as in PV1-3."""

    unit: str = ""
    room: str = ""
    bed: str = ""
    facility: str = ""

    @property
    def label(self) -> str:
        """The bed as alerts name it. Empty if this is a whole unit, or nowhere."""
        return f"{self.room}-{self.bed}" if self.room and self.bed else self.room or self.bed

    @property
    def key(self) -> BedKey:
        return _bed_key(self.unit, self.room, self.bed)


@lru_cache(maxsize=16_384)
def _bed_key(*parts: str) -> BedKey:
    """The same in any letter case, and for `01`, `1` and a spreadsheet's `1.0`."""
    plain = (normalize("NFC", part).casefold().removesuffix(".0") for part in parts)
    return tuple(part.lstrip("0") or part for part in plain)


NOWHERE = Place()


class Reading(Struct, gc=False):
    """A pressure, alarm or lab. With no `patient_id` in the event, it is whoever is in `place`."""

    event: Pressure | Alarm | Lab
    place: Place = NOWHERE
    phase: Phase | None = None  # of an alarm
    alarm_id: str = ""
    own_time: bool = True

    @property
    def begins(self) -> bool:
        return self.phase in ("start", "unstated")


class Movement(Struct):
    """An ADT message's word on one patient. `token` is the same if the message is sent again."""

    trigger: Trigger
    patient_id: str
    time: datetime
    token: int
    place: Place = NOWHERE
    encounter: str | None = None
    age: float | None = None
    into: str = ""
    sex: str | None = None
    entered: datetime | None = None  # when it was typed, which may be long after `time`
    outpatient: bool = False


class Unmapped(NamedTuple):
    """A code or unit that no table has, with the sender's words for it."""

    kind: Literal["alarm", "lab", "reading", "unit"]
    name: str
    text: str


class Message(Struct):
    """Partitions and files are merged by `order`, which begins with `time`."""

    received: float | None = None
    digest: int = 0  # of its bytes; it holds only within one process
    time: float = inf
    order: Order = (inf, 0, "", 0.0)
    readings: list[Reading] = []
    signs_of_life: list[Reading] = []  # wanted only if the message gives no new pressure
    movements: list[Movement] = []
    births: dict[str, str] = {}  # by patient, the birth dates that results give
    refusals: list[Refusal] = []
    skipped: list[str] = []
    unmapped: list[Unmapped] = []
