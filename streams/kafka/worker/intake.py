"""The intake agent: every partition of the raw topics in, patient-keyed events out."""

import heapq
import time
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import repeat
from math import inf

from streams.events import Event
from streams.feeds.intake import Intake
from streams.feeds.message import Message
from streams.kafka.merge import Batch
from streams.kafka.publisher import encode
from streams.kafka.records import Record
from streams.kafka.worker import stored
from streams.kafka.worker.changelog import Changelog
from streams.kafka.worker.lanes import Fetch, Lane, Lanes
from streams.kafka.worker.owner import Context, Owner
from streams.kafka.worker.placement import waves
from streams.kafka.worker.stored import REGISTER, Register

# A crash sends the events since the last save again. Keeping those to this many seconds of event
# time, even in a backlog, keeps them recent enough for the engine to know as repeats.
LONGEST_UNSAVED_SPAN = 1800.0
LEASE_SECONDS = 1.0

# An event, and the timestamp of the raw record that it came from.
Stamped = tuple[Event, int]
IntakeMaker = Callable[[Mapping[str, bytes]], Intake]


class IntakeOwner(Owner):
    """The register is stored whole with its offsets, as a message must act on it only once."""

    stage = "intake"
    lanes: Lanes[Message]

    def __init__(
        self, context: Context, make: IntakeMaker, changelog: Changelog, inputs: set[Lane]
    ) -> None:
        super().__init__(context, changelog, sorted(inputs))
        self._make_intake = make
        self._saving = False
        self._newest, self._unsaved_since = -inf, inf  # in event time
        self._leased_at = -inf
        self._previous: dict[Lane, float] = {}  # the time of each lane's last message
        self._fates: Counter[str] = Counter()

    def open(self, values: dict[str, bytes]) -> None:
        saved = Register({}, [])
        if REGISTER in values:
            saved = stored.unpack(values[REGISTER], Register, self.changelog.topic)
        self._entries, self._intake = saved.entries, self._make_intake(saved.entries)
        # Offsets of a topic that is no longer read are kept, in case it is read again.
        self._saved = {(topic, partition): at for topic, partition, at in saved.offsets}
        offsets = {lane: self._saved.setdefault(lane, 0) for lane in self.inputs}
        self.lanes = Lanes(offsets, self._read, self.on_jump)
        self._saving = True  # the census, if this is the first start

    def reads_all_of(self, assigned: set[Lane]) -> bool:
        return assigned == set(self.inputs)

    def take(self, fetch: Fetch) -> None:
        self.lanes.take(fetch)
        self.has_work = False
        step = LONGEST_UNSAVED_SPAN / 2
        while not self.has_work and (released := self.lanes.merge.release(span=step)):
            for wave in waves(self._events(released), self.context.partitions):
                if not self._holds_lease():
                    return
                self._publish(wave)
            self._newest = max(self._newest, *(max(batch.times) for batch in released.values()))
            self._unsaved_since = min(self._unsaved_since, self._newest)
            if self._newest - self._unsaved_since > step:
                self._saving = self.has_work = True
        self._count_fates()

    def must_write(self) -> bool:
        return self._saving and not self.changelog.deposed

    def unsaved(self) -> bool:
        return not self.lanes.positions().items() <= self._saved.items()

    def begin_save(self) -> None:
        self._saving = True

    def write_state(self) -> None:
        if not self._saving:
            return
        for name, entry in self._intake.changes().items():
            if entry is None:
                self._entries.pop(name, None)
            else:
                self._entries[name] = entry
        self._saved |= self.lanes.positions()
        offsets = [(*lane, at) for lane, at in self._saved.items()]
        self.store(REGISTER, stored.pack(Register(self._entries, offsets)))
        self._saving, self._unsaved_since = False, inf

    def _read(self, lane: Lane, records: list[Record]) -> Batch[Message]:
        batch: Batch[Message] = Batch()
        now = time.time()
        for record in records:
            received = record.timestamp / 1000 if record.timestamp >= 0 else now
            try:
                message = self._intake.parse(record.value, received, self._previous.get(lane))
            except Exception as error:
                self.refuse_for_error(lane, record, error)
                continue
            if message.readings or message.movements:
                self._previous[lane] = message.time
                batch.items.append(message)
                batch.times.append(message.time)
                batch.origins.append(record)
            else:  # it may have no time of its own, and must not hold up its lane
                self._apply(message, lane, record)
        return batch

    def _events(self, released: dict[Lane, Batch[Message]]) -> list[Stamped]:
        lanes = [zip(batch.items, repeat(lane), batch.origins) for lane, batch in released.items()]
        return [
            (event, max(record.timestamp, 0))
            for message, lane, record in heapq.merge(*lanes, key=lambda entry: entry[0].order)
            for event in self._apply(message, lane, record)
        ]

    def _apply(self, message: Message, lane: Lane, record: Record) -> list[Event]:
        try:
            result = self._intake.apply(message)
        except Exception as error:
            self.refuse_for_error(lane, record, error)
            return []
        if result.refusals:
            self.refuse(lane, record, result.refusals[0].cause, result.refusals[0].detail)
        fate = "refused" if result.refusals else "events" if result.events else "irrelevant"
        self._fates[fate] += 1
        return result.events

    def _count_fates(self) -> None:
        while self._fates:
            fate, count = self._fates.popitem()
            self.context.monitor.metrics.intake.labels(fate).inc(count)

    def _holds_lease(self) -> bool:
        """A worker that wakes from a pause must not send old events again."""
        if time.monotonic() > self._leased_at + LEASE_SECONDS:
            self._leased_at = time.monotonic()
            self.renew_lease()
            self.context.publisher.flush()
        return self.changelog.confirm()

    def _publish(self, wave: list[Stamped]) -> None:
        """An event keeps its raw record's timestamp, so that the time it waited still shows."""
        publisher, topics = self.context.publisher, self.context.topics.inputs
        for event, timestamp in wave:
            publisher.send(topics[event.kind], event.patient_id, encode(event), timestamp=timestamp)
        publisher.flush()
        self.context.monitor.heartbeat()
