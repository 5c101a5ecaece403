"""The intake's memory: who was in which bed when, and what each patient's devices last sent."""

from bisect import bisect_right
from collections.abc import Mapping
from math import inf
from operator import attrgetter
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from streams.errors import InputError
from streams.feeds.message import NOWHERE, BedKey, Place

FORMAT = 1
DAY = 86_400.0
# A stay whose discharge never came, or a merged id, is forgotten after this long with no message.
OPEN_STAY_DAYS = 60
MAX_MOVES = 32

_PATIENT, _LEDGER = "patient:", "ledger"
_time_of = attrgetter("time")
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

    active_at: float | None = None
    moves: list[Move] = []
    tokens: list[int] = []
    age: float | None = None
    unannounced: bool = False  # seated by the census, and not yet known to the engine
    merged_into: str | None = None
    alarms: list[SeenAlarm] = []
    cuff: SeenCuff | None = None
    alive_at: float | None = None

    def stay_at(self, time: float = inf) -> Move | None:
        """The move in force at `time`, unless it is a discharge."""
        index = bisect_right(self.moves, time, key=_time_of)
        return (
            self.moves[index - 1] if index and self.moves[index - 1].kind != "discharge" else None
        )


class Ledger(Struct, omit_defaults=True):
    """What is not about one patient."""

    swept_at: float | None = None
    census: str = ""


class Register:
    """Stored as one small entry a patient, so that a checkpoint writes only what changed."""

    def __init__(self, stored: Mapping[str, bytes]) -> None:
        self.records = {
            key.removeprefix(_PATIENT): _opened(entry, Record)
            for key, entry in stored.items()
            if key.startswith(_PATIENT)
        }
        self.ledger = _opened(stored[_LEDGER], Ledger) if _LEDGER in stored else Ledger()
        self._stored_ledger = self.ledger.swept_at, self.ledger.census
        self._changed: set[str] = set()
        self._beds: dict[BedKey, set[str]] = {}
        self._index_beds()

    def edit(self, patient_id: str) -> Record:
        """The patient's record, new if need be, marked for the next checkpoint."""
        self._changed.add(patient_id)
        record = self.records.get(patient_id)
        if record is None:
            record = self.records[patient_id] = Record()
        record.active_at = None
        return record

    def add_move(self, patient_id: str, move: Move, before_equals: bool = False) -> None:
        moves = self.edit(patient_id).moves
        index = bisect_right(moves, move.time, key=_time_of)
        moves.insert(index - before_equals, move)
        del moves[:-MAX_MOVES]
        if move.place.label:
            self._beds.setdefault(move.place.key, set()).add(patient_id)

    def current_id(self, patient_id: str) -> str:
        """Monitors go on sending an id after it has been merged into another."""
        for _ in range(MAX_MOVES):
            record = self.records.get(patient_id)
            if record is None or record.merged_into is None:
                break
            self.note_activity(patient_id)
            patient_id = record.merged_into
        return patient_id

    def note_activity(self, patient_id: str) -> None:
        record = self.records.get(patient_id)
        if record is not None and record.active_at is not None:
            self.edit(patient_id)

    def occupant(self, place: Place, time: float) -> str | None:
        """Whoever last came to this bed by `time`, if they had not left and none rivals them."""
        spells = self._spells(place, time)
        if len(spells) > 1:
            # The same bed name in two hospitals, or a room that may have several beds.
            apart = len({facility for *_, facility in spells} - {""}) > 1
            if apart or not place.bed:
                spells = [spell for spell in spells if spell[1]]
                return spells[0][2] if len(spells) == 1 else None
            spells.sort()
            if spells[-1][:2] == spells[-2][:2]:
                return None
        return spells[-1][2] if spells and spells[-1][1] else None

    def sweep(self, now: float, keep: float) -> None:
        """Forget what is more than `keep` seconds old and no longer in force."""
        self.ledger.swept_at = now
        horizon = now - keep
        # First, while those who displaced them are still remembered.
        for patient_id, record in self.records.items():
            stay = record.stay_at()
            if stay is not None and self._displaced(stay, horizon):
                record.moves[-1] = Move(stay.time, stay.kind, NOWHERE, stay.encounter)
                self._changed.add(patient_id)
        for patient_id, record in list(self.records.items()):
            in_force = max(0, bisect_right(record.moves, horizon, key=_time_of) - 1)
            alarms = [alarm for alarm in record.alarms if alarm.last_seen > horizon]
            lasting = record.merged_into is not None or record.stay_at() is not None
            if record.active_at is None:
                record.active_at = now
            elif record.active_at < (now - OPEN_STAY_DAYS * DAY if lasting else horizon):
                del self.records[patient_id]
            elif not in_force and alarms == record.alarms:
                continue
            record.moves, record.alarms = record.moves[in_force:], alarms
            self._changed.add(patient_id)
        self._index_beds()

    def changes(self) -> dict[str, bytes | None]:
        entries = {
            _PATIENT + patient_id: _sealed(self.records[patient_id])
            if patient_id in self.records
            else None
            for patient_id in sorted(self._changed)
        }
        self._changed.clear()
        if self._stored_ledger != (ledger := (self.ledger.swept_at, self.ledger.census)):
            self._stored_ledger, entries[_LEDGER] = ledger, _sealed(self.ledger)
        return entries

    def _spells(self, place: Place, time: float) -> list[tuple[float, bool, str, str]]:
        """Each patient's last coming to this bed: when, whether it lasts, who, which hospital."""
        key, hospital = place.key, place.facility.casefold()
        spells = []
        for patient_id in self._beds.get(key, ()):
            record = self.records[patient_id]
            for move in reversed(record.moves):
                facility = move.place.facility.casefold()
                same_hospital = not hospital or facility in ("", hospital)
                if move.time <= time and same_hospital and move.place.key == key:
                    spells.append((move.time, record.stay_at(time) is move, patient_id, facility))
                    break
        return spells

    def _displaced(self, stay: Move, time: float) -> bool:
        """Whether another patient had come to this one's bed by `time`: a discharge was missed."""
        hospital = stay.place.facility.casefold()
        spells = self._spells(stay.place, time) if stay.place.bed else []
        return any(came > stay.time and (hospital or not other) for came, _, _, other in spells)

    def _index_beds(self) -> None:
        self._beds.clear()
        for patient_id, record in self.records.items():
            for move in record.moves:
                if move.place.label:
                    self._beds.setdefault(move.place.key, set()).add(patient_id)


def _sealed(entry: Record | Ledger) -> bytes:
    return bytes([FORMAT]) + msgspec.msgpack.encode(entry)


def _opened(stored: bytes, shape: type[Entry]) -> Entry:
    if stored[:1] > bytes([FORMAT]):
        raise InputError(
            f"The intake's state has format {stored[0]}, and this release reads up to {FORMAT}."
            " Run the newer release that wrote it."
        )
    try:
        return msgspec.msgpack.decode(stored[1:], type=shape)
    except msgspec.DecodeError:
        raise InputError("The intake's stored state is damaged, or is not its own.") from None
