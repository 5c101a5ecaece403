"""Train each predictor that a cohort can label, and give its model a card."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
import polars as pl

from streams.cohort import Cohort
from streams.engine.model import Card, Model, TrainingData
from streams.engine.pressures import HIGHEST_MAP, LOWEST_MAP
from streams.errors import InputError
from streams.learning.fit import Fit, Request
from streams.learning.people import fingerprint
from streams.learning.threshold import threshold_for_budget
from streams.models import PREDICTORS, build_model, check_predictors, part_of

FEWEST_PATIENTS_A_NAME = 5


@dataclass(frozen=True)
class Trained:
    models: list[Model]
    skipped: dict[str, str]  # by predictor, why


def check_tuning(
    request: Request, predictors: Sequence[str], tuning: Mapping[str, dict[str, Any]]
) -> None:
    """Call it before long work, so that a slip for the last predictor wastes none."""
    check_predictors(tuning)
    for predictor in predictors:
        own_request = replace(request, tuning=tuning.get(predictor))
        part_of(predictor, "training").settings_for(own_request)


def train_models(
    cohort: Cohort,
    request: Request,
    predictors: Sequence[str] = PREDICTORS,
    tuning: Mapping[str, dict[str, Any]] | None = None,
) -> Trained:
    """Learn what the cohort supports. It is an error if that is nothing."""
    trained, tuning = Trained([], {}), tuning or {}
    check_tuning(request, predictors, tuning)
    for predictor in predictors:
        try:
            own_request = replace(request, tuning=tuning.get(predictor))
            trained.models.append(train_model(cohort, predictor, own_request))
        except InputError as error:  # too few cases or too many patterns: the other may still do
            trained.skipped[predictor] = str(error)
    if not trained.models:
        causes = "".join(f"\n  {name}: {why}" for name, why in trained.skipped.items())
        raise InputError(f"Nothing can be learned from {cohort.name}.{causes}")
    return trained


def train_model(cohort: Cohort, predictor: str, request: Request) -> Model:
    fit: Fit = part_of(predictor, "training").train(cohort, request)
    # Nothing was learned from those whom only a shared list of outcomes names.
    people = replace(cohort, outcomes=cohort.outcomes.clear()).people()
    card = Card(
        predictor=predictor,
        method=request.method,
        outcome=fit.outcome,
        stand_in=fit.stand_in,
        horizon_minutes=fit.horizon_minutes,
        threshold=fit.threshold
        or threshold_for_budget(fit.scores, fit.alerts_per_day, request.policy),
        alerts_per_day=None if fit.threshold else float(fit.alerts_per_day),
        settings={**msgspec.json.decode(msgspec.json.encode(fit.settings)), "seed": request.seed},
        data=_describe(cohort, people["person_id"].n_unique(), fit),
    )
    return build_model(card, msgspec.json.encode(fit.parameters), fingerprint(people))


def _describe(cohort: Cohort, people: int, fit: Fit) -> TrainingData:
    pressures = cohort.map["map"]
    return TrainingData(
        name=cohort.name,
        simulated=cohort.simulated,
        people=people,
        events=fit.events,
        prevalence=round(fit.prevalence, 6),
        risk_deciles=_deciles(fit.scores["risk"]),
        map_deciles=_deciles(
            pressures.filter(pressures.is_between(LOWEST_MAP, HIGHEST_MAP, "none"))
        ),
        alarms=_common(cohort.alarms.filter(~pl.col("technical")), "alarm"),
        tests=_common(cohort.labs, "test"),
    )


def _common(rows: pl.DataFrame, column: str) -> tuple[str, ...]:
    """A rarer name teaches nothing, and may be free text about a patient."""
    patients = rows.group_by(column).agg(pl.col("patient_id").n_unique())
    return tuple(patients.filter(pl.col("patient_id") >= FEWEST_PATIENTS_A_NAME)[column].sort())


def _deciles(values: pl.Series) -> tuple[float, ...]:
    if values.is_empty():
        return ()
    return tuple(np.quantile(values.to_numpy(), np.arange(1, 10) / 10).round(6).tolist())
