"""Run an engine over recorded events."""

from collections.abc import Iterable, Iterator, Sequence

from streams.engine.engine import Engine
from streams.engine.outputs import Outputs
from streams.events import Event


def replay(
    engine: Engine, batches: Iterable[Sequence[Event]], *, in_order: bool = True
) -> Iterator[Outputs]:
    """Apply each batch, and tick no further than the end of the data.

    Unless all events are `in_order` by time, one patient's clock says nothing of another's,
    and the only tick is at the end.
    """
    for batch in filter(None, batches):
        yield engine.apply(batch)
        if in_order:
            yield engine.tick(batch[-1].time.timestamp())
    if not in_order and engine.patients:
        yield engine.tick(max(patient.newest for patient in engine.patients.values()))
