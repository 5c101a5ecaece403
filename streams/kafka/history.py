"""What the topics hold, merged by time as a worker that catches up would merge it."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from operator import attrgetter, itemgetter
from typing import Any, TypeVar

from confluent_kafka import Message

from streams.engine.policy import MINUTE, Policy
from streams.errors import InputError
from streams.events import Event
from streams.kafka import records
from streams.kafka.headers import headers_of
from streams.kafka.merge import LANE_LIMIT, Batch, Item, Merge, in_order
from streams.kafka.scan import Lane, Scan, Tell
from streams.kafka.settings import KafkaSettings
from streams.kafka.topics import Topics

Parsed = TypeVar("Parsed")

# A pause throws away what was fetched ahead, so a lane may overfill before it is paused.
_PAUSE_AT = 2 * LANE_LIMIT
_is_merged = attrgetter("merged")


def read_events(
    settings: KafkaSettings,
    start: datetime | None = None,
    end: datetime | None = None,
    *,
    policy: Policy,
    tell: Tell,
) -> Iterator[list[Event]]:
    """The events whose `time` is from `start` until just before `end`, in bounded memory.

    `tell` is given a sentence for whatever was lost to retention or could not be read.
    """
    topics = Topics(settings.topic_prefix)
    since = {}
    if start:
        yield from _stays_under_way(settings, start, policy, tell)
        # No event is published much before its time. Any may be published long after it,
        # so the end of the range saves no reading.
        earliest = start.timestamp() - policy.ahead_minutes * MINUTE
        since = dict.fromkeys(topics.inputs.values(), earliest)
    reader = _EventReader(topics, policy, start, end)
    found = False
    for batches in _merged(Scan(settings, topics.inputs.values(), tell, since), reader.read):
        found = True
        yield in_order(batches)
    if reader.refused:
        causes = ", ".join(f"{count:,} {cause}" for cause, count in reader.refused.most_common())
        tell(f"{reader.refused.total():,} records could not be read and were left out: {causes}.")
    if not found:
        where = " between --from and --to" if start or end else ""
        raise InputError(f"The {settings.topic_prefix}.* topics hold no events{where}.")


def read_raw(
    settings: KafkaSettings,
    topics: Iterable[str],
    parse: Callable[[bytes | None, float | None, float | None], Parsed],
    *,
    tell: Tell,
) -> Iterator[list[tuple[Parsed, Message]]]:
    """Each record of raw topics beside what `Intake.parse` made of it, in the intake's order."""
    previous: dict[Lane, float] = {}

    def read(lane: Lane, run: list[Message]) -> Batch[Any]:
        batch: Batch[Any] = Batch(origins=run)
        for record, stamp in zip(run, _timestamps(run), strict=True):
            received = stamp / 1000 if stamp >= 0 else None
            batch.items.append(parse(record.value(), received, previous.get(lane)))
            previous[lane] = batch.items[-1].time
            batch.times.append(previous[lane])
        return batch

    for batches in _merged(Scan(settings, topics, tell), read):
        lanes = [zip(batch.items, batch.origins, strict=True) for batch in batches]
        yield [*heapq.merge(*lanes, key=lambda pair: pair[0].order)]


def _merged(
    scan: Scan, read: Callable[[Lane, list[Message]], Batch[Item]]
) -> Iterator[list[Batch[Item]]]:
    lanes = sorted(scan.unfinished)
    merge: Merge[Lane, Item] = Merge(lanes)
    for runs in scan.runs():
        for lane, run in runs.items():
            merge.add(lane, read(lane, run))
        for lane in set(lanes) - scan.unfinished:
            merge.drained(lane)
        while released := merge.release():
            yield [*released.values()]
        for lane in lanes:
            if merge.wants(lane):
                scan.resume(lane)
            elif len(merge.waiting(lane).items) >= _PAUSE_AT:
                scan.pause(lane)


class _EventReader:
    def __init__(
        self, topics: Topics, policy: Policy, start: datetime | None, end: datetime | None
    ) -> None:
        self._kinds = {topic: kind for kind, topic in topics.inputs.items()}
        self._ahead_minutes, self._start, self._end = policy.ahead_minutes, start, end
        self.refused: Counter[str] = Counter()

    def read(self, lane: Lane, run: list[Message]) -> Batch[Event]:
        # The worker's own copies are skipped: their originals are here too, and the engine
        # makes merges again.
        if any(headers := headers_of(run)):
            named = zip(run, headers, strict=True)
            run = [m for m, own in named if records.FORWARDED_HEADER not in dict(own or ())]
        kind, values = self._kinds[lane.topic], [*map(Message.value, run)]
        # Holding each record as its event's origin would triple the memory.
        origins = [None] * len(run)
        batch, refused = records.read_events(
            kind, values, _timestamps(run), origins, self._ahead_minutes
        )
        self.refused.update(refusal.cause for refusal in refused)
        if kind != "stay" and any(map(_is_merged, batch.items)):
            batch = _where(batch, lambda event: not _is_merged(event))
        if start := self._start:
            batch = _where(batch, lambda event: event.time >= start)
        if end := self._end:
            batch = _where(batch, lambda event: event.time < end)
        return batch


def _where(batch: Batch[Event], wanted: Callable[[Event], bool]) -> Batch[Event]:
    places = [place for place, event in enumerate(batch.items) if wanted(event)]
    return batch if len(places) == len(batch.items) else batch.only(places)


def _timestamps(run: list[Message]) -> list[int]:
    return [*map(itemgetter(1), map(Message.timestamp, run))]


def _stays_under_way(
    settings: KafkaSettings, start: datetime, policy: Policy, tell: Tell
) -> Iterator[list[Event]]:
    """Who was in which bed at `start`, and who was not to be scored, as a folder would give it."""
    from streams.cohorts.from_events import cohort_from_events

    topics = Topics(settings.topic_prefix)
    reader = _EventReader(topics, policy, None, start)
    earlier = map(in_order, _merged(Scan(settings, [topics.stays], tell), reader.read))
    return cohort_from_events(earlier, topics.stays).between(start).events()
