"""Score set forecasts, such as the 2009 challenge's, on what was known before each one's time."""

from typing import Any

import numpy as np
import polars as pl

from streams.evaluation.bootstrap import number
from streams.learning.curves import LOWEST, Curve
from streams.learning.judge import Challenge


def score_challenge(challenge: Challenge, scores: pl.DataFrame) -> dict[str, Any]:
    """How many are right. Scores need a `threshold` to be judged by it; a rule has no rank."""
    latest = (
        challenge.forecasts.select("patient_id", "time", "positive")
        .sort("time", "patient_id")
        .join_asof(
            scores.sort("time", maintain_order=True),
            on="time",
            by="patient_id",
            allow_exact_matches=False,
            check_sortedness=False,
        )
    )
    positive = latest["positive"].to_numpy()
    if scores["risk"].dtype == pl.Boolean:
        return {"by_threshold": _right(latest["risk"].fill_null(False).to_numpy(), positive)}

    risk = latest["risk"].fill_null(LOWEST).to_numpy()
    called = np.zeros(len(risk), bool)
    # A tie at the cut goes against the forecaster, so that no order of rows can help.
    called[np.lexsort((positive, -risk))[: challenge.called]] = True
    curve = Curve.of_samples(risk, positive, np.zeros(len(risk), int), stays=1)
    result = {"by_rank": _right(called, positive), "auroc": number(curve.auroc())}
    if "threshold" in latest.columns:
        result["by_threshold"] = _right(risk >= latest["threshold"].to_numpy(), positive)
    return result


def _right(called: np.ndarray, positive: np.ndarray) -> int:
    return int((called == positive).sum())
