"""Split a batch by how long its records waited, which decides who hears of its alerts."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from streams.events import Event
from streams.kafka.merge import Batch, in_order

_timestamp_of = attrgetter("timestamp")


class Run(NamedTuple):
    """Consecutive events that are alike in age. `since` is when the oldest was published."""

    events: list[Event]
    since: float


def runs_by_age(batches: list[Batch[Event]], limits: Iterable[float], now: float) -> Iterator[Run]:
    """Put the events in order, and cut wherever their records' timestamps cross one of `limits`."""
    limits = [limit * 1000 for limit in limits]

    def age(stamp: float) -> int:
        return sum(stamp < limit for limit in limits)

    events = in_order(batches)
    stamps: list[float] = []
    for batch in batches:
        stamps += map(_timestamp_of, batch.origins)
    if not events:
        return
    if (oldest := min(stamps)) >= 0 and age(oldest) == age(max(stamps)):
        yield Run(events, oldest / 1000)
        return
    # A record with no timestamp must not pass for an old one, which would page nobody.
    identities = (id(event) for batch in batches for event in batch.items)
    stamp_of = {
        identity: stamp if stamp >= 0 else now * 1000
        for identity, stamp in zip(identities, stamps, strict=True)
    }
    for _, alike in groupby(events, key=lambda event: age(stamp_of[id(event)])):
        run = list(alike)
        yield Run(run, min(stamp_of[id(event)] for event in run) / 1000)
