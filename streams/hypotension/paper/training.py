"""Train the paper's model on one window for each forecast."""

from functools import partial

import msgspec
import numpy as np
import polars as pl
from scipy.special import expit

from streams.cohort import Cohort
from streams.hypotension.calibration import calibrate
from streams.hypotension.definition import LONGEST_LEAD
from streams.hypotension.judging import HypotensionJudge
from streams.hypotension.paper.model import Voting, observe
from streams.hypotension.paper.search import elect, margins, search
from streams.hypotension.recording import record
from streams.hypotension.sax import normal_cuts, spell_all
from streams.hypotension.settings import PaperSettings
from streams.learning.fit import CannotLabelError, Fit, Request
from streams.learning.people import assign_folds

FOLDS = 5
# Without forecasts, up to this many windows of each class are drawn.
DRAWN_WINDOWS = 200
_RISK_STEP = 1e-6


def train_paper(
    cohort: Cohort, labels: HypotensionJudge, settings: PaperSettings, request: Request
) -> Fit:
    shape = settings.segments, settings.segment_minutes
    recording = record(cohort, partial(_observe, shape=shape), request.policy)
    rows, (windows,) = recording.rows, recording.arrays
    judged = labels.label(rows)
    forecast = not cohort.forecasts.is_empty()
    examples = _forecasts(cohort, rows) if forecast else _drawn(judged, request.seed)
    examples = examples.join(cohort.people(), on="patient_id").sort(
        "patient_id", "time", "positive"
    )
    chosen, positive = examples["row"].to_numpy(), examples["positive"].to_numpy()
    if min(positive.sum(), (~positive).sum()) < FOLDS:
        raise CannotLabelError(
            f"the paper's method needs {FOLDS} windows of each class, and it has "
            f"{positive.sum()} H and {(~positive).sum()} C. Add patients, or forecasts that "
            "have pressures in the hour before them."
        )

    people = examples["person_id"]
    fold_of = assign_folds(people, people.filter(positive), FOLDS, request.seed)
    choice = search(windows[chosen], positive, np.array([fold_of[p] for p in people]), settings)
    words = spell_all(windows, normal_cuts(choice.alphabet))
    voters = elect(words[chosen], positive, choice, settings.voters)
    scores = margins(words, voters, choice.gap)
    line = calibrate(scores, judged)
    return Fit(
        parameters=Voting(*shape, choice.alphabet, choice.gap, line.intercept, line.slope, voters),
        settings={**msgspec.structs.asdict(settings), "chosen": choice._asdict()},
        outcome=labels.outcome,
        stand_in=False,
        horizon_minutes=LONGEST_LEAD,
        events=len(labels.events),
        prevalence=line.prevalence,
        scores=recording.scored(expit(line.log_odds(scores))),
        alerts_per_day=0,
        # The majority decides: the threshold is just above the risk of a tied vote.
        threshold=round(round(float(expit(line.intercept)), 6) + _RISK_STEP, 6),
    )


def _observe(minutes: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray]:
    return (observe(minutes, *shape),)


def _forecasts(cohort: Cohort, rows: pl.DataFrame) -> pl.DataFrame:
    """The last window before each T0."""
    return (
        cohort.forecasts.select(
            "patient_id", "time", positive=pl.col("label").str.to_uppercase() == "H"
        )
        .sort("time")
        .join_asof(
            rows.sort("time"),
            on="time",
            by="patient_id",
            tolerance="1h",
            allow_exact_matches=False,
            check_sortedness=False,
        )
        .drop_nulls()
    )


def _drawn(judged: pl.DataFrame, seed: int) -> pl.DataFrame:
    """A random minute of the hour before each episode, and as many with none ahead."""
    shuffled = judged[np.random.default_rng(seed).permutation(len(judged))]
    onset = pl.col("time").dt.truncate("1m") + pl.duration(minutes="lead")
    before = shuffled.filter("positive").filter(pl.struct("stay", onset).is_first_distinct())
    before = before.head(DRAWN_WINDOWS)
    return pl.concat([before, shuffled.filter(~pl.col("positive")).head(len(before))])
