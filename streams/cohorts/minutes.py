"""Reduce pressure to one reading a minute, by the engine's own rules."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from streams.engine.pressures import AVERAGED, OPENED, PressureLog
from streams.events import Event, Pressure

# A minute is given out once this many newer ones, of any patient, are open.
_OPEN_MINUTES = 25_000


class _Minute:
    """One patient's readings from one source in one minute."""

    __slots__ = ("last", "log", "systolic_total")

    def __init__(self, first: Pressure) -> None:
        self.log, self.last, self.systolic_total = PressureLog(), first, 0.0

    def add(self, time: float, reading: Pressure) -> None:
        pulses = self.log.pulse_count
        if self.log.add(time, reading, keep_minutes=1) in (OPENED, AVERAGED):
            self.last = reading
            if self.log.pulse_count > pulses:
                self.systolic_total += reading.systolic or 0.0

    def reading(self) -> Pressure:
        """The mean, timed at its last reading so that it holds nothing from the future.

        A minute of artefacts keeps one of them: it is still a sign of life.
        """
        log = self.log
        if log.count <= 1:
            return self.last
        systolic = diastolic = None
        if log.pulse_count:
            systolic = round(self.systolic_total / log.pulse_count, 2)
            diastolic = round((self.systolic_total - log.pulse_total) / log.pulse_count, 2)
        return replace(self.last, map=round(log.latest, 2), systolic=systolic, diastolic=diastolic)


def by_the_minute(batches: Iterable[Sequence[Event]]) -> Iterator[list[Event]]:
    """The same events, no longer in order, with each minute's readings made one."""
    minutes: dict[tuple[str, str, float], _Minute] = {}
    for batch in batches:
        passed: list[Event] = []
        for event in batch:
            if not isinstance(event, Pressure) or event.merged:
                passed.append(event)
                continue
            time = event.time.timestamp()
            key = event.patient_id, event.source, time // 60
            minute = minutes.get(key)
            if minute is None:
                minute = minutes[key] = _Minute(event)
            minute.add(time, event)
        if len(minutes) > 2 * _OPEN_MINUTES:
            oldest = list(islice(minutes, len(minutes) - _OPEN_MINUTES))
            passed += [minutes.pop(key).reading() for key in oldest]
        yield passed
    yield [minute.reading() for minute in minutes.values()]
