"""Load a cohort, train, replay and evaluate from Python. See docs/evaluating.md."""

import logging
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from streams.cohort import Cohort
from streams.cohorts.folder import read_cohort
from streams.cohorts.simulation import simulate
from streams.engine.model import Model
from streams.engine.policy import Policy
from streams.errors import InputError
from streams.evaluation.evaluate import Evaluation, Plan
from streams.evaluation.evaluate import evaluate as follow_plan
from streams.evaluation.runs import run_model
from streams.learning.fit import Request
from streams.learning.outcomes import with_outcome
from streams.models import PREDICTORS, load_models, save_models, with_threshold
from streams.training import train_models

__all__ = [
    "Cohort",
    "InputError",
    "Policy",
    "evaluate",
    "load_cohort",
    "load_models",
    "replay",
    "save_models",
    "simulate",
    "train",
    "with_threshold",
]

log = logging.getLogger(__name__)

Tuning = Mapping[str, dict[str, Any]]
_DEFAULT_POLICY = Policy()


class Replayed(NamedTuple):
    """Polars tables, in time order."""

    scores: pl.DataFrame
    alerts: pl.DataFrame


def load_cohort(
    folder: str | Path, *, timezone: str | None = None, outcome: str | None = None
) -> Cohort:
    """Read a cohort folder. `timezone` is for times that have none; `outcome` keeps one kind."""
    return with_outcome(read_cohort(Path(folder), timezone), outcome)


def train(
    cohort: Cohort,
    *,
    predictor: str | None = None,
    method: str = "default",
    tuning: Tuning | None = None,
    policy: Policy = _DEFAULT_POLICY,
    seed: int = 0,
) -> list[Model]:
    """A model for each predictor that the cohort supports. `tuning` is as `--set`, by predictor."""
    request = Request(method=method, policy=policy, seed=seed)
    trained = train_models(cohort, request, [predictor] if predictor else PREDICTORS, tuning)
    for name, why in trained.skipped.items():
        log.warning("%s: skipped. %s", name, why)
    return trained.models


def replay(
    cohort: Cohort, models: Sequence[Model], *, policy: Policy = _DEFAULT_POLICY
) -> Replayed:
    """The scores and alerts that the worker would have published."""
    if not models:
        raise InputError("Give at least one model to replay.")
    runs = [(model.card.predictor, run_model(cohort, model, policy)) for model in models]
    scores = pl.concat(
        run.scores.select("patient_id", "time", predictor=pl.lit(predictor), risk="risk")
        for predictor, run in runs
    )
    alerts = pl.concat(run.alerts for _, run in runs)
    return Replayed(*(table.sort("time", maintain_order=True) for table in (scores, alerts)))


def evaluate(
    cohort: Cohort,
    models: Sequence[Model] = (),
    *,
    folds: int | None = None,
    test_from: datetime | None = None,
    allow_training_people: bool = False,
    predictor: str | None = None,
    method: str = "default",
    tuning: Tuning | None = None,
    policy: Policy = _DEFAULT_POLICY,
    seed: int = 0,
) -> Evaluation:
    """As the `evaluate` command. The result has `metrics`, `skipped` and `write(folder)`."""
    request = Request(method=method, policy=policy, seed=seed)
    plan = Plan(models, folds, test_from, predictor, allow_training_people, request, tuning or {})
    return follow_plan(cohort, plan)
