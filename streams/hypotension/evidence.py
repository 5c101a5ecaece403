"""Choose the reasons that an alert gives."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta

from streams.engine.model import Term
from streams.events import Reason

LogOdds = Annotated[float, Meta(ge=-100, le=100)]

MOST_REASONS = 8


def largest_shares(terms: Iterable[Term]) -> list[Reason]:
    """The terms that add most, each with its share of all that add anything."""
    adding = sorted((term for term in terms if term.weight > 0), key=lambda term: -term.weight)
    total = sum(term.weight for term in adding)
    return [
        Reason(term.kind, term.text, round(term.weight / total, 3), ("map",))
        for term in adding[:MOST_REASONS]
    ]
