"""Which partition a patient belongs to, and how to send events there without reordering them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import zip_longest
from typing import TypeVar

from aiokafka.partitioner import murmur2

from streams.events import Event

Companion = TypeVar("Companion")


@lru_cache(maxsize=200_000)
def partition_of(patient_id: str, partitions: int) -> int:
    """Where Java's default partitioner, and librdkafka's `murmur2_random`, put this key."""
    return int(murmur2(patient_id.encode()) & 0x7FFFFFFF) % partitions


def waves(
    events: Iterable[tuple[Event, Companion]], partitions: int
) -> Iterator[list[tuple[Event, Companion]]]:
    """Group events so that each group can be sent at once, after the one before is delivered.

    Kafka keeps no order between topics. So within a wave each patient has events for only one,
    and whenever the worker dies, what has arrived for a patient has no holes.
    """
    cuts: defaultdict[int, list[list[tuple[Event, Companion]]]] = defaultdict(lambda: [[]])
    kinds: defaultdict[int, dict[str, str]] = defaultdict(dict)
    for pair in events:
        event = pair[0]
        partition = partition_of(event.patient_id, partitions)
        if kinds[partition].setdefault(event.patient_id, event.kind) != event.kind:
            kinds[partition] = {event.patient_id: event.kind}
            cuts[partition].append([])
        cuts[partition][-1].append(pair)
    for parts in zip_longest(*cuts.values(), fillvalue=()):
        yield [pair for part in parts for pair in part]
