"""Run models over patients, and keep what they published as tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from streams.cohort import TIME, Cohort
from streams.engine.model import Model
from streams.engine.policy import Policy
from streams.events import Alert, Event
from streams.learning.scores import score_batches
from streams.progress import progress

_ALERT_COLUMNS = {
    "patient_id": pl.String(),
    "time": TIME,
    "predictor": pl.String(),
    "state": pl.String(),
    "cause": pl.String(),
    "risk": pl.Float64(),
    "summary": pl.String(),
    "reasons": pl.List(pl.String()),
}


@dataclass(frozen=True)
class Run:
    """What one predictor published. Under cross-validation it had a model for each fold.

    `scores` has the columns of `score_cohort`, and the `threshold` and `fold` of the model.
    """

    models: list[Model]
    scores: pl.DataFrame
    alerts: pl.DataFrame

    @classmethod
    def pooled(cls, runs: Sequence["Run"]) -> "Run":
        scores = [run.scores.with_columns(fold=fold) for fold, run in enumerate(runs)]
        models = [model for run in runs for model in run.models]
        return cls(models, pl.concat(scores), pl.concat(run.alerts for run in runs))


def run_model(cohort: Cohort, model: Model, policy: Policy) -> Run:
    scores, alerts = [], []
    for scored, published in score_batches(_batches(cohort, model.card.predictor), model, policy):
        scores.append(scored)
        alerts.append(_alerts_table(published))
    table = pl.concat(scores, rechunk=True).with_columns(threshold=model.card.threshold, fold=0)
    return Run([model], table, pl.concat(alerts, rechunk=True))


def _batches(cohort: Cohort, predictor: str) -> Iterator[list[Event]]:
    with progress(f"Scoring {predictor}", cohort.event_count()) as advance:
        for batch in cohort.events():
            yield batch
            advance(len(batch))


def _alerts_table(alerts: Sequence[Alert]) -> pl.DataFrame:
    rows = [
        (
            alert.patient_id,
            alert.time,
            alert.predictor,
            alert.state,
            alert.cause,
            alert.risk,
            alert.evidence.summary,
            [reason.text for reason in alert.evidence.reasons],
        )
        for alert in alerts
    ]
    return pl.DataFrame(rows, schema=_ALERT_COLUMNS, orient="row")
