"""All that the engine remembers about one patient."""

from dataclasses import dataclass, field
from math import inf

from streams.engine.history import History
from streams.engine.lifecycle import AlertCycle
from streams.engine.model import ModelState


@dataclass(slots=True)
class Patient:
    """Times are Unix seconds of event time.

    This and `PressureLog` change at every reading, and a `Struct`'s fields are slower to set.
    """

    id: str
    newest: float
    watched_from: float  # the first event, or the last return to being scored
    alive_at: float = -inf  # the last alarm or device reading
    due: float = -inf  # no limit runs out before this
    behind: float = 0.0  # how far their events trail the clock that ticks; set by its keeper
    rescore_at: float = -inf
    low_since: float | None = None

    admitted: float | None = None
    readmitted: bool = False  # this admission ended a stay that was still open
    ended: float | None = None  # discharged or merged; kept a while to know late events by
    moved_at: float = -inf
    suspension_at: float = -inf
    suspended: bool = False
    scored: bool = True
    age: float | None = None
    unit: str | None = None
    bed: str | None = None
    encounter: str | None = None

    history: History = field(default_factory=History)
    # By model id. A missing one is rebuilt from the history.
    states: dict[str, ModelState] = field(default_factory=dict)
    # By predictor, so that an alert outlives a model swap; a shadow model's is under its id.
    cycles: dict[str, AlertCycle] = field(default_factory=dict)
