"""The model-free part of a patient's state: recent alarms, labs and minute pressures."""

from array import array
from bisect import bisect_left, bisect_right
from datetime import UTC, datetime
from math import isnan, nan
from operator import attrgetter
from sys import intern
from typing import Final

from msgspec import Struct, field
from msgspec.structs import replace

from streams.engine.policy import HOUR, Policy
from streams.engine.pressures import REPEAT, PressureLog
from streams.events import Alarm, Lab, Pressure, event_order

# What became of an alarm or a lab, besides `REPEAT`.
ADDED: Final = "added"
REVISED: Final = "revised"
UNMATCHED: Final = "unmatched_withdrawal"

# A date outside these is some language's way to say "none", and may be impossible to store.
YEARS: Final = range(1800, 9999)

_time_of = attrgetter("time")


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class History(Struct, array_like=True):
    """Each log is in time order. Alarms are many, so they are kept as columns."""

    pressure: PressureLog = field(default_factory=PressureLog)
    alarm_times: array = field(default_factory=lambda: array("d"))  # type: ignore[type-arg]
    alarm_values: array = field(default_factory=lambda: array("d"))  # type: ignore[type-arg]
    alarm_names: list[str] = []
    labs: list[Lab] = []
    # Kept so that resending a result after its correction does not bring it back.
    retracted: list[Lab] = []

    def add_alarm(self, time: float, alarm: Alarm, policy: Policy) -> str:
        times, values, names = self.alarm_times, self.alarm_values, self.alarm_names
        end = bisect_right(times, time)
        for index in range(bisect_left(times, time, hi=end), end):
            if names[index] == alarm.alarm and _known(values[index]) == alarm.value:
                return REPEAT
        times.insert(end, time)
        values.insert(end, nan if alarm.value is None else alarm.value)
        names.insert(end, intern(alarm.alarm))
        oldest = times[-1] - policy.history_hours * HOUR
        if times[0] < oldest or len(times) > policy.history_cap:
            excess = max(bisect_left(times, oldest), len(times) - policy.history_cap)
            del times[:excess], values[:excess], names[:excess]
        return ADDED

    def add_lab(self, lab: Lab, policy: Policy) -> str:
        """Add a result. A correction or withdrawal takes the place of the one it is about."""
        if lab.collected is not None and lab.collected.year not in YEARS:
            lab = replace(lab, collected=None)
        test, replaced = lab.test, None
        for other in self.labs:
            if other.test == test:
                if _repeats(lab, other):
                    return REPEAT
                if _replaces(lab, other):
                    replaced = other
        if self.retracted and any(_repeats(lab, other) for other in self.retracted):
            return REPEAT
        if replaced is not None:
            unchanged = (lab.value, lab.flag) == (replaced.value, replaced.flag)
            if unchanged and lab.status == "corrected":
                return REPEAT
            self.labs.remove(replaced)
            _keep(self.retracted, replaced, policy)
        if lab.status == "withdrawn":
            _keep(self.retracted, lab, policy)
            return UNMATCHED if replaced is None else REVISED
        _keep(self.labs, lab, policy)
        return ADDED if replaced is None else REVISED

    def observations(self, patient_id: str) -> list[Alarm | Lab]:
        """The alarms and standing lab results, as events in the order in which they apply."""
        columns = zip(self.alarm_times, self.alarm_names, self.alarm_values, strict=True)
        alarms = [Alarm(patient_id, moment(t), name, _known(value)) for t, name, value in columns]
        return sorted([*self.labs, *alarms], key=event_order)

    def merged_into(self, patient_id: str) -> list[Pressure | Alarm | Lab]:
        """All of this history, as events of another patient."""
        events: list[Pressure | Alarm | Lab] = [
            Pressure(patient_id, moment(t), mean, source="cuff" if cuff else "arterial")
            for t, mean, cuff in self.pressure.readings()
        ]
        events += self.observations(patient_id)
        events.sort(key=event_order)
        return [replace(event, patient_id=patient_id, merged=True) for event in events]


def _known(value: float) -> float | None:
    return None if isnan(value) else value


def _repeats(lab: Lab, other: Lab) -> bool:
    if lab.test != other.test or lab.value != other.value:
        return False
    if (lab.status == "withdrawn") != (other.status == "withdrawn"):
        return False
    if lab.status == "corrected":  # it may change only the flag, or undo another correction
        return lab.time == other.time and lab.flag == other.flag
    return lab.time == other.time or (
        lab.collected is not None and lab.collected == other.collected
    )


def _replaces(lab: Lab, other: Lab) -> bool:
    if lab.status in ("corrected", "withdrawn"):
        return lab.collected is None or other.collected in (None, lab.collected)
    same_sample = lab.collected is not None and lab.collected == other.collected
    return same_sample and other.status == "preliminary"


def _keep(labs: list[Lab], lab: Lab, policy: Policy) -> None:
    is_newest = not labs or lab.time >= labs[-1].time
    labs.insert(len(labs) if is_newest else bisect_right(labs, lab.time, key=_time_of), lab)
    while (
        len(labs) > policy.history_cap
        or (labs[-1].time - labs[0].time).total_seconds() > policy.history_hours * HOUR
    ):
        del labs[0]
