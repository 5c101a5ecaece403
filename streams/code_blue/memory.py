"""How a pattern's triggers are remembered, in a constant number of cells.

Exponentials can be decayed in place and the paper's WAOR weights cannot, so each weight is
fitted as a sum of exponentials. TF counts triggers in a ring of short buckets.
"""

from functools import cache
from math import exp, log
from typing import Annotated, Final, Literal

import numpy as np
from msgspec import Meta, Struct

from streams.compiled import compiled
from streams.engine.policy import HOUR, Positive

Shape = Literal["sqrt", "abs", "sq"]
POWERS: Final[dict[Shape, float]] = {"sqrt": 0.5, "abs": 1.0, "sq": 2.0}

# A TF window is up to one bucket longer than its name says.
BUCKETS: Final = 24
_LONGEST_HOURS = 60 * 24
_TOLERANCE = 5e-4
# The fastest decay that each shape needs when its constant is 1, per hour.
_FASTEST: Final[dict[Shape, float]] = {"sqrt": 1e7, "abs": 8.0, "sq": 12.0}

# The columns of a table of cells. A cell of a TF ring has a `BUCKET` length, and its `SLOT`.
RATE, COEFFICIENT, BUCKET, SLOT = range(4)

_Number = Annotated[float, Meta(ge=-1e15, le=1e15)]
_Numbers = Annotated[tuple[_Number, ...], Meta(min_length=1, max_length=64)]


class Decay(Struct, frozen=True, tag="decay", tag_field="kind", forbid_unknown_fields=True):
    """A trigger d hours ago weighs the sum of coefficient x exp(-rate x d)."""

    rates: _Numbers
    coefficients: _Numbers

    def __post_init__(self) -> None:
        if len(self.rates) != len(self.coefficients) or min(self.rates) <= 0:
            raise ValueError("a decay needs a positive rate for each coefficient")

    def cells(self) -> np.ndarray:
        pairs = zip(self.rates, self.coefficients, strict=True)
        return np.array([(rate / HOUR, coefficient, 0, 0) for rate, coefficient in pairs])


class Window(Struct, frozen=True, tag="window", tag_field="kind", forbid_unknown_fields=True):
    """A trigger weighs 1 for this many hours: the paper's TF."""

    hours: Positive

    def cells(self) -> np.ndarray:
        return np.array([(0, 1, self.hours * HOUR / BUCKETS, slot) for slot in range(BUCKETS + 1)])


Memory = Decay | Window


def half_life(hours: float) -> Decay:
    return Decay((log(2) / hours,), (1.0,))


@cache
def waor(shape: Shape, constant: float = 1.0) -> Decay:
    """1 / (d ** power + constant), within 0.05% for every d from 0 to 60 days."""
    scale = constant ** (1 / POWERS[shape])
    longest = max(_LONGEST_HOURS, 10 * scale)
    hours = np.append(0, np.geomspace(scale * 1e-9, longest, 1500))
    weights = 1 / (hours ** POWERS[shape] + constant)
    for size in range(6, 65):
        rates = np.geomspace(0.3 / longest, _FASTEST[shape] / scale, size)
        relative = np.exp(-np.outer(hours, rates)) / weights[:, None]
        norms = np.linalg.norm(relative, axis=0)
        coefficients = np.linalg.lstsq(relative / norms, np.ones(len(hours)))[0] / norms
        if np.abs(relative @ coefficients - 1).max() < _TOLERANCE:
            return Decay(tuple(rates.tolist()), tuple(coefficients.tolist()))
    raise ValueError(f"WAOR {shape} cannot be followed closely with a constant of {constant}")


@compiled
def retained(cells: np.ndarray, cell: int, then: float, now: float) -> float:
    """The part of what a cell held `then` that it holds `now`."""
    if now == then:
        return 1.0
    bucket = cells[cell, BUCKET]
    if not bucket:
        return exp(-cells[cell, RATE] * (now - then))
    filled_in = then // bucket - (then // bucket - cells[cell, SLOT]) % (BUCKETS + 1)
    return 1.0 if now // bucket - filled_in <= BUCKETS else 0.0


@compiled
def takes_triggers(cells: np.ndarray, cell: int, now: float) -> bool:
    bucket = cells[cell, BUCKET]
    return bool(not bucket or now // bucket % (BUCKETS + 1) == cells[cell, SLOT])
