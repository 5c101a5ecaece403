"""Scores as a table."""

from collections.abc import Sequence

import polars as pl

from streams.cohort import TIME, Cohort
from streams.engine.engine import Engine
from streams.engine.model import Model
from streams.engine.policy import Policy
from streams.engine.replay import replay
from streams.events import Score


def scores_table(scores: Sequence[Score]) -> pl.DataFrame:
    """`patient_id`, `time` and `risk`, in the order given."""
    seconds = pl.Series([score.time.timestamp() for score in scores], dtype=pl.Float64)
    return pl.DataFrame(
        {
            "patient_id": pl.Series([score.patient_id for score in scores], dtype=pl.String),
            "time": (seconds * 1e6).round().cast(pl.Int64).cast(TIME),
            "risk": pl.Series([score.risk for score in scores], dtype=pl.Float64),
        }
    )


def score_cohort(cohort: Cohort, model: Model, policy: Policy) -> pl.DataFrame:
    """One row for each call of `model.risk`, in order.

    Training builds its features this way, with a model that notes them as it is asked.
    """
    outputs = replay(Engine([model], policy), cohort.events())
    return pl.concat([scores_table([]), *(scores_table(out.scores) for out in outputs)])
