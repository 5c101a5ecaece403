"""Turn a classifier's weighted sum into the log-odds of an event within the horizon."""

import numpy as np
import polars as pl
from msgspec.structs import replace
from scipy.optimize import brentq, minimize_scalar
from scipy.special import expit

from streams.code_blue.judging import HORIZON_HOURS
from streams.code_blue.parameters import Parameters, Triggers

IS_POSITIVE = (pl.col("lead") <= HORIZON_HOURS).fill_null(False)

# A model with no skill gives nearly everyone the same risk, but must not turn its order round.
_SLOPES = (0.02, 5.0)


def fit_slope(sums: np.ndarray, positive: np.ndarray) -> float:
    """Platt's slope, on scores that were not sampled."""

    def loss(slope: float) -> float:
        log_odds = slope * sums + fit_intercept(slope * sums, positive)
        return float(np.logaddexp(0, np.where(positive, -log_odds, log_odds)).mean())

    return float(minimize_scalar(loss, bounds=_SLOPES, options={"xatol": 0.005}).x)


def fit_intercept(sums: np.ndarray, positive: np.ndarray) -> float:
    """What makes the mean risk equal to the prevalence."""
    prevalence = (positive.sum() + 0.5) / (len(positive) + 1)
    lowest, highest = -sums.max() - 30, -sums.min() + 30
    return float(
        brentq(lambda at: expit(sums + at).mean() - prevalence, lowest, highest, xtol=1e-4)
    )


def rescaled(parameters: Parameters, slope: float) -> Parameters:
    """The terms that have a weight, strongest first, and only the memories that they use."""
    terms = [replace(t, weight=float(f"{t.weight * slope:.4g}")) for t in parameters.terms]
    terms = sorted((term for term in terms if term.weight), key=lambda term: -abs(term.weight))
    used = {term.memory for term in terms if isinstance(term, Triggers)}
    memories = {name: memory for name, memory in parameters.memories.items() if name in used}
    return replace(parameters, terms=tuple(terms), memories=memories)
