"""The default model. Its log-odds are a sum, so each reason's share of a risk is exact."""

from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from streams.compiled import compiled
from streams.engine.history import History
from streams.engine.model import Card, Model, ModelState, Term
from streams.engine.pressures import CUFF, MAP
from streams.events import Reason
from streams.hypotension.default.measures import DAY_MINUTES, MEASURES, measure
from streams.hypotension.default.words import (
    SEGMENTS,
    SYMBOLS,
    in_words,
    spell_scales,
    symbols_of,
)
from streams.hypotension.evidence import LogOdds, largest_shares
from streams.hypotension.matching import occurs, pattern_table
from streams.hypotension.trace import pressure_trace

_MEASURES = len(MEASURES)

Weight = Annotated[float, Meta(ge=0, le=100)]


class Shape(Struct, frozen=True, forbid_unknown_fields=True):
    """A measure adds `adds[n]` to the log-odds at `at[n]`: straight between, level beyond."""

    measure: str
    at: Annotated[tuple[float, ...], Meta(min_length=2, max_length=100)]
    adds: tuple[Weight, ...]

    def __post_init__(self) -> None:
        if self.measure not in MEASURES:
            raise ValueError(f"there is no measure {self.measure!r}")
        if len(self.at) != len(self.adds) or any(a >= b for a, b in pairwise(self.at)):
            raise ValueError(f"`at` of {self.measure} must rise, and be as long as `adds`")


class Pattern(Struct, frozen=True, forbid_unknown_fields=True):
    steps: Annotated[tuple[str, ...], Meta(min_length=1, max_length=SEGMENTS)]
    segment_minutes: int
    gap: Annotated[int, Meta(ge=0, lt=SEGMENTS)]
    adds: Weight = 0.0

    @property
    def text(self) -> str:
        return in_words(self.segment_minutes, self.gap, self.steps)


class Additive(Struct, frozen=True, forbid_unknown_fields=True, tag="additive"):
    intercept: LogOdds
    shapes: tuple[Shape, ...]
    patterns: tuple[Pattern, ...]


def table_of(patterns: tuple[Pattern, ...]) -> np.ndarray:
    return pattern_table([(p.gap, symbols_of(p.segment_minutes, p.steps)) for p in patterns])


class AdditiveModel(Model):
    follows = "pressure"
    parameters: Additive

    def __init__(self, card: Card, parameters: Additive) -> None:
        super().__init__(card, parameters)
        shapes, patterns = parameters.shapes, parameters.patterns
        self._measured = np.array([list(MEASURES).index(s.measure) for s in shapes], np.int32)
        knots = max((len(shape.at) for shape in shapes), default=2)
        # Short shapes repeat their last point.
        curves = [np.pad([s.at, s.adds], ((0, 0), (0, knots - len(s.at))), "edge") for s in shapes]
        self._arrays = (
            self._measured,
            np.array(curves, float).reshape(-1, 2, knots),
            table_of(patterns),
            np.array([pattern.adds for pattern in patterns], float),
        )

    def risk(self, state: ModelState, history: History, now: float) -> float:
        return _risk(history.pressure.minutes, self.parameters.intercept, *self._arrays)

    def explain(self, state: ModelState, history: History, now: float) -> list[Reason]:
        values, parts = _parts(history.pressure.minutes, *self._arrays)
        shapes, patterns = self.parameters.shapes, self.parameters.patterns
        measured = zip(shapes, values[self._measured].tolist(), strict=True)
        texts = [MEASURES[shape.measure].words(value) for shape, value in measured]
        texts += [pattern.text for pattern in patterns]
        return largest_shares(
            Term("measure" if index < len(shapes) else "pattern", texts[index], part)
            for index, part in enumerate(parts.tolist())
        )

    def describe(self) -> list[Term]:
        shapes, patterns = self.parameters.shapes, self.parameters.patterns
        terms = [Term("measure", MEASURES[s.measure].subject, max(s.adds)) for s in shapes]
        terms += [Term("pattern", pattern.text, pattern.adds) for pattern in patterns]
        return sorted(terms, key=lambda term: -term.weight)


@compiled
def observe(minutes: np.ndarray, shifts: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The measures and the word of a patient, for each of `shifts` in mmHg."""
    trace = pressure_trace(minutes, DAY_MINUTES)
    stands_alone = minutes[-1, CUFF] != 0 or not minutes[-3:-1, MAP].any()
    values = np.empty((len(shifts), _MEASURES), np.float32)
    words = np.empty((len(shifts), SYMBOLS), np.uint16)
    for index, shift in enumerate(shifts):
        measure(trace, stands_alone, shift, values[index])
        spell_scales(trace, shift, words[index])
    return values, words


@compiled
def _parts(
    minutes: np.ndarray,
    measured: np.ndarray,
    curves: np.ndarray,
    patterns: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The measures, and what each shape and then each pattern adds to the log-odds."""
    values, words = observe(minutes, (0.0,))
    parts, word = np.empty(len(curves) + len(patterns)), words[0]
    for shape in range(len(curves)):
        value, parts[shape] = values[0, measured[shape]], curves[shape, 1, 0]
        for knot in range(1, curves.shape[2]):
            start, end = curves[shape, 0, knot - 1], curves[shape, 0, knot]
            if start < end and start < value:
                rise = curves[shape, 1, knot] - curves[shape, 1, knot - 1]
                parts[shape] += rise * min(1.0, (value - start) / (end - start))
    for row in range(len(patterns)):
        parts[len(curves) + row] = weights[row] * occurs(patterns, row, word)
    return values[0], parts


@compiled
def _risk(
    minutes: np.ndarray,
    intercept: float,
    measured: np.ndarray,
    curves: np.ndarray,
    patterns: np.ndarray,
    weights: np.ndarray,
) -> float:
    _, parts = _parts(minutes, measured, curves, patterns, weights)
    return float(1 / (1 + np.exp(-intercept - parts.sum())))
