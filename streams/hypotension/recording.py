"""Run the engine over a cohort, and note what a model would see at each of its scores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from joblib import Parallel, cpu_count, delayed
from msgspec import Struct

from streams.cohort import Cohort
from streams.engine.history import History
from streams.engine.model import Card, Model, ModelState
from streams.engine.policy import Policy
from streams.events import Reason
from streams.learning.scores import score_cohort
from streams.progress import progress

# From a patient's minute log to arrays of a fixed shape. It is sent to other processes, so it
# must be plain Python: a kernel that is sent would be compiled again there.
Observer = Callable[[np.ndarray], tuple[np.ndarray, ...]]

_READINGS_IN_A_JOB = 150_000
# Each takes about half a gigabyte, and more would save only seconds.
_MOST_PROCESSES = 2


@dataclass(frozen=True)
class Recording:
    """`rows` is sorted by `patient_id` and `time`. Its `row` is the index into `arrays`."""

    rows: pl.DataFrame
    arrays: list[np.ndarray]

    def scored(self, risks: np.ndarray) -> pl.DataFrame:
        """The table that `score_cohort` would give for a model with these risks."""
        return self.rows.drop("row").with_columns(risk=risks)


class _Recorder(Model):
    follows = "pressure"

    def __init__(self, observe: Observer) -> None:
        super().__init__(Card("hypotension"), Struct())
        self._observe = observe
        self.seen: list[tuple[np.ndarray, ...]] = []

    def risk(self, state: ModelState, history: History, now: float) -> float:
        self.seen.append(self._observe(history.pressure.minutes))
        return 0.0

    def explain(self, state: ModelState, history: History, now: float) -> list[Reason]:
        return []


def record(cohort: Cohort, observe: Observer, policy: Policy) -> Recording:
    counts = cohort.map.group_by("patient_id").len().sort("patient_id")
    job = (pl.col("len").cum_sum() - pl.col("len")) // _READINGS_IN_A_JOB
    groups = counts.with_columns(job=job).partition_by("job")
    parallel = Parallel(min(len(groups), cpu_count(), _MOST_PROCESSES), return_as="generator")
    jobs = (delayed(_record)(cohort.only(g["patient_id"]), observe, policy) for g in groups)
    tables, arrays = [], []
    with progress("Reading pressures", len(groups)) as advance:
        for table, seen in parallel(jobs):
            if seen:
                tables.append(table)
                arrays.append(seen)
            advance(1)
    rows = pl.concat(tables).with_row_index("row")
    return Recording(rows, [np.concatenate(parts) for parts in zip(*arrays, strict=True)])


def _record(
    cohort: Cohort, observe: Observer, policy: Policy
) -> tuple[pl.DataFrame, list[np.ndarray]]:
    recorder = _Recorder(observe)
    rows = score_cohort(cohort, recorder, policy).drop("risk")
    order = rows.select(pl.arg_sort_by("patient_id", "time")).to_series().to_numpy()
    return rows[order], [np.array(parts)[order] for parts in zip(*recorder.seen, strict=True)]
