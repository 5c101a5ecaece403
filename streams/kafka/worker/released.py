"""The events that one partition may apply now, each still tied to its record."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from streams.events import Event
from streams.kafka.merge import Batch, bounds, in_order
from streams.kafka.records import Record
from streams.kafka.worker.lanes import Lane


class Run(NamedTuple):
    """Consecutive events that are alike in age. `since` is when the oldest was published."""

    events: list[Event]
    since: float


class Released:
    def __init__(self, batches: dict[Lane, Batch[Event]]) -> None:
        self._batches = {lane: batch for lane, batch in batches.items() if batch.items}

    def __bool__(self) -> bool:
        return bool(self._batches)

    def newest(self) -> float:
        return max(bounds(batch.times)[1] for batch in self._batches.values())

    @cached_property
    def patients(self) -> set[str]:
        return {event.patient_id for batch in self._batches.values() for event in batch.items}

    def without(self, patients: set[str]) -> "Released":
        kept = {}
        for lane, batch in self._batches.items():
            ids = enumerate(event.patient_id for event in batch.items)
            kept[lane] = batch.only([place for place, id_ in ids if id_ not in patients])
        return Released(kept)

    def events(self) -> list[Event]:
        return in_order(self._batches.values())

    def origin(self, event: Event) -> tuple[Lane, Record]:
        return self._origins[id(event)]

    def runs_by_age(self, limits: Iterable[float], now: float) -> Iterator[Run]:
        """The events in order, cut wherever their records' timestamps cross one of `limits`."""
        limits = tuple(limits)

        def age(published: float) -> int:
            return sum(published < limit for limit in limits)

        def published(event: Event) -> float:
            """A record with no timestamp must not pass for an old one, which pages nobody."""
            stamp = self.origin(event)[1].timestamp
            return stamp / 1000 if stamp >= 0 else now

        stamps: list[int] = []
        for batch in self._batches.values():
            stamps += [record.timestamp for record in batch.origins]
        oldest, newest = (stamp / 1000 for stamp in bounds(stamps))
        if oldest >= 0 and age(oldest) == age(newest):
            yield Run(self.events(), oldest)
            return
        for _, alike in groupby(self.events(), key=lambda event: age(published(event))):
            run = list(alike)
            yield Run(run, min(map(published, run)))

    @cached_property
    def _origins(self) -> dict[int, tuple[Lane, Record]]:
        return {
            id(event): (lane, record)
            for lane, batch in self._batches.items()
            for event, record in zip(batch.items, batch.origins, strict=True)
        }
