"""Keep the people who are judged apart from those who were learned from."""

from dataclasses import replace
from datetime import datetime

import polars as pl
from joblib import Parallel, cpu_count, delayed

from streams.cohort import Cohort
from streams.errors import InputError
from streams.evaluation.runs import Run, run_model
from streams.learning.fit import CannotLabelError, Request
from streams.learning.judge import Judge
from streams.learning.people import assign_folds
from streams.models import part_of
from streams.progress import progress
from streams.training import train_model

# Each fold in training holds its own copy of the cohort.
MOST_FOLDS_AT_ONCE = 4


def judge_of(cohort: Cohort, predictor: str, request: Request) -> Judge:
    judge: Judge = part_of(predictor, "judging").judge(cohort, request.policy)
    return judge


def cross_validate(cohort: Cohort, predictor: str, request: Request, folds: int) -> Run:
    """Score each person with a model whose every choice was made without them."""
    judge, people = judge_of(cohort, predictor, request), cohort.people()
    cases = set(judge.events.join(people, on="patient_id")["person_id"])
    if len(cases) < folds:
        raise CannotLabelError(
            f"in all, only {len(cases)} people have the outcome: too few for {folds} folds."
        )
    fold_of = assign_folds(people["person_id"], cases, folds, request.seed)
    fold = pl.col("person_id").replace_strict(fold_of)
    jobs = (
        delayed(_train_and_run)(
            cohort.only(people.filter(fold != held_out)["patient_id"]),
            cohort.only(people.filter(fold == held_out)["patient_id"]),
            predictor,
            request,
        )
        for held_out in range(folds)
    )
    workers = min(folds, cpu_count(), MOST_FOLDS_AT_ONCE)
    runs = []
    with progress(f"Folds of {predictor}", folds) as advance:
        for run in Parallel(workers, return_as="generator", pre_dispatch="n_jobs")(jobs):
            runs.append(run)
            advance(1)
    return Run.pooled(runs)


def split_at(cohort: Cohort, date: datetime) -> tuple[Cohort, Cohort]:
    """What was known before the date, and the people who first came from then on."""
    if not isinstance(date, datetime) or date.tzinfo is None:
        raise InputError("The date to test from must be a datetime with a time zone.")
    earlier, people = cohort.between(end=date), cohort.people()
    seen = people.join(earlier.people(), on="patient_id", how="semi")
    later = people.join(seen, on="person_id", how="anti")
    if later.is_empty():
        raise InputError(f"Nobody in {cohort.name} first came on or after {date:%Y-%m-%d}.")
    name = f"{cohort.name} before {date:%Y-%m-%d}"
    return replace(earlier, name=name), cohort.only(later["patient_id"])


def _train_and_run(training: Cohort, held_out: Cohort, predictor: str, request: Request) -> Run:
    return run_model(held_out, train_model(training, predictor, request), request.policy)
