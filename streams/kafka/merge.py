"""Merge topics by time, so that catching up applies events in the order that live would have.

A lane is one partition of one topic. `Merge` decides how much of each lane may go now, and
`in_order` interleaves what it lets go.
"""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import accumulate
from math import inf, nextafter
from operator import itemgetter
from typing import Any, Generic, Self, TypeVar

from streams.events import RANKS, Event, Pressure, event_order

Item = TypeVar("Item")
Lane = TypeVar("Lane", bound=Hashable)
Number = TypeVar("Number", int, float)

# A lane that holds this many items wants no more, which is what bounds memory.
LANE_LIMIT = 10_000


@dataclass(slots=True)
class Batch(Generic[Item]):
    """Consecutive records of one lane, as columns."""

    items: list[Item] = field(default_factory=list)
    # The earlier of the item's own time and its record's timestamp, in Unix seconds.
    times: list[float] = field(default_factory=list)
    # Whatever the caller knows each record by.
    origins: list[Any] = field(default_factory=list)

    def extend(self, other: Self) -> None:
        self.items += other.items
        self.times += other.times
        self.origins += other.origins

    def take(self, count: int) -> "Batch[Item]":
        """Remove and return the first `count` records."""
        head = Batch(self.items[:count], self.times[:count], self.origins[:count])
        del self.items[:count], self.times[:count], self.origins[:count]
        return head

    def only(self, places: list[int]) -> "Batch[Item]":
        return Batch(
            [self.items[place] for place in places],
            [self.times[place] for place in places],
            [self.origins[place] for place in places],
        )


@dataclass(slots=True)
class _Queue(Generic[Item]):
    waiting: Batch[Item] = field(default_factory=Batch)
    newest: float = -inf
    drained_at: float = -inf
    # For each batch that still waits: when it was read, its newest time, and where it ends.
    arrivals: deque[tuple[float, float, int]] = field(default_factory=deque)
    released: int = 0


class Merge(Generic[Lane, Item]):
    """Holds an item back until no lane can still bring an earlier one.

    That is so once every lane has either shown a later time, or been found drained after the
    item was read. A reader of a fixed range can leave out every `at`.
    """

    def __init__(self, lanes: Iterable[Lane]) -> None:
        self._queues: dict[Lane, _Queue[Item]] = {lane: _Queue() for lane in lanes}

    def add(self, lane: Lane, batch: Batch[Item], at: float = 0.0) -> None:
        """Take the lane's next records, which were read at the moment `at`."""
        if batch.items:
            queue, newest = self._queues[lane], bounds(batch.times)[1]
            queue.waiting.extend(batch)
            queue.newest = max(queue.newest, newest)
            queue.arrivals.append((at, newest, queue.released + len(queue.waiting.items)))

    def drained(self, lane: Lane, at: float = inf) -> None:
        """Note that all that the lane held at the moment `at` has been added."""
        self._queues[lane].drained_at = at

    def wants(self, lane: Lane) -> bool:
        """False while the lane is so far ahead of the others that reading it should pause."""
        return len(self._queues[lane].waiting.items) < LANE_LIMIT

    def waiting(self, lane: Lane) -> Batch[Item]:
        return self._queues[lane].waiting

    def release(self, span: float = inf) -> dict[Lane, Batch[Item]]:
        """Remove and return the start of each lane, as far as it may be applied now.

        No more than `span` seconds are released at once.
        """
        busy = {lane: queue for lane, queue in self._queues.items() if queue.arrivals}
        if not busy:
            return {}
        arrivals = [arrival for queue in busy.values() for arrival in queue.arrivals]
        horizon = min(self._horizon(lane, arrivals) for lane in self._queues)
        horizon = min(horizon, span + min(queue.waiting.times[0] for queue in busy.values()))
        taken = {lane: _take_before(queue, horizon) for lane, queue in busy.items()}
        return {lane: batch for lane, batch in taken.items() if batch.items}

    def _horizon(self, lane: Lane, arrivals: list[tuple[float, float, int]]) -> float:
        """Nothing still unread in this lane belongs before the time returned."""
        queue = self._queues[lane]
        settled = max((newest for at, newest, _ in arrivals if at < queue.drained_at), default=-inf)
        times = queue.waiting.times
        if self.wants(lane):
            # A lane that has gone back in time vouches for nothing until more of it is read.
            shown = queue.newest if _is_sorted(times) else min(times)
        elif times[0] < queue.newest:
            shown = queue.newest
        else:
            shown = nextafter(queue.newest, inf)  # or a full lane would wait for itself
        return max(shown, nextafter(settled, inf))


def _take_before(queue: _Queue[Item], horizon: float) -> Batch[Item]:
    times = queue.waiting.times
    if queue.newest < horizon:
        count, queue.newest = len(times), -inf
    elif times[0] >= horizon:
        return Batch()
    else:
        count = bisect_left(times if _is_sorted(times) else [*accumulate(times, max)], horizon)
    queue.released += count
    while queue.arrivals and queue.arrivals[0][2] <= queue.released:
        queue.arrivals.popleft()
    return queue.waiting.take(count)


def in_order(batches: Iterable[Batch[Event]]) -> list[Event]:
    """Interleave lanes by time, with ties in `event_order`.

    An event that came late in its lane stays behind that patient's earlier records there, as it
    would have live. Two readings of one patient, time and source also keep their order.
    """
    readings: list[Any] = []
    reading_times: list[float] = []
    others: list[tuple[float, Event]] = []
    for batch in batches:
        times = batch.times if _is_sorted(batch.times) else _late_ones_last(batch)
        if batch.items and isinstance(batch.items[0], Pressure):
            readings += batch.items
            reading_times += times
        else:
            others += zip(times, batch.items, strict=True)

    # Readings are nearly all of the traffic, so no key is built for them, and they are moved
    # in slices: each other event is laid before or after the readings of its instant.
    sources = [reading.source for reading in readings]
    if "cuff" in sources or not _is_sorted(reading_times):
        places = sorted(range(len(readings)), key=sources.__getitem__)
        places.sort(key=reading_times.__getitem__)
        readings = [readings[place] for place in places]
        reading_times.sort()
    events: list[Event] = []
    start = 0
    for time, follows, _, event in sorted(map(_placed, others), key=itemgetter(0, 1, 2)):
        end = (bisect_right if follows else bisect_left)(reading_times, time, start)
        events += readings[start:end]
        events.append(event)
        start = end
    events += readings[start:]
    return events


def _placed(other: tuple[float, Event]) -> tuple[float, bool, tuple[Any, ...], Event]:
    """Its time, whether it follows the readings of that time, and what breaks further ties."""
    time, event = other
    order = event_order(event)
    return time, order[1] > RANKS["map"], order, event


def bounds(numbers: list[Number]) -> tuple[Number, Number]:
    """The least and the greatest. Times come nearly in order, so sorting beats `min` and `max`."""
    ordered = sorted(numbers)
    return ordered[0], ordered[-1]


def _is_sorted(times: list[float]) -> bool:
    return times == sorted(times)


def _late_ones_last(batch: Batch[Event]) -> list[float]:
    latest: dict[str, float] = {}
    times = []
    for event, time in zip(batch.items, batch.times, strict=True):
        previous = latest.get(event.patient_id, -inf)
        latest[event.patient_id] = time if time >= previous else nextafter(previous, inf)
        times.append(latest[event.patient_id])
    return times
