"""Scores as a table."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from streams.cohort import TIME, Cohort
from streams.engine.engine import Engine
from streams.engine.model import Model
from streams.engine.policy import Policy
from streams.engine.replay import replay
from streams.engine.scoring import Circumstances
from streams.events import Alert, Event, Score


def score_cohort(cohort: Cohort, model: Model, policy: Policy) -> pl.DataFrame:
    """`patient_id`, `time`, `risk` and `circumstances` of each call of `model.risk`, in order.

    Training builds its features this way, with a model that notes them as it is asked.
    """
    return pl.concat(scores for scores, _ in score_batches(cohort.events(), model, policy))


def score_batches(
    batches: Iterable[Sequence[Event]], model: Model, policy: Policy
) -> Iterator[tuple[pl.DataFrame, list[Alert]]]:
    """Tables of scores, at least one, each with the alerts that came with them."""
    noted: list[Circumstances] = []
    yield _table([], noted), []
    for out in replay(Engine([model], policy, noted=noted), batches):
        yield _table(out.scores, noted), out.alerts
        noted.clear()


def _table(scores: Sequence[Score], noted: Sequence[Circumstances]) -> pl.DataFrame:
    seconds = pl.Series([score.time.timestamp() for score in scores], dtype=pl.Float64)
    columns = {name: [row[i] for row in noted] for i, name in enumerate(Circumstances._fields)}
    types = dict.fromkeys(columns, pl.Boolean) | {"low_map": pl.Float64}
    return pl.DataFrame(
        {
            "patient_id": pl.Series([score.patient_id for score in scores], dtype=pl.String),
            "time": (seconds * 1e6).round().cast(pl.Int64).cast(TIME),
            "risk": pl.Series([score.risk for score in scores], dtype=pl.Float64),
            "circumstances": pl.DataFrame(columns, schema=types).to_struct(),
        }
    )
