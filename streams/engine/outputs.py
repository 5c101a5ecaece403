"""What one call to the engine gives back."""

from collections import Counter
from dataclasses import dataclass, field

from streams.events import Alert, Event, Score


@dataclass(slots=True)
class Outputs:
    """Every event of a batch was applied, unless it is in `refused` or counted in `ignored`."""

    scores: list[Score] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    # A merged patient's history, to be given to whichever engine has the new id.
    forwarded: list[Event] = field(default_factory=list)
    # Dead letters: the place in the batch, and the cause.
    refused: list[tuple[int, str]] = field(default_factory=list)
    # By (kind of event, why): repeat, artefact, not_scored, discharged, unmatched_withdrawal.
    ignored: Counter[tuple[str, str]] = field(default_factory=Counter)
    # The patients whose state may have changed. One that the engine no longer has is forgotten.
    changed: set[str] = field(default_factory=set)
