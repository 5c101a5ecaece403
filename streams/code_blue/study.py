"""A cohort made ready to learn from: its tape, and what each score on it led to."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from streams.code_blue import tape as tapes
from streams.code_blue.judging import CodeBlueJudge, hours_between, judge
from streams.code_blue.tape import Tape, record
from streams.cohort import Cohort
from streams.engine.policy import Policy
from streams.learning.fit import CannotLabelError
from streams.learning.people import assign_folds

FEWEST_PEOPLE = 10
IS_CASE = pl.col("lead").is_not_null()


@dataclass(frozen=True)
class Study:
    """`scores` has those of the tape that are within a judged stay and before its event.

    Each has its `row` on the tape, its `stay`, the `hours` since admission, which only cuts a
    control into periods, and for a case the `lead` in hours.
    """

    judge: CodeBlueJudge
    tape: Tape
    stays: pl.DataFrame
    scores: pl.DataFrame

    @classmethod
    def of(cls, cohort: Cohort, policy: Policy) -> "Study":
        judged = judge(cohort, policy)
        if judged.events.is_empty():
            raise CannotLabelError(judged.no_events)
        _require_people(judged.stays.filter("judged"))
        return cls.on_tape(judged, record(cohort, policy))

    @classmethod
    def on_tape(cls, judged: CodeBlueJudge, tape: Tape) -> "Study":
        rows = tape.scores.select("patient_id", "time").with_row_index("row")
        scores = judged.cases.within(rows).select(
            "row",
            "stay",
            "patient_id",
            "time",
            hours=hours_between("admitted", "time"),
            lead=hours_between("time", "event"),
        )
        return cls(judged, tape, judged.stays.filter("judged"), scores.sort("row"))

    def only(self, kept: np.ndarray) -> "Study":
        """Cut down to some stays. `kept` goes by the number of the stay."""
        stays, scores = (t.filter(kept[t["stay"].to_numpy()]) for t in (self.stays, self.scores))
        return replace(self, stays=stays, scores=scores)

    def folds(self, count: int, seed: int) -> np.ndarray:
        """The fold of each stay's person, by the number of the stay."""
        people = self.stays["person_id"]
        cases = people.filter(self.stays["event"].is_not_null())
        dealt = assign_folds(people, cases, count, seed)
        folds = np.full(len(self.judge.stays), -1)
        folds[self.stays["stay"].to_numpy()] = [dealt[person] for person in people]
        return folds

    def observations(self) -> pl.DataFrame:
        """The alarms and labs behind `scores`: `stay`, `lead`, `source`, `value`, `flag`, `now`."""
        taped = self.tape.scores[self.scores["row"]].select("run", step=pl.col("steps") - 1)
        rows = self.scores.select("stay", "lead").hstack(taped)
        rows = rows.filter(pl.col("step") >= 0, pl.col("step").is_first_distinct())
        steps = self.tape.steps[rows["step"].to_numpy()]
        return rows.select(
            "stay",
            "lead",
            source=pl.Series(steps[:, tapes.SOURCE].astype(int)),
            value=pl.Series(steps[:, tapes.VALUE], nan_to_null=True),
            flag=pl.Series(steps[:, tapes.FLAG]),
            now=pl.Series(steps[:, tapes.NOW]),
        ).filter(steps[:, tapes.RUN] == rows["run"].to_numpy())


def _require_people(stays: pl.DataFrame) -> None:
    is_case = stays.group_by("person_id").agg(case=pl.col("event").is_not_null().any())["case"]
    cases, controls = int(is_case.sum()), int((~is_case).sum())
    if min(cases, controls) < FEWEST_PEOPLE:
        raise CannotLabelError(
            f"it has {cases} people with an outcome and {controls} without, and at least "
            f"{FEWEST_PEOPLE} of each are needed. Give it a longer period or more units."
        )
