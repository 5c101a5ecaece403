"""A partition's event time: how far silence may be judged, and when the first warm-up is over."""

import time
from collections.abc import Iterable
from math import inf

from streams.kafka.records import Record
from streams.kafka.worker.settings import WorkerSettings
from streams.kafka.worker.stored import Clock

TICK_SECONDS = 1.0
# A longer wait between two ticks was an outage or a backlog, which says nothing of silence.
LONGEST_IDLE_STEP = 5.0
# An intake that has sent only old records is taken to have more, until it is quiet this long.
INTAKE_PATIENCE = 30.0


class Timekeeper:
    """Keeps `clock`, which is the part of this that is stored."""

    def __init__(self, clock: Clock, settings: WorkerSettings) -> None:
        self.clock, self._settings = clock, settings
        self._ticked_at = self._newest_at_tick = -inf
        self._applied_at = time.time()

    @property
    def stale_before(self) -> float:
        return time.time() - self._settings.stale_minutes * 60

    def advance(self, newest: float) -> float:
        """Take a batch's newest time, and return where event time stood before it."""
        clock, self._applied_at = self.clock, time.time()
        before = clock.newest
        # One producer with a fast clock must not carry every other patient into the future.
        if (newest := min(newest, self._applied_at)) > before:
            clock.newest, clock.idle = newest, 0.0
        return before + clock.idle

    def hear(self, published: float) -> bool:
        """Note when some records were published, and say whether they only warm the state."""
        clock = self.clock
        clock.heard = max(clock.heard, min(published, time.time()))
        clock.warmed |= published < clock.warm_before
        return published < clock.warm_before

    def tick(self, caught_up_at: float, waiting: Iterable[Record]) -> float | None:
        """The time to tick to, if one is due. It is a tick behind: all before it has arrived."""
        clock, elapsed = self.clock, caught_up_at - self._ticked_at
        if not abs(elapsed) >= TICK_SECONDS:
            return None
        idle = clock.newest == self._newest_at_tick and 0 < elapsed < LONGEST_IDLE_STEP
        if idle and self._settings.wall_clock:
            clock.idle += elapsed
        reached = self._newest_at_tick + clock.idle
        self._ticked_at, self._newest_at_tick = caught_up_at, clock.newest
        if self._intake_is_behind() or any(
            0 <= record.timestamp < clock.warm_before * 1000 for record in waiting
        ):
            return None
        return clock.newest if clock.warmed else reached

    def end_warming(self) -> bool:
        """Whether alerts were held back until now."""
        warmed, self.clock.warmed, self.clock.warm_before = self.clock.warmed, False, -inf
        return warmed

    def _intake_is_behind(self) -> bool:
        """Its backlog is on the raw topics, so the lanes here look caught up all the while."""
        old = bool(self._settings.raw_topics) and self.clock.heard < self.stale_before
        return old and time.time() < self._applied_at + INTAKE_PATIENCE
