"""Devices say the same thing many times. `follow_*` give why a reading is not news, or None."""

from streams.events import Alarm, Pressure
from streams.feeds.message import Reading
from streams.feeds.records import Record, SeenAlarm, SeenCuff

SIGN_OF_LIFE_SECONDS = 300.0
# What comes again within this, with no time or phase of its own, is the same reading or alarm.
_RESENT_SECONDS = 300.0
_STILL_SOUNDING_SECONDS = 60.0
_RECENT_MESSAGES = 50_000
MAX_ALARMS = 24


class RecentMessages:
    """The last messages that were read in full, to know one that is sent again byte for byte.

    It is not stored. What slips through after a restart, the engine drops as a repeat.
    """

    def __init__(self) -> None:
        self._newer: set[int] = set()
        self._older: set[int] = set()

    def __contains__(self, digest: int) -> bool:
        return digest in self._newer or digest in self._older

    def add(self, digest: int) -> None:
        if len(self._newer) >= _RECENT_MESSAGES:
            self._newer, self._older = set(), self._newer
        self._newer.add(digest)


def is_recent_sign_of_life(record: Record | None, time: float) -> bool:
    """The gap is taken both ways, so that one wrong clock cannot hold back what follows."""
    last = record.alive_at if record else None
    return last is not None and abs(time - last) < SIGN_OF_LIFE_SECONDS


def follow_cuff(record: Record, reading: Reading, cuff: Pressure, time: float) -> str | None:
    last, values = record.cuff, (cuff.map, cuff.systolic, cuff.diastolic)
    if last is not None and last.values == values:
        carried_along = not reading.own_time and all(values)
        if time == last.taken or (carried_along and abs(time - last.last_seen) <= _RESENT_SECONDS):
            last.last_seen = time
            return "repeat"
    record.cuff = SeenCuff(time, time, values)
    return None


def follow_alarm(record: Record, reading: Reading, alarm: Alarm, time: float) -> str | None:
    """An alarm is news at its start, or at the first word of it if that was missed."""
    alarms, phase = record.alarms, reading.phase
    by_id = phase in ("continue", "end") and reading.alarm_id
    seen = next((a for a in reversed(alarms) if a.id == reading.alarm_id), None) if by_id else None
    seen = seen or next((a for a in reversed(alarms) if a.name == alarm.alarm), None)

    if seen is not None:
        if phase == "start":
            if seen.start_missed and time <= seen.began:  # its later phases overtook it
                seen.began, seen.start_missed = time, False
                return "alarm_phase"
            if (time, alarm.value) == (seen.began, seen.value):
                return "repeat"
        elif phase == "end" or _goes_on(seen, reading, time):
            if time >= seen.began:
                seen.ended |= phase == "end"
                seen.last_seen = max(seen.last_seen, time)
            return "alarm_phase"
    if phase == "end":
        return "alarm_phase"

    new = SeenAlarm(alarm.alarm, reading.alarm_id, time, time, alarm.value, False, phase != "start")
    record.alarms = [*(a for a in alarms[1 - MAX_ALARMS :] if a.name != new.name), new]
    return None


def _goes_on(seen: SeenAlarm, reading: Reading, time: float) -> bool:
    if seen.ended:
        return time <= seen.last_seen or (bool(seen.id) and seen.id == reading.alarm_id)
    return reading.phase == "continue" or abs(time - seen.last_seen) <= _STILL_SOUNDING_SECONDS
