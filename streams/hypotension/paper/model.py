"""The paper's model: patterns of the normalised window vote for or against an episode."""

from string import ascii_lowercase
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from streams.compiled import compiled
from streams.engine.history import History
from streams.engine.model import Card, Model, ModelState, Term
from streams.events import Reason
from streams.hypotension.evidence import LogOdds, largest_shares
from streams.hypotension.matching import occurrences, occurs, pattern_table
from streams.hypotension.mining import WORD_BITS
from streams.hypotension.sax import normal_cuts, normalised_segments, spell
from streams.hypotension.trace import pressure_trace

BANDS = {
    2: ("low", "high"),
    3: ("low", "middle", "high"),
    4: ("lowest", "low", "high", "highest"),
    5: ("lowest", "low", "middle", "high", "highest"),
}

Alphabet = Annotated[int, Meta(ge=min(BANDS), le=max(BANDS))]
Segments = Annotated[int, Meta(ge=2, le=WORD_BITS)]
SegmentMinutes = Annotated[int, Meta(ge=1, le=20)]
Gap = Annotated[int, Meta(ge=0, le=WORD_BITS - 2)]


class Voter(Struct, frozen=True, forbid_unknown_fields=True):
    """A pattern, where `a` is the lowest band. A positive vote is for an episode."""

    letters: Annotated[str, Meta(min_length=1, max_length=WORD_BITS)]
    vote: Annotated[float, Meta(ge=-1, le=1)]


class Voting(Struct, frozen=True, forbid_unknown_fields=True, tag="voting"):
    """The log-odds are `intercept` plus `slope` times the sum of the votes."""

    segments: Segments
    segment_minutes: SegmentMinutes
    alphabet: Alphabet
    gap: Gap
    intercept: LogOdds
    slope: Annotated[float, Meta(gt=0, le=100)]
    patterns: tuple[Voter, ...]

    def __post_init__(self) -> None:
        allowed = ascii_lowercase[: self.alphabet]
        if any(set(voter.letters) - set(allowed) for voter in self.patterns):
            raise ValueError(f"a pattern has a letter that is not one of {allowed!r}")


def table_of(voters: tuple[Voter, ...], gap: int) -> np.ndarray:
    return pattern_table([(gap, list(map(ascii_lowercase.index, v.letters))) for v in voters])


class VotingModel(Model):
    follows = "pressure"
    parameters: Voting

    def __init__(self, card: Card, parameters: Voting) -> None:
        super().__init__(card, parameters)
        self._window = parameters.segments, parameters.segment_minutes
        self._cuts = normal_cuts(parameters.alphabet)
        self._table = table_of(parameters.patterns, parameters.gap)
        self._votes = np.array([voter.vote for voter in parameters.patterns], float)

    def risk(self, state: ModelState, history: History, now: float) -> float:
        minutes, line = history.pressure.minutes, (self.parameters.intercept, self.parameters.slope)
        return _risk(minutes, *self._window, self._cuts, self._table, self._votes, *line)

    def explain(self, state: ModelState, history: History, now: float) -> list[Reason]:
        word = spell(observe(history.pressure.minutes, *self._window), self._cuts)
        matched = np.flatnonzero(occurrences(self._table, word[None])[0])
        return largest_shares(self._term(self.parameters.patterns[row]) for row in matched)

    def describe(self) -> list[Term]:
        return sorted(map(self._term, self.parameters.patterns), key=lambda term: -term.weight)

    def _term(self, voter: Voter) -> Term:
        own = self.parameters
        bands = (BANDS[own.alphabet][ascii_lowercase.index(letter)] for letter in voter.letters)
        text = (
            f"For its own last {own.segments * own.segment_minutes} min, MAP went "
            f"{', '.join(bands)}, each within {(own.gap + 1) * own.segment_minutes} min"
        )
        return Term("pattern", text, voter.vote)


@compiled
def observe(minutes: np.ndarray, segments: int, segment_minutes: int) -> np.ndarray:
    """A patient's window, normalised and averaged by segment."""
    return normalised_segments(pressure_trace(minutes, segments * segment_minutes), segments)


@compiled
def _risk(
    minutes: np.ndarray,
    segments: int,
    segment_minutes: int,
    cuts: np.ndarray,
    patterns: np.ndarray,
    votes: np.ndarray,
    intercept: float,
    slope: float,
) -> float:
    word, margin = spell(observe(minutes, segments, segment_minutes), cuts), 0.0
    for row in range(len(patterns)):
        margin += votes[row] * occurs(patterns, row, word)
    return float(1 / (1 + np.exp(-intercept - slope * margin)))
