"""The default method: SuperAlarms beside single tokens, fitted to each period's highest risk."""

from concurrent.futures import ThreadPoolExecutor
from math import sqrt

import numpy as np
import polars as pl
from msgspec.structs import replace

from streams.code_blue import candidates
from streams.code_blue.calibration import IS_POSITIVE, fit_slope, rescaled
from streams.code_blue.candidates import Candidate
from streams.code_blue.judging import HORIZON_HOURS, SHIFT_HOURS
from streams.code_blue.parameters import Parameters
from streams.code_blue.regression import PeriodLoss, fit_weights
from streams.code_blue.settings import DefaultSettings
from streams.code_blue.study import IS_CASE, Study
from streams.code_blue.superalarms import ExplosionError, Windows
from streams.code_blue.tokens import Pattern
from streams.code_blue.vocabulary import Series, plain_tokens, series_of
from streams.learning.fit import CannotLabelError
from streams.progress import progress

CALIBRATION_FOLDS = 3
MOST_CONTROL_SCORES = 150_000
# How much of a family's common weight each member gets.
FAMILY_SHARE = 0.35
# A term belongs to its family only if it is this many times as common before events.
FAMILY_LIFT = 1.25
# The lasso penalty, in standard errors of a term that is on for half of the cases.
LASSO = 0.02
SMALLEST_WEIGHT = 0.01
_SETS_TO_TRIM = 300
# Each holds its own matrix of features.
_FITS_AT_ONCE = 2


def learn(study: Study, settings: DefaultSettings, seed: int) -> Parameters:
    """A model with no intercept yet. Its scale is set on people whom its twins never saw."""
    folds = study.folds(CALIBRATION_FOLDS, seed)

    def held_out(fold: int) -> tuple[np.ndarray, np.ndarray]:
        twin = fit(study.only(folds != fold), settings, seed)
        scores = study.only(folds == fold).scores
        sums = study.tape.weighted_sums(twin, scores["row"].to_numpy())
        return sums - sums.mean(), scores.select(IS_POSITIVE).to_series().to_numpy()

    with (
        progress("code_blue: fitting", CALIBRATION_FOLDS) as advance,
        ThreadPoolExecutor(_FITS_AT_ONCE) as pool,
    ):
        whole = pool.submit(fit, study, settings, seed)
        twins = []
        for twin in pool.map(held_out, range(CALIBRATION_FOLDS)):
            twins.append(twin)
            advance(1)
        parameters = whole.result()
    sums, positive = map(np.concatenate, zip(*twins, strict=True))
    return rescaled(parameters, fit_slope(sums, positive))


def fit(study: Study, settings: DefaultSettings, seed: int) -> Parameters:
    series = series_of(study, settings.crisis_alarms)
    offered = [
        c for s in series for c in candidates.single_candidates(s, ordering=settings.ordering)
    ]
    if study.tape.levels.any():
        offered += candidates.pressure_candidates()
    window_hours = settings.window_hours[0]
    if settings.patterns:
        window_hours, patterns = _superalarms(study, series, settings, seed)
        offered += candidates.pattern_candidates(patterns, settings.constant)
    parameters = Parameters(
        window_hours=window_hours,
        spacing_minutes=candidates.SPACING_MINUTES,
        intercept=0,
        terms=tuple(candidate.term for candidate in offered),
        memories=candidates.memories(settings.constant),
    )

    rows, sizes, is_case = _periods(study, settings.gap_minutes / 60, seed)
    if not offered or is_case.all() or not is_case.any():
        raise CannotLabelError(
            "too few of its cases or controls have alarms or labs. Give it a longer period, and "
            "check that the outcomes' times are in the same zone as the alarms'."
        )
    loss, cases = PeriodLoss(study.tape.features(parameters, rows), sizes, is_case), is_case.sum()
    weights = fit_weights(
        loss, _design(offered, loss), settings.shrinkage / cases, LASSO / sqrt(cases)
    )
    terms = zip(parameters.terms, weights.tolist(), strict=True)
    kept = (
        replace(term, weight=weight) for term, weight in terms if abs(weight) >= SMALLEST_WEIGHT
    )
    return replace(parameters, terms=tuple(kept))


def _superalarms(
    study: Study, series: list[Series], settings: DefaultSettings, seed: int
) -> tuple[float, list[Pattern]]:
    """The Tw whose SuperAlarms best tell cases from controls, and those SuperAlarms."""
    tokens = [token for one in series for token in plain_tokens(one)]
    choices = []
    for hours in settings.window_hours:
        windows = Windows.of(study, tokens, hours, settings.gap_minutes / 60, seed)
        sets: set[tuple[int, ...]] = set()
        for support in sorted(settings.supports, reverse=True):
            try:
                sets.update(items for items in windows.maximal_sets(support) if len(items) > 1)
            except ExplosionError:
                if not sets:
                    raise
                break  # the higher supports have given patterns enough
        promising = windows.superalarms(sorted(sets), settings.fpr_max, _SETS_TO_TRIM)
        cores = windows.cores(promising)
        best = windows.superalarms(cores, settings.fpr_max, settings.most_patterns)
        choices.append((windows.merit(best), hours, [windows.pattern(items) for items in best]))
    return max(choices, key=lambda choice: choice[0])[1:]


def _periods(
    study: Study, gap_hours: float, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each case's lead-up and a sample of controls' shifts: their rows, sizes and labels.

    One score an hour is enough, but a lab panel is scored after each result, and all of those
    are kept: half of a panel must not look worse than the whole.
    """
    shift = pl.when(IS_CASE).then(-1).otherwise(pl.col("hours") // SHIFT_HOURS).alias("shift")
    ends_hour = pl.struct("stay", pl.col("hours").floor()).is_last_distinct()
    periods = (
        study.scores.filter(~IS_CASE | pl.col("lead").is_between(gap_hours, HORIZON_HOURS))
        .filter(ends_hour | pl.struct("stay", "time").is_duplicated())
        .group_by("stay", shift, maintain_order=True)
        .agg("row")
    )
    is_case = (periods["shift"] < 0).to_numpy()
    sizes = periods["row"].list.len().cast(int).to_numpy()
    controls = np.random.default_rng(seed).permutation(np.flatnonzero(~is_case))
    controls = controls[sizes[controls].cumsum() <= MOST_CONTROL_SCORES]
    kept = np.sort(np.append(np.flatnonzero(is_case), controls))
    return periods["row"].gather(kept).explode().to_numpy(), sizes[kept], is_case[kept]


def _design(offered: list[Candidate], loss: PeriodLoss) -> np.ndarray:
    """The ways to add weight: to one term, to a whole family, or from a term that may lower."""
    names = list(dict.fromkeys(c.family for c in offered if c.family is not None))
    families = np.array([[c.family == name for name in names] for c in offered], float)
    in_case = np.repeat(loss.is_case, loss.sizes)
    among_cases, among_all = loss.features[in_case].mean(axis=0), loss.features.mean(axis=0)
    families[among_cases <= FAMILY_LIFT * among_all] = 0
    singly = np.eye(len(offered))
    return np.hstack([singly, families * FAMILY_SHARE, -singly[:, [c.may_lower for c in offered]]])
