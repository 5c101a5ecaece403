"""Fold movements into the tables `stays`, `movements` and `exclusions`."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from types import SimpleNamespace
from typing import Any

from msgspec.structs import replace

from streams.events import Stay, event_order


@dataclass(slots=True)
class _StayRow:
    patient_id: str
    admitted: datetime
    unit: str | None = None
    bed: str | None = None
    encounter: str | None = None
    age: float | None = None
    discharged: datetime | None = None
    person_id: str | None = None
    sex: str | None = None


class _Course:
    """One patient's rows so far. It reads each movement as the engine does."""

    def __init__(self, patient_id: str, first_seen: datetime) -> None:
        self.stays: list[_StayRow] = []
        self.movements: list[Stay] = []
        self.exclusions: list[SimpleNamespace] = []
        # For a patient who was already in bed when the record began.
        self.implied = _StayRow(patient_id, first_seen)
        self.sex: str | None = None
        self._encounter: str | None = None

    def follow(self, move: Stay) -> None:
        self.sex = move.sex or self.sex
        if move.action in ("transfer", "merge"):
            self.movements.append(move)
            self._encounter = move.encounter or self._encounter
        if move.action == "admit":
            self._admit(move)
        elif move.action in ("discharge", "merge"):
            self._leave(move)
        elif move.action == "resume":
            self._resume(move.time)
        elif move.action == "suspend" and (not self.exclusions or self.exclusions[-1].to):
            row = {"patient_id": move.patient_id, "from": move.time, "to": None}
            self.exclusions.append(SimpleNamespace(**row))

    def _admit(self, move: Stay) -> None:
        if self.stays:
            last = self.stays[-1]
            same_encounter = move.encounter is not None and move.encounter == self._encounter
            if last.discharged is None and (move.time == last.admitted or same_encounter):
                self.follow(replace(move, action="transfer"))
                return
            last.discharged = last.discharged or move.time
            self._resume(move.time)
        self._encounter = move.encounter
        self.stays.append(
            _StayRow(move.patient_id, move.time, move.unit, move.bed, move.encounter, move.age)
        )

    def _leave(self, move: Stay) -> None:
        self.stays = self.stays or [self.implied]
        last = self.stays[-1]
        ends_the_one_before = len(self.stays) > 1 and self.stays[-2].discharged == move.time
        if ends_the_one_before and move.action == "discharge":
            return
        if last.discharged is None:
            last.discharged = move.time
        elif move.action == "discharge" and move.time > last.discharged:
            self.movements.append(move)  # it ends whatever readings began with no admission
        # Just after, so that what was read at the moment of leaving stays excluded.
        self._resume(move.time + timedelta(microseconds=1))

    def _resume(self, time: datetime) -> None:
        if self.exclusions and self.exclusions[-1].to is None:
            self.exclusions[-1].to = time


def stay_tables(moves: list[Stay], first_seen: dict[str, datetime]) -> dict[str, list[Any]]:
    """Each table's rows, as objects with its columns. Every patient gets at least one stay."""
    courses = {patient: _Course(patient, time) for patient, time in first_seen.items()}
    merged_into: dict[str, str] = {}
    for move in sorted(moves, key=event_order):
        courses[move.patient_id].follow(move)
        if move.action == "merge" and move.into is not None:
            courses.setdefault(move.into, _Course(move.into, move.time))
            old, new = _person(move.patient_id, merged_into), _person(move.into, merged_into)
            if old != new:
                merged_into[old] = new

    tables: dict[str, list[Any]] = defaultdict(list)
    for patient, course in courses.items():
        for stay in course.stays or [course.implied]:
            stay.person_id, stay.sex = _person(patient, merged_into), course.sex
            tables["stays"].append(stay)
        tables["movements"] += course.movements
        tables["exclusions"] += course.exclusions
    return tables


def _person(patient_id: str, merged_into: dict[str, str]) -> str:
    while patient_id in merged_into:
        patient_id = merged_into[patient_id]
    return patient_id
