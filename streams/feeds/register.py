"""The intake's memory: who was in which bed when, and what each patient's devices last sent."""

from bisect import bisect_right
from collections.abc import Mapping
from math import inf
from statistics import median_low

from streams.feeds.message import NOWHERE, BedKey, Place
from streams.feeds.records import Ledger, Move, Record, opened, sealed, time_of

DAY = 86_400.0
# A stay whose discharge never came, or a merged id, is forgotten after this long with no message.
OPEN_STAY_DAYS = 60
MAX_MOVES = 32

_SWEEP_EVERY, _LONGEST_STEP, _VOTES = DAY / 4, 30 * DAY, 25
_PATIENT, _LEDGER = "patient:", "ledger"


class Register:
    """Stored as one small entry a patient, so that a checkpoint writes only what changed."""

    def __init__(self, stored: Mapping[str, bytes]) -> None:
        self.records = {
            key.removeprefix(_PATIENT): opened(entry, Record)
            for key, entry in stored.items()
            if key.startswith(_PATIENT)
        }
        self.ledger = opened(stored[_LEDGER], Ledger) if _LEDGER in stored else Ledger()
        self._stored_ledger = sealed(self.ledger)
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
        index = bisect_right(moves, move.time, key=time_of)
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

    def keep_time(self, now: float, keep: float) -> None:
        """Sweep once a run of messages agrees that it is due. A wrong clock must erase nothing."""
        ledger = self.ledger
        if abs(now - ledger.swept_at) < _SWEEP_EVERY:
            ledger.later.clear()
        elif now > -inf:
            ledger.later.append(now)
        if len(ledger.later) < _VOTES:
            return
        before, ledger.swept_at, ledger.later = ledger.swept_at, median_low(ledger.later), []
        if abs(ledger.swept_at - before) < _LONGEST_STEP:
            self._sweep(ledger.swept_at, keep)
        else:
            for patient_id in self.records:
                self.note_activity(patient_id)

    def _sweep(self, now: float, keep: float) -> None:
        """Forget what is more than `keep` seconds old and no longer in force."""
        horizon = now - keep
        # First, while those who displaced them are still remembered.
        for patient_id, record in self.records.items():
            stay = record.stay_at()
            if stay is not None and self._displaced(stay, horizon):
                record.moves[-1] = Move(stay.time, stay.kind, NOWHERE, stay.encounter)
                self._changed.add(patient_id)
        for patient_id, record in list(self.records.items()):
            in_force = max(0, bisect_right(record.moves, horizon, key=time_of) - 1)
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
            _PATIENT + patient_id: sealed(self.records[patient_id])
            if patient_id in self.records
            else None
            for patient_id in sorted(self._changed)
        }
        self._changed.clear()
        if self._stored_ledger != (ledger := sealed(self.ledger)):
            self._stored_ledger = entries[_LEDGER] = ledger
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
