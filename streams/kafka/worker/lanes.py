"""The input partitions that are merged together, and how far each has been read and applied."""

import logging
from collections.abc import Callable, Iterable, Mapping
from math import inf
from typing import Generic, NamedTuple

from streams.kafka.merge import Batch, Item, Merge
from streams.kafka.records import Record
from streams.monitoring.logs import facts

log = logging.getLogger(__name__)

# A topic and a partition.
Lane = tuple[str, int]

# A producer's writes to two topics do not land at quite the same moment.
SETTLE_SECONDS = 0.01
# When the past is fed at speed, that moment spans hours of event time. So records that leap ahead
# wait this much longer for each second of the leap, up to a limit. Live ones never do.
WAIT_A_SECOND_LEAPT = 0.001
LONGEST_WAIT = 1.0


class Slice(NamedTuple):
    """What one fetch found in one lane, which may be nothing."""

    # These can be read once. They are unpacked only then, so that they are used while in cache.
    records: Iterable[Record]
    start: int
    end: int
    # How many more offsets the lane had, and when the broker said so, in Unix seconds.
    behind: int
    at: float


Fetch = Mapping[Lane, Slice]


class Lanes(Generic[Item]):
    """`read` turns records into items, with the records as their origins."""

    def __init__(
        self,
        offsets: dict[Lane, int],
        read: Callable[[Lane, list[Record]], Batch[Item]],
        on_jump: Callable[[int], None],
    ) -> None:
        """`on_jump` is told how many offsets a lane skipped: fewer than 0 if it went back."""
        self.ends = dict(offsets)
        self.records_read = 0
        self.merge: Merge[Lane, Item] = Merge(offsets)
        self._read, self._on_jump = read, on_jump
        self._behind = dict.fromkeys(offsets, 0)
        self._drained_at = dict.fromkeys(offsets, -inf)
        self._reached = dict.fromkeys(offsets, inf)
        # For each lane, an offset that it is known to have reached, and since when.
        self._known = dict.fromkeys(offsets, (-1, -inf))
        self._newest = self._wait_until = -inf

    @property
    def caught_up_at(self) -> float:
        """The last moment up to which every lane is known to have been read."""
        return min(self._drained_at.values())

    def take(self, fetch: Fetch) -> None:
        for lane in self.ends:
            if (found := fetch.get(lane)) is None:
                continue
            if found.start != self.ends[lane]:
                self._jump(lane, found.start)
            self.ends[lane], self._behind[lane] = found.end, found.behind
            if records := list(found.records):
                self._add(lane, records, found)
            if not found.behind:
                self._drained_at[lane] = found.at
                self.merge.drained(lane, found.at - SETTLE_SECONDS)

    def positions(self) -> dict[Lane, int]:
        """For each lane, the offset below which every record has been released or refused."""
        return self.ends | {lane: record.offset for lane, record in self.heads().items()}

    def heads(self) -> dict[Lane, Record]:
        """The first record that waits in each lane, where one does."""
        waiting = ((lane, self.merge.waiting(lane).origins) for lane in self.ends)
        return {lane: records[0] for lane, records in waiting if records}

    def lag(self) -> tuple[int, float]:
        """How many records are yet to be applied, and when the oldest was published."""
        waiting = sum(len(self.merge.waiting(lane).items) for lane in self.ends)
        oldest = [record.timestamp / 1000 for record in self.heads().values()]
        oldest += [self._reached[lane] for lane, behind in self._behind.items() if behind]
        return waiting + sum(self._behind.values()), min(oldest, default=inf)

    def _add(self, lane: Lane, records: list[Record], found: Slice) -> None:
        self.records_read += len(records)
        self._reached[lane] = records[-1].timestamp / 1000
        if found.end > self._known[lane][0]:
            self._known[lane] = found.end + found.behind, found.at
        batch = self._read(lane, records)
        if batch.items:
            newest = batch.times[-1]
            leap = min(newest - min(self._newest, batch.times[0]), found.at - batch.times[0])
            wait = min(max(leap, 0) * WAIT_A_SECOND_LEAPT, LONGEST_WAIT)
            self._newest = max(self._newest, newest)
            until = max(self._wait_until, self._known[lane][1] + wait)
            self._wait_until = min(until, found.at + LONGEST_WAIT)  # the clock may be set back
            self.merge.add(lane, batch, self._wait_until)

    def _jump(self, lane: Lane, start: int) -> None:
        skipped = start - self.ends[lane]
        self._known[lane] = -1, -inf
        where = facts(topic=lane[0], partition=lane[1], offset=start, count=abs(skipped))
        if skipped < 0:
            log.error("A topic was truncated or created again: reading it afresh", extra=where)
        elif self.ends[lane]:
            log.error("Retention deleted records before they were read", extra=where)
        else:
            return  # a first read starts wherever the topic does
        self._on_jump(skipped)
