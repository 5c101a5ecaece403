"""Train the code blue predictor."""

from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from scipy.special import expit
from threadpoolctl import threadpool_limits

from streams.code_blue import default_method
from streams.code_blue.calibration import IS_POSITIVE, fit_intercept, fit_slope, rescaled
from streams.code_blue.judging import HORIZON_HOURS
from streams.code_blue.paper_method import PaperMethod
from streams.code_blue.parameters import Parameters
from streams.code_blue.settings import DefaultSettings, PaperSettings
from streams.code_blue.study import Study
from streams.cohort import Cohort
from streams.learning.fit import CannotLabelError, Fit, Request
from streams.learning.tuning import tuned

_LEAST_SUM = 0.01


def settings_for(request: Request) -> DefaultSettings | PaperSettings:
    if request.method == "paper":
        return tuned(PaperSettings(), request.tuning, "code_blue")
    return tuned(DefaultSettings(), request.tuning, "code_blue")


def train(cohort: Cohort, request: Request) -> Fit:
    settings = settings_for(request)
    return train_on(Study.of(cohort, request.policy), settings, request.seed)


def train_on(study: Study, settings: DefaultSettings | PaperSettings, seed: int) -> Fit:
    # Sums then add up in the same order on any machine; the cores go to whole fits.
    with threadpool_limits(1):
        if isinstance(settings, PaperSettings):
            return _by_paper(study, settings, seed)
        parameters = default_method.learn(study, settings, seed)
        return _finished(study, parameters, settings, {}, settings.alerts_per_day)


def _by_paper(study: Study, settings: PaperSettings, seed: int) -> Fit:
    """The risk is calibrated, and the threshold is where the paper's classifier turns."""
    method = PaperMethod(study, settings, seed)
    classified = method.classify(settings.representation, (settings.metric,))[settings.metric]
    if not any(term.weight > 0 for term in classified.parameters.terms):
        raise CannotLabelError(
            "no SuperAlarm raises the risk enough for the L1 regression to keep it. "
            "Give it more cases, or use the default method."
        )
    slope = fit_slope(*_sums(study, classified.parameters))
    parameters = rescaled(classified.parameters, slope)
    # The paper decides only at a trigger, so a patient who has had none must never be called.
    turning_sum = max(-slope * classified.parameters.intercept, _LEAST_SUM)
    return _finished(study, parameters, settings, {"chosen": classified.chosen}, 0, turning_sum)


def _sums(study: Study, parameters: Parameters) -> tuple[np.ndarray, np.ndarray]:
    """The weighted sum at every score, and whether an event followed within the horizon."""
    sums = study.tape.weighted_sums(parameters, study.scores["row"].to_numpy())
    return sums, study.scores.select(IS_POSITIVE).to_series().to_numpy()


def _finished(
    study: Study,
    parameters: Parameters,
    settings: Struct,
    notes: dict[str, Any],
    alerts_per_day: float,
    turning_sum: float | None = None,
) -> Fit:
    sums, positive = _sums(study, parameters)
    intercept, threshold = round(fit_intercept(sums, positive), 4), None
    if turning_sum is not None:
        threshold = max(1e-6, round(float(expit(intercept + turning_sum)), 6))
    return Fit(
        parameters=replace(parameters, intercept=intercept),
        settings=msgspec.structs.asdict(settings) | notes,
        outcome=study.judge.outcome,
        stand_in=study.judge.stand_in,
        horizon_minutes=HORIZON_HOURS * 60,
        events=study.stays["event"].count(),
        prevalence=float(positive.mean()),
        scores=study.tape.scores[study.scores["row"]]
        .drop("run", "now", "steps")
        .with_columns(risk=expit(intercept + sums).round(6)),
        alerts_per_day=alerts_per_day,
        threshold=threshold,
    )
