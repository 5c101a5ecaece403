"""One partition of patients: merge their topics, run the engine, and hand on what it says."""

import time
from copy import copy
from dataclasses import replace
from math import inf
from operator import attrgetter, length_hint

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
from streams.kafka.worker.lanes import Fetch, Lane, Lanes
from streams.kafka.worker.ledger import Ledger
from streams.kafka.worker.models import Models
from streams.kafka.worker.owner import Context, Owner
from streams.kafka.worker.placement import partition_of, waves
from streams.kafka.worker.released import Released, Run
from streams.kafka.worker.stored import PATIENT, POSITION, Clock, Outgoing, Position

TICK_SECONDS = 1.0
# A longer wait between two ticks was an outage or a backlog, which says nothing of silence.
LONGEST_IDLE_STEP = 5.0
# A clock that has only idled is stored again after this long.
IDLE_WORTH_SAVING = 60.0

_FORWARDED = {FORWARDED_HEADER: b"true"}
_value_of = attrgetter("value")
_timestamp_of = attrgetter("timestamp")


class ScoringPartition(Owner):
    stage = "scoring"
    lanes: Lanes[Event]

    def __init__(self, context: Context, changelog: Changelog, models: Models) -> None:
        topics = context.topics.inputs
        super().__init__(context, changelog, [(t, changelog.partition) for t in topics.values()])
        self.engine = Engine(models.live, context.policy, models.shadows, partitioned=True)
        self._models = models
        self._kinds = {topic: kind for kind, topic in topics.items()}
        self._stale_after = context.settings.stale_minutes * 60
        self._ledger = Ledger(self.engine.patients)
        self._saving: Position | None = None
        self._awaited: list[float] = []  # when each undelivered alert's record was published
        self._ticked_at, self._newest_at_tick = -inf, -inf

    def open(self, values: dict[str, bytes]) -> None:
        topic, partitions, now = self.changelog.topic, self.context.partitions, time.time()
        if POSITION in values:
            saved = stored.unpack(values[POSITION], Position, topic)
        else:
            start = Clock(warm_before=now - self._stale_after)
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
        if abs(self.lanes.caught_up_at - self._ticked_at) >= TICK_SECONDS:
            self._tick()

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
        topics, stale_before = self.context.topics, time.time() - self._stale_after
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
        columns = [*map(_value_of, records)], [*map(_timestamp_of, records)], records
        ahead = self.context.policy.ahead_minutes
        batch, refusals = read_events(self._kinds[lane[0]], *columns, ahead)
        for refusal in refusals:
            self.refuse(lane, *refusal)
        return batch

    def _apply(self, released: Released) -> None:
        clock, now = self._clock, time.time()
        if (newest := released.newest()) > clock.newest:
            clock.newest, clock.idle = newest, 0.0
        for run in released.runs_by_age((clock.warm_before, now - self._stale_after), now):
            if self._ledger.is_ahead:
                run.events[:] = [e for e in run.events if self._is_new(e, *released.origin(e))]
            self._hand_on(run, self._run_engine(run.events, released))

    def _is_new(self, event: Event, lane: Lane, record: Record) -> bool:
        return not self._ledger.includes(event.patient_id, self.inputs.index(lane), record.offset)

    def _forward_strays(self, released: Released) -> Released:
        """Send on the events that belong to another partition, and return the rest."""
        context = self.context
        strays = {
            patient_id
            for patient_id in released.patients().difference(self.engine.patients)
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
        clock, publisher, topics = self._clock, self.context.publisher, self.context.topics
        if run.since < clock.warm_before:
            clock.seen_old, out.scores, out.alerts = True, [], []
        else:
            clock.seen_new = True
        if shadows := self._models.shadow_ids:
            publisher.send_keyed(topics.scores, (s for s in out.scores if s.model not in shadows))
            publisher.send_keyed(
                topics.shadow_scores, (s for s in out.scores if s.model in shadows)
            )
        else:
            publisher.send_keyed(topics.scores, out.scores)
        for event in out.forwarded:
            publisher.send_keyed(topics.inputs[event.kind], [event])
            self.context.monitor.metrics.forwarded.inc()
        self._awaited += [run.since] * len(out.alerts)
        self._note(run.events, out, run.since)

    def _note(self, events: list[Event], out: Outputs, since: float) -> None:
        shadows = self._models.shadow_ids
        self._ledger.changed |= out.changed
        self._ledger.post(Outgoing(alert, alert.model in shadows, since) for alert in out.alerts)
        self.context.monitor.batch(events, out)

    def _tick(self) -> None:
        """Advance to where event time stood a tick ago: all before that has surely arrived."""
        clock, now = self._clock, time.time()
        elapsed = self.lanes.caught_up_at - self._ticked_at
        waiting = self.lanes.heads().values()
        idle = clock.newest == self._newest_at_tick and not waiting
        if idle and 0 < elapsed < LONGEST_IDLE_STEP and self.context.settings.wall_clock:
            clock.idle += elapsed
        reached = self._newest_at_tick + clock.idle
        self._ticked_at, self._newest_at_tick = self.lanes.caught_up_at, clock.newest
        if any(0 <= record.timestamp < clock.warm_before * 1000 for record in waiting):
            return
        if clock.seen_old:
            out = self.engine.tick(clock.newest)
            out.alerts = self.engine.standing_alerts()
            # With no recent record at all, what stands is history rather than news.
            self._note([], out, now if clock.seen_new else clock.warm_before)
        else:
            self._note([], self.engine.tick(reached), now)
        clock.warm_before, clock.seen_old = -inf, False
