"""Whether a risk of 20% is followed by the outcome 20% of the time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from streams.evaluation.bootstrap import PLACES
from streams.learning.curves import Measure, ratio
from streams.learning.judge import Judge

# Shares of the scores. Most risks are tiny, so the bins narrow toward the top, where alerts are.
BIN_EDGES = (0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.995)
_LEAST_SLOPE = 1e-3
_LEAST_RISK = 1e-200  # the life cycle divides by odds


def outcomes_of(judge: Judge, scores: pl.DataFrame, horizon_minutes: int) -> pl.DataFrame:
    """The judged scores, with whether an event `followed` within the horizon."""
    followed = (pl.col("lead") <= horizon_minutes).fill_null(False)
    return judge.label(scores).select("stay", "risk", followed=followed.cast(pl.Float64))


def calibration_measures(judge: Judge, outcomes: pl.DataFrame) -> dict[str, Measure]:
    errors = outcomes.with_columns(error=(pl.col("risk") - pl.col("followed")) ** 2)
    observed, expected = judge.by_stay(outcomes, "followed"), judge.by_stay(outcomes, "risk")
    return {
        "brier": ratio(judge.by_stay(errors, "error"), judge.by_stay(errors)),
        "observed_over_expected": ratio(observed, expected),
    }


def reliability(outcomes: pl.DataFrame) -> list[dict[str, Any]]:
    """For each bin of risk: its `scores`, their mean `risk`, and the share `observed`."""
    if outcomes.is_empty():
        return []
    risks = outcomes["risk"].to_numpy()
    return (
        outcomes.with_columns(bin=np.searchsorted(np.quantile(risks, BIN_EDGES), risks))
        .group_by("bin")
        .agg(scores=pl.len(), risk=pl.mean("risk"), observed=pl.mean("followed"))
        .sort("bin")
        .select("scores", pl.col("risk", "observed").round(PLACES))
        .to_dicts()
    )


def fit_probability(outcomes: pl.DataFrame) -> Callable[[np.ndarray], np.ndarray]:
    """A rising logistic curve from a rule's score to a probability, which the life cycle needs.

    It is fitted on the very patients who are judged, which can only favour the rule.
    """
    scores, followed = outcomes["risk"].to_numpy(), outcomes["followed"].to_numpy()
    centre, spread, slope, intercept = 0.0, 1.0, _LEAST_SLOPE, 0.0
    if 0 < followed.sum() < len(followed):
        centre, spread = scores.mean(), scores.std() or 1.0
        fit = LogisticRegression().fit(((scores - centre) / spread)[:, None], followed)
        slope, intercept = max(fit.coef_[0, 0], _LEAST_SLOPE), fit.intercept_[0]
    return lambda score: expit(intercept + slope * (score - centre) / spread).clip(_LEAST_RISK)
