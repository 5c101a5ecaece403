"""Judge each predictor that a cohort can label, against its baseline."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from streams.cohort import Cohort
from streams.engine.model import Model
from streams.errors import InputError
from streams.evaluation.files import results_folder
from streams.evaluation.metrics import Result, Trial, measure
from streams.evaluation.report.page import render
from streams.evaluation.report.wording import summary
from streams.evaluation.runs import run_model
from streams.evaluation.splits import cross_validate, judge_of, split_at
from streams.learning.fit import CannotLabelError, Request
from streams.learning.judge import Judge
from streams.learning.people import among
from streams.models import PREDICTORS, check_predictors
from streams.progress import progress
from streams.training import check_tuning, train_model


@dataclass(frozen=True)
class Plan:
    """Whom to judge on. With no `models`, it trains its own: by `folds`, or before `test_from`."""

    models: Sequence[Model] = ()
    folds: int | None = None
    test_from: datetime | None = None
    predictor: str | None = None
    allow_training_people: bool = False
    request: Request = field(default_factory=Request)
    tuning: Mapping[str, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.folds is not None and self.folds < 2:
            raise InputError(f"Cross-validation needs 2 folds or more, not {self.folds}.")
        if len({model.card.predictor for model in self.models}) < len(self.models):
            raise InputError("Judge one model of a predictor at a time.")
        if self.folds is not None and self.test_from:
            raise InputError("Judge either by --folds or with --test-from, not both.")
        if self.folds is not None and self.models:
            raise InputError("--folds trains a model in each fold, so leave out --models.")
        if not self.models and self.folds is None and not self.test_from:
            raise InputError("Give --models to judge, or train here with --folds or --test-from.")
        check_predictors(filter(None, (self.predictor, *self.tuning)))
        if not self.predictors():
            raise InputError(f"None of the models is for {self.predictor}.")
        if not self.models:
            check_tuning(self.request, self.predictors(), self.tuning)

    def predictors(self) -> list[str]:
        offered = [model.card.predictor for model in self.models] or PREDICTORS
        return [name for name in offered if self.predictor in (None, name)]


@dataclass(frozen=True)
class Evaluation:
    results: dict[str, Result]
    skipped: dict[str, str]  # by predictor, why

    @property
    def metrics(self) -> dict[str, dict[str, Any]]:
        """What `metrics.json` holds."""
        return {predictor: result.metrics for predictor, result in self.results.items()}

    def write(self, folder: str | Path, models_folder: str | None = None) -> None:
        """Write `metrics.json` and `report.html`, whose threshold command names `models_folder`."""
        metrics = json.dumps(self.metrics, indent=2, allow_nan=False)
        page = render(self.results, self.skipped, models_folder or "MODELS")
        with results_folder(Path(folder)) as draft:
            (draft / "metrics.json").write_text(metrics + "\n", encoding="utf-8")
            (draft / "report.html").write_text(page, encoding="utf-8")

    def __str__(self) -> str:
        return summary(self.results, self.skipped)


def evaluate(cohort: Cohort, plan: Plan) -> Evaluation:
    """It is an error if no predictor can be judged."""
    # The engine ignores a repeated row, so the baseline and AFRR must not count it either.
    cohort = replace(cohort, alarms=cohort.alarms.unique(maintain_order=True))
    earlier, judged = split_at(cohort, plan.test_from) if plan.test_from else (None, cohort)
    if earlier is not None and not plan.models and not earlier.event_count():
        raise InputError(f"There is nothing to train on in {earlier.name}. Give a later date.")
    results, skipped, judges = {}, {}, {}
    for predictor in plan.predictors():
        try:
            judges[predictor] = _judge_with_events(judged, predictor, plan.request)
        except CannotLabelError as error:
            skipped[predictor] = f"{cohort.name} cannot judge it: {error}"
    seen = _people_trained_on(plan, judges)
    for predictor, judge in judges.items():
        try:
            trial = _trial(judged, earlier, predictor, judge, plan)
        except InputError as error:
            part = "the other folds" if plan.folds else "what came before the date"
            skipped[predictor] = f"It could not be trained on {part}: {error}"
            continue
        with progress(f"Measuring {predictor}", None):
            marked = replace(trial, people_trained_on=seen.get(predictor, 0))
            results[predictor] = measure(marked, plan.request.seed)
    if not results:
        causes = "".join(f"\n  {name}: {why}" for name, why in skipped.items())
        raise InputError(f"Nothing can be judged.{causes}")
    return Evaluation(results, skipped)


def _judge_with_events(cohort: Cohort, predictor: str, request: Request) -> Judge:
    judge = judge_of(cohort, predictor, request)
    if judge.events.is_empty() and not judge.challenges():
        raise CannotLabelError(judge.no_events)
    return judge


def _people_trained_on(plan: Plan, judges: Mapping[str, Judge]) -> dict[str, int]:
    """Checked for every model before any is run, so that a refusal comes at once."""
    seen = {}
    for model in plan.models:
        if (predictor := model.card.predictor) not in judges:
            continue
        stays = judges[predictor].stays
        people = stays["person_id"].unique()
        seen[predictor] = count = len(among(stays, model.trained_on))
        if count and not plan.allow_training_people:
            raise InputError(
                f"{count:,} of these {len(people):,} people were in the training data of "
                f"{model.id}, so the result would flatter it. Judge on other people, or use "
                "--folds or --test-from without --models. To go on all the same, with the report "
                "marked, give --allow-training-people. If these are other people who merely have "
                "the same ids, put a prefix on the ids."
            )
    return seen


def _trial(
    cohort: Cohort, earlier: Cohort | None, predictor: str, judge: Judge, plan: Plan
) -> Trial:
    request = replace(plan.request, tuning=plan.tuning.get(predictor))
    if plan.folds is not None:
        run = cross_validate(cohort, predictor, request, plan.folds)
        design = f"{plan.folds}-fold cross-validation over people"
    else:
        if earlier is not None and not plan.models:
            model = train_model(earlier, predictor, request)
        else:
            model = next(model for model in plan.models if model.card.predictor == predictor)
        run = run_model(cohort, model, request.policy)
        design = f"a model trained on {model.card.data.name or 'other data'}"
        if plan.test_from:
            design += f", and people who first came from {plan.test_from:%Y-%m-%d} on"
    return Trial(cohort, judge, run, request.policy, design)
