"""Measure alerts as a ward would get them, after the life cycle has thinned the scores."""

from math import nan

import numpy as np
import polars as pl

from streams.learning.curves import Measure, ratio
from streams.learning.judge import Judge
from streams.learning.stays import locate

_RAISED = pl.col("state") == "raised"


def published_measures(judge: Judge, alerts: pl.DataFrame) -> dict[str, Measure]:
    """`alerts` has `patient_id`, `time` and `state`, each patient's in order."""
    raised, events = alerts.filter(_RAISED), judge.by_stay(judge.events)
    labelled, caught = judge.label(raised), warned_events(judge, alerts).drop_nulls("lead")
    return {
        "published_caught": ratio(judge.by_stay(caught), events),
        "published_standing": ratio(judge.by_stay(_under_alert(judge, alerts)), events),
        "published_precision": ratio(judge.by_stay(labelled, "positive"), judge.by_stay(labelled)),
        "published_alerts_per_day": rate(judge, raised),
        "published_median_lead_minutes": _median_lead(caught),
    }


def rate(judge: Judge, alerts: pl.DataFrame) -> Measure:
    """Alerts a patient-day."""
    return ratio(judge.by_stay(judge.watched(alerts)), judge.days)


def warned_events(judge: Judge, alerts: pl.DataFrame) -> pl.DataFrame:
    """Each event, with the `lead` in minutes of the earliest alert that caught it, or null."""
    shortest, longest = judge.lead_minutes
    raised = judge.label(alerts.filter(_RAISED)).select("stay", raised="time").sort("raised")
    lead = ((pl.col("time") - pl.col("raised")).dt.total_microseconds() / 6e7).ceil()
    return (
        judge.events.select("stay", "patient_id", "time")
        .with_columns(opens=pl.col("time") - pl.duration(minutes=longest))
        .sort("opens")
        .join_asof(
            raised,
            left_on="opens",
            right_on="raised",
            by="stay",
            strategy="forward",
            check_sortedness=False,
        )
        .select("stay", "patient_id", "time", lead=pl.when(lead >= shortest).then(lead))
        .sort("stay", "time")
    )


def false_alerts(judge: Judge, alerts: pl.DataFrame) -> pl.DataFrame:
    return judge.label(alerts.filter(_RAISED)).filter(~pl.col("positive"))


def _under_alert(judge: Judge, alerts: pl.DataFrame) -> pl.DataFrame:
    """The events with an alert standing at the last moment that a warning would count."""
    last_chance = pl.col("time") - pl.duration(minutes=judge.lead_minutes[0])
    states = locate(alerts.select("patient_id", "time", "state"), judge.stays)
    return (
        judge.events.select("stay", last_chance)
        .sort("time")
        .join_asof(
            states.sort("time", maintain_order=True), on="time", by="stay", check_sortedness=False
        )
        .filter(pl.col("state").is_in(["raised", "ongoing"]))
    )


def _median_lead(caught: pl.DataFrame) -> Measure:
    stay, lead = caught["stay"].to_numpy(), caught["lead"].to_numpy()

    def median(weights: np.ndarray) -> float:
        drawn = np.repeat(lead, weights[stay].astype(int))
        return float(np.median(drawn)) if len(drawn) else nan

    return median
