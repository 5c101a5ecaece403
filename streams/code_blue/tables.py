"""The decisions behind the paper's Tables 1 and 2, by cross-validation over people."""

from collections import defaultdict
from typing import get_args

import polars as pl
from threadpoolctl import threadpool_limits

from streams.code_blue.paper_method import PaperMethod
from streams.code_blue.settings import Metric, PaperSettings, Representation
from streams.code_blue.study import Study
from streams.progress import progress

METRICS: tuple[Metric, ...] = get_args(Metric)
REPRESENTATIONS: tuple[Representation, ...] = get_args(Representation)
RAW = "raw triggers"


def decisions(
    study: Study, settings: PaperSettings, folds: int, seed: int
) -> dict[Metric, dict[str, pl.DataFrame]]:
    """For each table and row, the `patient_id` and `time` of the triggers called a code blue."""
    fold_of = study.folds(folds, seed)
    called: dict[tuple[Metric, str], list[pl.DataFrame]] = defaultdict(list)
    with progress("Tables", folds * len(REPRESENTATIONS)) as advance, threadpool_limits(1):
        for fold in range(folds):
            method = PaperMethod(study.only(fold_of != fold), settings, seed)
            triggers = method.superalarms.triggers(study.only(fold_of == fold))
            for name in REPRESENTATIONS:
                for metric, (parameters, _) in method.classify(name, METRICS).items():
                    sums = study.tape.weighted_sums(parameters, triggers["row"].to_numpy())
                    called[metric, name].append(triggers.filter(sums + parameters.intercept > 0))
                advance(1)
            for metric in METRICS:
                called[metric, RAW].append(triggers)
    return {
        metric: {row: pl.concat(called[metric, row]) for row in (*REPRESENTATIONS, RAW)}
        for metric in METRICS
    }
