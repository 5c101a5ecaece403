"""The terms that the default method may give a weight."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from streams.code_blue.memory import Decay, Memory, half_life, waor
from streams.code_blue.parameters import AnyTerm, Level, Measure, Standing, Triggers
from streams.code_blue.tokens import Pattern, Token
from streams.code_blue.vocabulary import Series, graded_tokens, plain_tokens
from streams.code_blue.words import pattern_text, token_text

# However often a monitor repeats an alarm, it counts once in this time.
SPACING_MINUTES = 60.0

_ALARM_MEMORIES = {"last hours": (1.0, "{}"), "last day": (12.0, "repeated {}")}
_WAOR = "WAOR"
_RESULT_HALF_LIFE_HOURS = 24.0
_MEASURED_HALF_LIVES_HOURS = (4.0, 24.0)
_LEVELS: list[tuple[Measure, float, float, str]] = [
    ("map", 80, 70, "MAP below 80"),
    ("map", 70, 60, "MAP below 70"),
    ("map", 60, 45, "MAP below 60"),
    ("pulse", 40, 20, "pulse pressure below 40"),
]


class Candidate(NamedTuple):
    """Those of a family also share a weight, so few cases can teach what the family means."""

    term: AnyTerm
    family: object = None
    may_lower: bool = False


def memories(constant: float) -> dict[str, Memory]:
    decays = {name: half_life(hours) for name, (hours, _) in _ALARM_MEMORIES.items()}
    return {**decays, _WAOR: waor("sq", constant)}


def single_candidates(series: Series, *, ordering: bool) -> Iterator[Candidate]:
    """Nothing abnormal may lower the risk. Only the fact that a lab was measured may."""
    for tail, token in [*((1.0, token) for token in plain_tokens(series)), *graded_tokens(series)]:
        text = token_text(token)
        if series.is_lab:
            yield Candidate(Standing(text, 0, token, _RESULT_HALF_LIFE_HOURS), (token.kind, tail))
            continue
        for name, (hours, wording) in _ALARM_MEMORIES.items():
            term = Triggers(wording.format(text), 0, (token,), name, _full_at(half_life(hours)))
            yield Candidate(term, (name, tail))
    if series.is_lab and ordering:
        token = Token("measured", series.name)
        for hours in _MEASURED_HALF_LIVES_HOURS:
            yield Candidate(Standing(token_text(token), 0, token, hours), may_lower=True)


def pattern_candidates(patterns: Sequence[Pattern], constant: float) -> Iterator[Candidate]:
    full_at = _full_at(waor("sq", constant))
    for pattern in patterns:
        yield Candidate(Triggers(pattern_text(pattern), 0, pattern, _WAOR, full_at))


def pressure_candidates() -> Iterator[Candidate]:
    for measure, none_at, full_at, text in _LEVELS:
        yield Candidate(Level(f"{text} mmHg over the last hour", 0, measure, 60, none_at, full_at))


def _full_at(decay: Decay) -> float:
    """The sum for a pattern that has fired at every chance for a day."""
    hours = np.arange(0, 24, SPACING_MINUTES / 60)
    return float(f"{(np.exp(-np.outer(hours, decay.rates)) @ decay.coefficients).sum():.3g}")
