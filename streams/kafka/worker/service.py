"""A worker as a whole, apart from Faust: its stages, its models and what it reports."""

import time
from collections.abc import Iterator
from functools import partial
from math import inf

from streams.engine.patient import Patient
from streams.errors import InputError
from streams.kafka.worker.changelog import Changelog
from streams.kafka.worker.intake import IntakeMaker, IntakeOwner
from streams.kafka.worker.lanes import Fetch, Lane
from streams.kafka.worker.models import Models
from streams.kafka.worker.owner import Context
from streams.kafka.worker.scoring import ScoringPartition
from streams.kafka.worker.stage import Stage
from streams.monitoring.health import Phase


class Service:
    def __init__(self, context: Context, models: Models, make_intake: IntakeMaker | None) -> None:
        self.context, self._models = context, models
        topics = context.topics

        def scoring(changelog: Changelog, _: set[Lane]) -> ScoringPartition:
            return ScoringPartition(context, changelog, models)

        self.scoring = Stage("scoring", context, topics.inputs.values(), topics.state, scoring)
        self.intake = None
        if make_intake is not None:
            intake = partial(IntakeOwner, context, make_intake)
            raw_topics = context.settings.raw_topics
            self.intake = Stage("intake", context, raw_topics, topics.intake_state, intake)
        self.stages = [stage for stage in (self.scoring, self.intake) if stage is not None]
        self._answered_at = -inf

    @property
    def phase(self) -> Phase:
        return self.context.monitor.health.phase

    @property
    def busy(self) -> bool:
        """Whether there is work to do even if no record comes."""
        return any(owner.has_work for stage in self.stages for owner in stage.open_owners())

    def patients(self) -> Iterator[Patient]:
        for partition in self._partitions():
            yield from partition.engine.patients.values()

    def assign(self, assignment: set[Lane]) -> None:
        self.context.monitor.enter("recovering")
        self._check_partitions(assignment)
        for stage in self.stages:
            stage.assign(assignment)
        self.context.monitor.metrics.partitions.set(len(self.scoring.owners))
        self.context.monitor.heartbeat()
        if not assignment:
            self.context.monitor.enter("running")

    def resume(self) -> dict[Lane, int]:
        offsets = {lane: at for stage in self.stages for lane, at in stage.resume().items()}
        self.context.monitor.enter("running")
        self.context.monitor.heartbeat()
        return offsets

    def take(self, stage: Stage, fetch: Fetch) -> None:
        stage.take(fetch)
        # A loop that turns while the broker does not answer is not progress.
        answered_at = max((found.at for found in fetch.values()), default=-inf)
        if answered_at != self._answered_at or any(f.end > f.start for f in fetch.values()):
            self._answered_at = answered_at
            self.context.monitor.heartbeat()
            if self.phase == "disconnected":
                self.context.monitor.enter("running")

    def revoke(self) -> None:
        self.context.monitor.enter("recovering")
        self.save_all()

    def save_all(self) -> None:
        for stage in self.stages:
            stage.save_all()

    def delivered(self) -> dict[Lane, int]:
        return {lane: at for stage in self.stages for lane, at in stage.delivered().items()}

    def housekeep(self) -> None:
        """Report lag, and put changed model files into service."""
        monitor, models = self.context.monitor, self._models
        for stage in self.stages:
            lags = [owner.lanes.lag() for owner in stage.open_owners()]
            oldest = min((since for _, since in lags), default=inf)
            monitor.lag(stage.name, sum(records for records, _ in lags), time.time() - oldest)
        if self.phase == "running" and not self.scoring.owners:
            monitor.heartbeat()  # a spare worker
        if models.reload():
            for partition in self._partitions():
                partition.engine.use_models(models.live, models.shadows)

    def _partitions(self) -> list[ScoringPartition]:
        owners = self.scoring.owners.values()
        return [owner for owner in owners if isinstance(owner, ScoringPartition)]

    def _check_partitions(self, assignment: set[Lane]) -> None:
        names = (*self.scoring.topics, self.scoring.changelog)
        shares = {frozenset(p for topic, p in assignment if topic == name) for name in names}
        if len(shares) > 1 or max(shares.pop(), default=0) >= self.context.partitions:
            raise InputError(
                "The number of partitions of an input topic or of the changelog has changed, so "
                "patients would be split. Start afresh under another `topic_prefix`."
            )
