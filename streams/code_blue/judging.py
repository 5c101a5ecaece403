"""Judge code blue scores: each case's lead-up against each control's 12-hour shifts."""

import numpy as np
import polars as pl

from streams.code_blue.cases import find_cases
from streams.cohort import Cohort
from streams.engine.policy import Policy
from streams.learning.curves import LOWEST, Curve, Measure, ratio
from streams.learning.fit import CannotLabelError
from streams.learning.judge import Judge, Wording
from streams.learning.stays import suspended

SHIFT_HOURS = 12
SHORTEST_LEAD_HOURS = 1
HORIZON_HOURS = SHORTEST_LEAD_HOURS + SHIFT_HOURS
PAPER_LEAD_HOURS = (0.5, 1, 2, 6, 12)

_IS_CASE = pl.col("event").is_not_null()


def hours_between(start: str, end: str) -> pl.Expr:
    return (pl.col(end) - pl.col(start)).dt.total_microseconds() / 3.6e9


def _leads_by(hours: float) -> pl.Expr:
    """Whether a row is in the shift that ends so many hours before the event."""
    return hours_between("time", "event").is_between(hours, hours + SHIFT_HOURS)


_SHIFTS = (hours_between("admitted", "end") / SHIFT_HOURS).ceil().cast(pl.Int64).clip(1)


def judge(cohort: Cohort, policy: Policy) -> "CodeBlueJudge":
    if cohort.alarms.is_empty() and cohort.labs.is_empty():
        raise CannotLabelError("it has no `alarms` or `labs` table.")
    return CodeBlueJudge(cohort, policy)


class CodeBlueJudge(Judge):
    wording = Wording(
        event="case",
        baseline="the number of alarms in the last 12 hours",
        burden="control shifts alerted",
        burden_key="control_shifts_alerted",
        burden_is_share=True,
        names={
            **{f"sensitivity_at_{h:g}h": f"Sensitivity@L({h:g} h)" for h in PAPER_LEAD_HOURS},
            "afrr": "Alarm frequency reduction rate (AFRR)",
            "wtdr": "Work-up to detection ratio (WTDR)",
            "hours_since_admission": "Hours since admission alone",
        },
        notes={
            "hours_since_admission": "This knows nothing of the patient. An AUROC far from 0.5 "
            "means that the way the cohort was cut gives its outcomes away."
        },
    )
    lead_minutes = (60 * SHORTEST_LEAD_HOURS, 60 * HORIZON_HOURS)
    no_events = "none of its outcomes falls within a stay that is scored."

    def __init__(self, cohort: Cohort, policy: Policy) -> None:
        self.cases = cases = find_cases(cohort, policy)
        self.stays, self.outcome, self.stand_in = cases.stays, cases.outcome, cases.stand_in
        self._exclusions = cohort.exclusions
        alarms = cohort.alarms.filter(~pl.col("technical")).select("patient_id", "time")
        self._alarms = cases.within(alarms.filter(~suspended(alarms, cohort.exclusions)))
        judged = self.stays.filter("judged")
        self.events = judged.filter(_IS_CASE).select("stay", "patient_id", time="event")
        self.days = self.by_stay(
            judged.with_columns(days=hours_between("admitted", "end") / 24), "days"
        )

        shifts = (
            judged.filter(~_IS_CASE).with_columns(shift=pl.int_ranges(_SHIFTS)).explode("shift")
        )
        start = pl.col("admitted") + pl.duration(hours=SHIFT_HOURS * pl.col("shift"))
        last = pl.min_horizontal(start + pl.duration(hours=SHIFT_HOURS), "end")
        shifts = shifts.with_columns(time=start, last=last - pl.duration(microseconds=1))
        shifts = shifts.filter(~suspended(shifts, cohort.exclusions, until="last"))
        # A case has one period, its lead-up, which goes by the shift number -1.
        lead_ups = self.events.select("stay", shift=pl.lit(-1, pl.Int64))
        self._periods = pl.concat([lead_ups, shifts.select("stay", "shift")])

    def label(self, rows: pl.DataFrame) -> pl.DataFrame:
        lead = hours_between("time", "event") * 60
        return (
            self.cases.within(rows.filter(~suspended(rows, self._exclusions)))
            .with_columns(lead=lead, positive=(lead <= self.lead_minutes[1]).fill_null(False))
            .drop("admitted", "event", "end")
        )

    def ranking(self, scores: pl.DataFrame) -> Curve:
        shift = (
            (hours_between("admitted", "time") // SHIFT_HOURS).cast(pl.Int64).clip(0, _SHIFTS - 1)
        )
        highest = (
            self.cases.within(scores.select("patient_id", "time", "risk"))
            .filter(~_IS_CASE | _leads_by(SHORTEST_LEAD_HOURS))
            .group_by("stay", shift=pl.when(_IS_CASE).then(-1).otherwise(shift))
            .agg(pl.col("risk").cast(pl.Float64).max())
        )
        periods = self._periods.join(
            highest, on=["stay", "shift"], how="left", maintain_order="left"
        )
        return Curve.of_samples(
            periods["risk"].fill_null(LOWEST).to_numpy(),
            periods["shift"].to_numpy() < 0,
            periods["stay"].to_numpy(),
            len(self.stays),
        )

    def alerting(self, scores: pl.DataFrame) -> Curve:
        return self.ranking(scores)

    def baseline(self) -> pl.DataFrame:
        return self.baseline_at(self._alarms.select("patient_id", "time"))

    def baseline_at(self, moments: pl.DataFrame) -> pl.DataFrame:
        rows = self.cases.within(moments).sort("time", maintain_order=True)
        so_far = self._alarms.sort("time").select(
            "stay", "time", n=pl.cum_count("time").over("stay")
        )

        def alarms_until(time: pl.Expr) -> pl.Series:
            found = rows.select("stay", time).join_asof(
                so_far, on="time", by="stay", check_sortedness=False
            )
            return found["n"].fill_null(0).cast(pl.Float64)

        shift_ago = pl.col("time") - pl.duration(hours=SHIFT_HOURS)
        count = alarms_until(pl.col("time")) - alarms_until(shift_ago)
        return rows.select(moments.columns).with_columns(risk=count)

    def comparators(self) -> dict[str, pl.DataFrame]:
        hours = pl.int_ranges(hours_between("admitted", "end").cast(pl.Int64).clip(0) + 1)
        hourly = self.stays.filter("judged").with_columns(risk=hours).explode("risk")
        time = pl.col("admitted") + pl.duration(hours="risk")
        return {"hours_since_admission": hourly.select("patient_id", "risk", time=time)}

    def at_threshold(self, warnings: pl.DataFrame) -> dict[str, Measure]:
        """The paper's Sensitivity@L(T), AFRR and WTDR. Warnings at the same time count once."""
        times = self.cases.within(warnings.select("patient_id", "time").unique())
        false = times.filter(~_IS_CASE).sort("stay", "time")

        def warned(hours: float) -> np.ndarray:
            return self.by_stay(times.filter(_leads_by(hours)).unique("stay"))

        cases = self.by_stay(self.events)
        measures = {f"sensitivity_at_{h:g}h": ratio(warned(h), cases) for h in PAPER_LEAD_HOURS}
        measures["afrr"] = self._alarm_reduction(false)
        measures["wtdr"] = ratio(warned(0) + self._chance_of_work_up(false), warned(0))
        return measures

    def unmatched(self) -> pl.DataFrame:
        return self.cases.unmatched

    def _alarm_reduction(self, false: pl.DataFrame) -> Measure:
        """One less warnings over alarms, averaged over the controls' hours that had an alarm."""
        hour = hours_between("admitted", "time").floor().alias("hour")
        hours = (
            self._alarms.filter(~_IS_CASE)
            .group_by("stay", hour)
            .len("alarms")
            .join(false.group_by("stay", hour).len("warnings"), on=["stay", "hour"], how="left")
            .sort("stay", "hour")
            .with_columns(reduction=1 - pl.col("warnings").fill_null(0) / pl.col("alarms"))
        )
        return ratio(self.by_stay(hours, "reduction"), self.by_stay(hours))

    def _chance_of_work_up(self, false: pl.DataFrame) -> np.ndarray:
        """By control, the share of all 12-hour windows with a warning. The paper draws 100."""
        starts = hours_between("admitted", "end") - SHIFT_HOURS
        at = hours_between("admitted", "time")
        since = pl.max_horizontal(at - SHIFT_HOURS, at.shift().over("stay"), 0)
        newly_covered = (pl.min_horizontal(at, starts) - since).clip(0) / starts
        whole_stay = pl.col("stay").is_first_distinct().cast(pl.Float64)
        share = pl.when(starts > 0).then(newly_covered).otherwise(whole_stay)
        return self.by_stay(false.with_columns(share=share), "share")
