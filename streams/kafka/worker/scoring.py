"""One partition of patients: merge their topics, run the engine, and hand on what it says."""

import time
from collections import Counter
from copy import copy
from dataclasses import replace
from operator import length_hint

from streams.engine.engine import Engine
from streams.engine.outputs import Outputs
from streams.errors import InputError
from streams.events import Event
from streams.kafka.merge import Batch
from streams.kafka.publisher import encode
from streams.kafka.records import (
    EPOCH_HEADER,
    FORWARDED_HEADER,
    INTERNAL_ERROR,
    STALE_HEADER,
    Record,
    read_events,
)
from streams.kafka.worker import stored
from streams.kafka.worker.changelog import Changelog
from streams.kafka.worker.clock import Timekeeper
from streams.kafka.worker.lanes import Fetch, Lane, Lanes
from streams.kafka.worker.ledger import Ledger
from streams.kafka.worker.models import Models
from streams.kafka.worker.owner import Context, Owner
from streams.kafka.worker.placement import partition_of, waves
from streams.kafka.worker.released import Released, Run
from streams.kafka.worker.stored import PATIENT, POSITION, Clock, Outgoing, Position

# A clock that has only idled is stored again after this long.
IDLE_WORTH_SAVING = 60.0

_FORWARDED = {FORWARDED_HEADER: b"true"}


class ScoringPartition(Owner):
    stage = "scoring"
    lanes: Lanes[Event]

    def __init__(self, context: Context, changelog: Changelog, models: Models) -> None:
        topics = context.topics.inputs
        super().__init__(context, changelog, [(t, changelog.partition) for t in topics.values()])
        self.engine = Engine(models.live, context.policy, models.shadows, partitioned=True)
        self._models = models
        self._kinds = {topic: kind for kind, topic in topics.items()}
        self._ledger = Ledger(self.engine.patients)
        self._saving: Position | None = None
        self._awaited: list[float] = []  # when each undelivered alert's record was published

    def open(self, values: dict[str, bytes]) -> None:
        topic, partitions, now = self.changelog.topic, self.context.partitions, time.time()
        if POSITION in values:
            saved = stored.unpack(values[POSITION], Position, topic)
        else:
            start = Clock(warm_before=now - self.context.settings.stale_minutes * 60)
            saved = Position(partitions, 0, [0] * len(self.inputs), start)
        if saved.partitions != partitions:
            raise InputError(
                f"The topics have {partitions} partitions, but the state in {topic} was made with "
                f"{saved.partitions}, so patients would be split. Start afresh under another "
                "`topic_prefix`."
            )
        for name, value in values.items():
            if name.startswith(PATIENT):
                entry = stored.unpack(value, stored.StoredPatient, topic)
                self._ledger.recover(name.removeprefix(PATIENT), entry, saved.offsets)
                if entry.patient is not None:
                    self.engine.adopt(entry.patient)
        # Starting from the time keeps epochs growing even if the changelog is made afresh.
        self._epoch = saved.epoch = max(saved.epoch + 1, round(now * 1000))
        self._saved, self._clock = saved, copy(saved.clock)
        self._keeper = Timekeeper(self._clock, self.context.settings)
        offsets = dict(zip(self.inputs, saved.offsets, strict=True))
        self.lanes = Lanes(offsets, self._read, self.on_jump)
        self.store(POSITION, stored.pack(saved))

    def take(self, fetch: Fetch) -> None:
        self.lanes.take(fetch)
        if batches := self.lanes.merge.release():
            if released := self._forward_strays(Released(batches)):
                self._apply(released)
            self.context.monitor.heartbeat()
            self._ledger.reach(self._offsets())
        reached = self._keeper.tick(self.lanes.caught_up_at, self.lanes.heads().values())
        if reached is not None:
            self._tick(reached)

    def must_write(self) -> bool:
        return bool(self._ledger.outboxes) or self._saving is not None

    def unsaved(self) -> bool:
        saved = self._saved
        return (
            self._ledger.unsaved
            or self._offsets() != saved.offsets
            or self._clock.warm_before != saved.clock.warm_before
            or self._clock.idle > saved.clock.idle + IDLE_WORTH_SAVING
        )

    def begin_save(self) -> None:
        if self._saving is None:
            self._ledger.begin_save()
            partitions = self.context.partitions
            self._saving = Position(partitions, self._epoch, self._offsets(), copy(self._clock))

    def write_state(self) -> None:
        for patient_id, value in self._ledger.writes(self._offsets()):
            self.store(PATIENT + patient_id, value)

    def publish_alerts(self) -> None:
        topics, stale_before = self.context.topics, self._keeper.stale_before
        for outgoing in self._ledger.empty_outboxes():
            stale = outgoing.since < stale_before
            self.context.publisher.send(
                topics.shadow_alerts if outgoing.shadow else topics.alerts,
                outgoing.alert.patient_id,
                encode(outgoing.alert),
                headers={EPOCH_HEADER: str(self._epoch), STALE_HEADER: encode(stale)},
            )
            self.context.monitor.metrics.stale_alerts.inc(stale and not outgoing.shadow)

    def write_position(self) -> None:
        for since in self._awaited:
            self.context.monitor.metrics.latency.observe(max(time.time() - since, 0))
        self._awaited.clear()
        if self._saving is not None and not self._ledger.owed:
            self._saved, self._saving = self._saving, None
            self.store(POSITION, stored.pack(self._saved))

    def delete_forgotten(self) -> None:
        for patient_id in self._ledger.deletable(self._saved.offsets):
            self.changelog.delete(PATIENT + patient_id)

    def on_jump(self, skipped: int) -> None:
        super().on_jump(skipped)
        if skipped < 0:
            self._ledger.distrust_offsets()

    def _offsets(self) -> list[int]:
        return list(self.lanes.positions().values())

    def _read(self, lane: Lane, records: list[Record]) -> Batch[Event]:
        columns = [r.value for r in records], [r.timestamp for r in records], records
        ahead = self.context.policy.ahead_minutes
        batch, refusals = read_events(self._kinds[lane[0]], *columns, ahead)
        for refusal in refusals:
            self.refuse(lane, *refusal)
        return batch

    def _apply(self, released: Released) -> None:
        patients, keeper = self.engine.patients, self._keeper
        before = keeper.advance(released.newest())
        earlier = {id_: patients[id_].newest for id_ in released.patients if id_ in patients}
        limits = self._clock.warm_before, keeper.stale_before
        for run in released.runs_by_age(limits, time.time()):
            if self._ledger.is_ahead:
                run.events[:] = [e for e in run.events if self._is_new(e, *released.origin(e))]
            if run.since < max(limits):
                self._drop_orphaned_history(run.events)
            self._hand_on(run, self._run_engine(run.events, released))
        # A slow monitor, or an older cohort, is not silent just because its neighbours are ahead.
        for patient in filter(None, map(patients.get, released.patients)):
            if patient.newest != earlier.get(patient.id):
                patient.behind = before - patient.newest if before > patient.newest else 0.0

    def _drop_orphaned_history(self, events: list[Event]) -> None:
        """An old merge's history lands after the backlog, when its patient may be long gone."""
        merged = {event.patient_id for event in events if getattr(event, "merged", False)}
        if gone := merged.difference(self.engine.patients):
            gone -= {event.patient_id for event in events if not getattr(event, "merged", False)}
            dropped = Counter((e.kind, "discharged") for e in events if e.patient_id in gone)
            self.context.monitor.batch(
                [e for e in events if e.patient_id in gone], Outputs(ignored=dropped)
            )
            events[:] = [event for event in events if event.patient_id not in gone]

    def _is_new(self, event: Event, lane: Lane, record: Record) -> bool:
        return not self._ledger.includes(event.patient_id, self.inputs.index(lane), record.offset)

    def _forward_strays(self, released: Released) -> Released:
        """Send on the events that belong to another partition, and return the rest."""
        context = self.context
        strays = {
            patient_id
            for patient_id in released.patients.difference(self.engine.patients)
            if partition_of(patient_id, context.partitions) != self.changelog.partition
        }
        if not strays:
            return released
        events = [(e, released.origin(e)) for e in released.events() if e.patient_id in strays]
        for wave in waves(events, context.partitions):
            for event, ((topic, _), record) in wave:
                more = {"timestamp": max(record.timestamp, 0), "headers": _FORWARDED}
                context.publisher.send(topic, event.patient_id, record.value, **more)
            context.publisher.flush()
            context.monitor.heartbeat()
        context.monitor.metrics.forwarded.inc(len(events))
        return released.without(strays)

    def _run_engine(self, events: list[Event], released: Released) -> Outputs:
        """Apply the events. One that the engine refuses, or fails on, becomes a dead letter."""
        out, remaining = Outputs(), iter(events)
        late = f"over {self.context.policy.late_hours:g} hours behind this patient's newest event"
        while left := length_hint(remaining):
            first, rest = len(events) - left, replace(out, refused=[])
            try:
                self.engine.apply(remaining, rest)
            except Exception as error:
                place = len(events) - length_hint(remaining) - 1
                self.refuse_for_error(*released.origin(events[place]), error)
                out.refused.append((place, INTERNAL_ERROR))
            for index, cause in rest.refused:
                self.refuse(*released.origin(events[first + index]), cause, late)
                out.refused.append((first + index, cause))
        return out

    def _hand_on(self, run: Run, out: Outputs) -> None:
        publisher, topics = self.context.publisher, self.context.topics
        if self._keeper.hear(run.since):
            out.scores, out.alerts = [], []
        if shadows := self._models.shadow_ids:
            publisher.send_keyed(topics.scores, (s for s in out.scores if s.model not in shadows))
            publisher.send_keyed(
                topics.shadow_scores, (s for s in out.scores if s.model in shadows)
            )
        else:
            publisher.send_keyed(topics.scores, out.scores)
        for event in out.forwarded:
            # As old as its merge, but not so old that its own time would look ahead of that.
            stamp = round(max(run.since, min(event.time.timestamp(), time.time())) * 1000)
            publisher.send(
                topics.inputs[event.kind], event.patient_id, encode(event), timestamp=stamp
            )
            self.context.monitor.metrics.forwarded.inc()
        self._awaited += [run.since] * len(out.alerts)
        self._note(run.events, out, run.since)

    def _note(self, events: list[Event], out: Outputs, since: float) -> None:
        shadows = self._models.shadow_ids
        self._ledger.changed |= out.changed
        self._ledger.post(Outgoing(alert, alert.model in shadows, since) for alert in out.alerts)
        self.context.monitor.batch(events, out)

    def _tick(self, reached: float) -> None:
        out, since = self.engine.tick(reached), time.time()
        if self._keeper.end_warming():
            out.alerts = self.engine.standing_alerts()
            # If not even a cuff could be so quiet, the feed is dead and this is history.
            if self._clock.heard < since - self.context.policy.cuff_silence_minutes * 60:
                since = self._clock.heard
        self._note([], out, since)
