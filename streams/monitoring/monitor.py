"""What the worker tells monitoring. Call it from one thread; the server only reads."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from math import inf
from typing import Literal

from streams.engine.model import Model
from streams.engine.outputs import Outputs
from streams.engine.patient import Patient
from streams.events import Event, Pressure
from streams.monitoring.health import Health, Phase
from streams.monitoring.metrics import KIND, PHASE, STAGE, Metrics
from streams.monitoring.settings import MonitoringSettings
from streams.monitoring.ward import WardMetrics

Stage = Literal["intake", "scoring"]

# A census is taken once a second, or less often where it would visit more patients than this.
CENSUS_PATIENTS_A_SECOND = 10_000


class Monitor:
    """Plain counts go straight to `metrics`; what needs working out has a method here."""

    def __init__(
        self,
        settings: MonitoringSettings,
        patients: Callable[[], Iterable[Patient]],
        *,
        stall_seconds: float,
        units: Iterable[str] = (),
        causes: Iterable[str] = (),
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`causes` are all those of dead letters: a rule cannot see a series begin above 0."""
        limits = settings.silence_limits()
        self.metrics = metrics = Metrics()
        self.health = health = Health(stall_seconds, limits, clock)
        self._ward = WardMetrics(metrics, units)
        self._events = cache(metrics.events.labels)  # `labels` costs more than counting
        self._patients, self._clock, self._census_at = patients, clock, -inf
        metrics.idle.set_function(health.idle_seconds)
        for kind in KIND.values:
            metrics.feed_silence.labels(kind).set_function(partial(health.silence_seconds, kind))
            metrics.feed_limit.labels(kind).set(limits.get(kind, inf))
        for cause in causes:
            for stage in STAGE.values:
                metrics.dead_letters.labels(stage, cause)
        self.enter("starting")

    def enter(self, phase: Phase) -> None:
        self.health.phase = phase
        for name in PHASE.values:
            self.metrics.phase.labels(name).set(name == phase)

    def use_models(self, models: Sequence[Model], shadows: Sequence[Model] = ()) -> None:
        """Call this whenever the engines' models change, before they next score."""
        self._ward.use_models(models, shadows)
        self._census_at = -inf

    def heartbeat(self) -> None:
        """The worker has made progress, or has found that there is nothing to do."""
        self.health.beat()
        if self._clock() >= self._census_at:
            patients = list(self._patients())
            self._census_at = self._clock() + max(1, len(patients) / CENSUS_PATIENTS_A_SECOND)
            self._ward.take_census(patients)

    def batch(self, events: Sequence[Event], out: Outputs) -> None:
        """Count one call to an engine. A tick has no events."""
        not_pressures = [event for event in events if type(event) is not Pressure]
        applied = {"map": len(events) - len(not_pressures)}
        for event in not_pressures:
            applied[event.kind] = applied.get(event.kind, 0) + 1
        refused = [((events[index].kind, "refused"), 1) for index, _ in out.refused]
        for (kind, fate), count in (*out.ignored.items(), *refused):
            self._count(kind, fate, count)
            applied[kind] = applied.get(kind, 0) - count
        for kind, count in applied.items():
            if count > 0:
                self._count(kind, "applied", count)
        self._ward.count_inputs(events, not_pressures)
        self._ward.count_outputs(out)

    def lag(self, stage: Stage, records: int, seconds: float) -> None:
        self.metrics.lag_records.labels(stage).set(records)
        self.metrics.lag_seconds.labels(stage).set(max(seconds, 0) if records else 0)

    def _count(self, kind: str, fate: str, count: int) -> None:
        self._events(kind, fate).inc(count)
        # A feed that only resends, or whose every event is refused, is as good as dead.
        if fate in ("applied", "not_scored"):
            self.health.hear(kind)
