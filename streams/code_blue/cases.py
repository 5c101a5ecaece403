"""Join outcomes to stays: which are cases, and which are controls."""

import re
from dataclasses import dataclass

import polars as pl

from streams.cohort import Cohort
from streams.engine.policy import Policy
from streams.learning.fit import CannotLabelError
from streams.learning.stays import locate, number_stays, suspended

# Where no discharge is known, an outcome this soon after the last event still ends the stay.
OPEN_END = pl.duration(hours=24)
_ARREST = re.compile(r"code ?blue|(in ?hospital )?(cardiac|cardio ?pulmonary) ?arrest|ihca")


@dataclass(frozen=True)
class Cases:
    """`stays` is `number_stays` with three more columns.

    `event` is the stay's first outcome, or null for a control. `end` is the event, or else the
    discharge: nothing after it is used. `judged` is false for a stay that is neither case nor
    control, because the policy does not score it or its event came while it was suspended.
    """

    stays: pl.DataFrame
    unmatched: pl.DataFrame
    outcome: str
    stand_in: bool

    def within(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows inside a judged stay, in order, with its `stay`, `admitted`, `event`, `end`."""
        spans = self.stays.filter("judged").select("stay", "admitted", "event", "end")
        return (
            locate(rows, self.stays)
            .join(spans, on="stay", maintain_order="left")
            .filter(pl.col("time").is_between("admitted", "end"))
        )


def find_cases(cohort: Cohort, policy: Policy) -> Cases:
    if cohort.outcomes.is_empty():
        raise CannotLabelError("it has no `outcomes` table.")
    stays = number_stays(cohort, policy)
    latest = pl.when("open_ended").then(pl.col("discharged") + OPEN_END).otherwise("discharged")
    # An outcome at the moment of a readmission ends the earlier stay.
    just_before = cohort.outcomes.with_columns(
        at="time", time=pl.col("time") - pl.duration(microseconds=1)
    )
    matched = (
        locate(just_before, stays)
        .with_columns(time="at")
        .join(stays.select("stay", "admitted", latest=latest), on="stay")
        .filter(pl.col("time").is_between("admitted", "latest"))
    )
    first = matched.sort("time", "outcome").unique("stay", keep="first")
    first = first.select("stay", event="time", excluded=suspended(first, cohort.exclusions))
    stays = stays.join(first, on="stay", how="left", maintain_order="left").with_columns(
        end=pl.coalesce("event", "discharged"),
        judged=pl.col("scored") & ~pl.col("excluded").fill_null(False),
    )
    kinds = (matched if len(matched) else cohort.outcomes)["outcome"].unique().sort().to_list()
    return Cases(
        stays=stays.drop("excluded"),
        unmatched=cohort.outcomes.join(matched, on=["patient_id", "time"], how="anti"),
        outcome=" or ".join(kinds),
        stand_in=not all(map(is_arrest, kinds)),
    )


def is_arrest(outcome: str) -> bool:
    """Whether an outcome's name is a code blue or cardiac arrest. Any other is a stand-in."""
    return _ARREST.fullmatch(re.sub(r"[\W_]+", " ", outcome).strip().casefold()) is not None
