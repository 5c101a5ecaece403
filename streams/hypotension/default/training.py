"""Train the default model: shapes first, then patterns for what they miss, then calibration."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import msgspec
import numpy as np
import polars as pl
from scipy.special import expit
from threadpoolctl import threadpool_limits

from streams.cohort import Cohort
from streams.hypotension.calibration import Calibration, calibrate
from streams.hypotension.default.bags import Bags, fit_weights, gather
from streams.hypotension.default.contrasts import mine_contrasts
from streams.hypotension.default.measures import LEVEL, MEASURES
from streams.hypotension.default.model import Additive, Pattern, Shape, observe, table_of
from streams.hypotension.definition import LONGEST_LEAD
from streams.hypotension.judging import HypotensionJudge, judge
from streams.hypotension.matching import occurrences
from streams.hypotension.recording import record
from streams.hypotension.settings import DefaultSettings
from streams.learning.fit import Fit, Request
from streams.progress import progress

# Minutes inside an episode are not judged, so the data say little of very low pressures. From
# the level's last knot down to this one, the log-odds rise by a fixed amount that is not learned.
SEVERE_MAP = 30.0
SEVERE_ADDS = 3.0

_RAMPS = [
    (column, start, end)
    for column, measure in enumerate(MEASURES.values())
    for start, end in pairwise(measure.knots)
]
_ROWS_AT_ONCE = 200_000


def train_default(
    cohort: Cohort, labels: HypotensionJudge, settings: DefaultSettings, request: Request
) -> Fit:
    shifts = tuple(dict.fromkeys(map(float, (0, *settings.shifts))))
    recording = record(cohort, partial(_observe, shifts=shifts), request.policy)
    rows, (values, words) = recording.rows, recording.arrays
    judged, random = labels.label(rows), np.random.default_rng(request.seed)

    # One thread: sums split across several differ in their last digits from machine to machine.
    with progress("Learning hypotension", len(shifts) + 1) as advance, threadpool_limits(1):
        parts = []
        for index, shift in enumerate(shifts):
            moved = judge(_moved(cohort, shift), request.policy).label(rows) if shift else judged
            parts.append(gather(moved, values[:, index], words[:, index], random))
            advance(1)
        patterns, weights = learn(Bags.joined(parts), settings)
        scores = _scores(values[:, 0], words[:, 0], patterns, weights)
        line = calibrate(scores, judged)

    severe = np.interp(values[:, 0, LEVEL], _severe_span(), (SEVERE_ADDS, 0))
    return Fit(
        parameters=_parameters(patterns, weights, line),
        settings=msgspec.structs.asdict(settings),
        outcome=labels.outcome,
        stand_in=False,
        horizon_minutes=LONGEST_LEAD,
        events=len(labels.events),
        prevalence=line.prevalence,
        scores=recording.scored(expit(line.log_odds(scores) + severe)),
        alerts_per_day=settings.alerts_per_day,
    )


def learn(bags: Bags, settings: DefaultSettings) -> tuple[tuple[Pattern, ...], np.ndarray]:
    """The patterns, and a weight for each ramp of each measure and then for each pattern."""
    patterns: tuple[Pattern, ...] = ()
    weights = fit_weights(_features(bags.values, bags.words, patterns), bags, settings.ridge)
    if settings.patterns:
        scores = _scores(bags.values, bags.words, patterns, weights)
        patterns = mine_contrasts(bags, scores, settings.patterns)
        weights = fit_weights(_features(bags.values, bags.words, patterns), bags, settings.ridge)
    return patterns, weights


def _observe(minutes: np.ndarray, shifts: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    return observe(minutes, shifts)


def _moved(cohort: Cohort, shift: float) -> Cohort:
    """The same patients a little higher or lower have other episodes, and more of them do."""
    return replace(cohort, map=cohort.map.with_columns(pl.col("map") + shift))


def _features(values: np.ndarray, words: np.ndarray, patterns: tuple[Pattern, ...]) -> np.ndarray:
    """Each ramp rises from 0 to 1 between two knots, so weights of 0 or more stay monotone."""
    features = np.empty((len(values), len(_RAMPS) + len(patterns)), np.float32, order="F")
    for ramp, (column, start, end) in enumerate(_RAMPS):
        features[:, ramp] = np.clip((values[:, column] - start) / (end - start), 0, 1)
    features[:, len(_RAMPS) :] = occurrences(table_of(patterns), np.ascontiguousarray(words))
    return features


def _scores(
    values: np.ndarray, words: np.ndarray, patterns: tuple[Pattern, ...], weights: np.ndarray
) -> np.ndarray:
    chunks = (slice(row, row + _ROWS_AT_ONCE) for row in range(0, len(values), _ROWS_AT_ONCE))
    return np.concatenate([_features(values[c], words[c], patterns) @ weights for c in chunks])


def _severe_span() -> tuple[float, float]:
    return SEVERE_MAP, MEASURES["level"].knots[-1]


def _parameters(patterns: tuple[Pattern, ...], weights: np.ndarray, line: Calibration) -> Additive:
    remaining = iter((line.slope * weights).tolist())
    shapes = []
    for name, measure in MEASURES.items():
        knots, rises = list(measure.knots), [next(remaining) for _ in measure.knots[1:]]
        if name == "level":
            knots, rises = [*knots, SEVERE_MAP], [*rises, SEVERE_ADDS]
        adds = np.cumsum([0, *rises]).round(4).tolist()
        if adds[-1]:
            points = sorted(zip(map(float, knots), adds, strict=True))
            shapes.append(Shape(name, *zip(*points, strict=True)))
    weighted = [msgspec.structs.replace(p, adds=round(next(remaining), 4)) for p in patterns]
    kept = sorted((p for p in weighted if p.adds), key=lambda pattern: -pattern.adds)
    return Additive(line.intercept, tuple(shapes), tuple(kept))
