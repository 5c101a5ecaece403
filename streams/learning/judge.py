"""What evaluation needs from a predictor: its `judging` module's `judge(cohort, policy)`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from streams.cohort import SCHEMAS
from streams.learning.curves import Curve, Measure


@dataclass(frozen=True)
class Wording:
    """What a predictor's measures are called."""

    event: str
    baseline: str
    burden: str
    burden_key: str
    burden_is_share: bool
    # What the keys of its own measures, comparators, subsets and challenges stand for.
    names: dict[str, str]
    # How to read each comparator.
    notes: dict[str, str]


@dataclass(frozen=True)
class Challenge:
    """Forecasts to make: `patient_id`, `time` and `positive`. By rank, `called` are positive."""

    forecasts: pl.DataFrame
    called: int


class Judge(ABC):
    """One cohort's labels for one predictor.

    Scores are tables of `patient_id`, `time` and `risk`; only the order of risks matters.
    A cohort that cannot be labelled raises `CannotLabelError`.
    """

    wording: ClassVar[Wording]
    # A warning catches an event that follows it by this many minutes, both ends included.
    lead_minutes: ClassVar[tuple[int, int]]
    # Why a cohort may have no `events`, to follow "skipped: ".
    no_events: ClassVar[str]

    outcome: str
    stand_in: bool
    # Every stay of the cohort, from `number_stays`. Measures take a weight for each.
    stays: pl.DataFrame
    # `stay`, `patient_id` and `time` of each event that could have been caught.
    events: pl.DataFrame
    # By stay, the days for which alerts are counted; 0 for a stay that is left out.
    days: np.ndarray

    @abstractmethod
    def label(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows whose `time` is judged, in order, with `stay`, `lead` and `positive`.

        `lead` is the minutes until the stay's next event, or null if there is none.
        """

    @abstractmethod
    def ranking(self, scores: pl.DataFrame) -> Curve:
        """The curve that gives `auroc` and `average_precision`."""

    @abstractmethod
    def alerting(self, scores: pl.DataFrame) -> Curve:
        """The curve that gives the `burden` at a share of events caught."""

    @abstractmethod
    def baseline(self) -> pl.DataFrame:
        """The scores of the simple rule that a model must beat."""

    @abstractmethod
    def baseline_at(self, moments: pl.DataFrame) -> pl.DataFrame:
        """The rows, each patient's in order, with the baseline as `risk` wherever it has one."""

    def watched(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows that fall in the time counted by `days`, with `stay`."""
        return self.label(rows)

    def comparators(self) -> dict[str, pl.DataFrame]:
        """Other scores worth showing, by name. A rule's `risk` is boolean."""
        return {}

    def subsets(self) -> dict[str, "Judge"]:
        """Harder parts of the task that are reported separately, by name."""
        return {}

    def at_threshold(self, warnings: pl.DataFrame) -> dict[str, Measure]:
        """The predictor's own measures of the scores that reached the threshold."""
        return {}

    def challenges(self) -> dict[str, Challenge]:
        """The cohort's set forecasts, by the name of the task."""
        return {}

    def unmatched(self) -> pl.DataFrame:
        """Rows of the cohort's `outcomes` that belong to no stay."""
        return pl.DataFrame(schema=SCHEMAS["outcomes"])

    def by_stay(self, rows: pl.DataFrame, column: str | None = None) -> np.ndarray:
        """For each stay, the number of its rows, or the sum of one column."""
        values = rows[column].to_numpy() if column else None
        return np.bincount(rows["stay"].to_numpy(), values, len(self.stays)).astype(float)
