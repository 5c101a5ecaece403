"""Let recorded events out as their time comes."""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator

from streams.events import Event

# Events that fall due within this many seconds of each other go out together.
GRAIN = 0.02


def paced(
    batches: Iterable[list[Event]],
    speed: float,
    origin: float | None = None,
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], None] = time.sleep,
) -> Iterator[list[Event]]:
    """Event time runs at `speed` times the clock, from the Unix time `origin` or the first event.

    The events must be in time order. Those from before `origin` go out at once.
    """
    began = None
    for batch in filter(None, batches):
        times = [event.time.timestamp() for event in batch]
        origin = times[0] if origin is None else origin
        began = clock() if began is None else began
        sent = 0
        while sent < len(batch):
            now = origin + (clock() - began) * speed
            due = bisect_right(times, now, sent)
            if due > sent:
                yield batch[sent:due]
            else:
                sleep(max(GRAIN, (times[sent] - now) / speed))
            sent = due
