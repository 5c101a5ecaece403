"""Made-up pressures, and short ways to put them through the engine."""

import numpy as np
import polars as pl
from hypothesis import strategies as st

from streams.cohort import Cohort
from streams.engine.engine import Engine
from streams.engine.policy import Policy
from streams.hypotension.judging import judge
from streams.learning.scores import score_cohort
from tests.engine.fakes import START, minute_of, trace

# Runs of minutes, each with its MAP (0 for none) and whether a cuff took it.
runs = st.lists(
    st.tuples(st.integers(1, 40), st.just(0) | st.integers(40, 110), st.booleans()), max_size=12
)


def log_of(values, cuff=False):
    """The engine's minute log of these mmHg; 0 is a minute with no reading."""
    log = np.zeros((len(values), 3), np.int16)
    log[:, 0] = np.round(np.multiply(values, 10))
    log[:, 2] = cuff
    return log


def log_of_runs(some_runs, last):
    return np.concatenate([*(log_of([v] * n, cuff) for n, v, cuff in some_runs), log_of([last])])


def run(model, events):
    return Engine([model]).apply(events)


def risks(model, values, **fields):
    return [score.risk for score in run(model, trace(0, values, **fields)).scores]


def raised_at(model, events):
    return [minute_of(alert) for alert in run(model, events).alerts if alert.state == "raised"]


def cohort_of(traces, **tables):
    rows = [
        pl.DataFrame({"map": values}, {"map": pl.Float64}).with_columns(
            patient_id=pl.lit(f"p{number:03}"),
            time=pl.lit(START) + pl.duration(minutes=pl.int_range(pl.len())),
        )
        for number, values in enumerate(traces)
    ]
    return Cohort.of("made up", map=pl.concat(rows), **tables)


def planted(seed, patients=24):
    """Each patient steps down from 100 to 80 three times, and once an episode follows.

    Only then does the pressure fall in two steps, a quarter of an hour apart.
    """
    random = np.random.default_rng(seed)

    def stretch(sick):
        steps = [90] * 14 if sick else []
        after = [80] * 12 + [50] * 35 if sick else [80] * 12
        return [100] * random.integers(110, 140) + steps + after

    stays = [
        np.concatenate([*map(stretch, random.permutation([True, False, False])), [100] * 100])
        for _ in range(patients)
    ]
    return [stay + random.normal(0, 0.7, len(stay)) for stay in stays]


def auroc(model, cohort):
    return judge(cohort, Policy()).ranking(score_cohort(cohort, model, Policy())).auroc()
