"""A cohort's stays, numbered, and which of them a row belongs to."""

import polars as pl

from streams.cohort import Cohort
from streams.engine.policy import Policy


def number_stays(cohort: Cohort, policy: Policy) -> pl.DataFrame:
    """The `stays` table in order, with `stay` (the row number), `scored` and `open_ended`.

    A patient with no row there has one stay, from their first event. A stay ends at the next
    admission at the latest. With no discharge it is `open_ended`, and ends at its last event.
    """
    times = [
        table.select("patient_id", "time") for table in (cohort.map, cohort.alarms, cohort.labs)
    ]
    spans = (
        pl.concat(times)
        .group_by("patient_id")
        .agg(admitted=pl.col("time").min(), last_event=pl.col("time").max())
    )
    unlisted = spans.join(cohort.stays, on="patient_id", how="anti").drop("last_event")
    readmitted = pl.col("admitted").shift(-1).over("patient_id")
    stays = (
        pl.concat([cohort.stays, unlisted], how="diagonal")
        .unique(["patient_id", "admitted"], keep="first", maintain_order=True)
        .drop("person_id")
        .join(cohort.people(), on="patient_id")
        .sort("patient_id", "admitted")
        .with_row_index("stay")
        .with_columns(pl.col("stay").cast(pl.Int64), open_ended=pl.col("discharged").is_null())
    )
    unfinished = stays.filter("open_ended")["patient_id"].implode()
    last_events = (
        locate(pl.concat(times).filter(pl.col("patient_id").is_in(unfinished)), stays)
        .group_by("stay")
        .agg(last_event=pl.col("time").max())
    )
    ended = pl.coalesce("discharged", pl.max_horizontal("last_event", "admitted"))
    scored = [policy.covers(age, unit) for age, unit in stays.select("age", "unit").iter_rows()]
    return (
        stays.join(last_events, on="stay", how="left", maintain_order="left")
        .with_columns(
            discharged=pl.min_horizontal(ended, readmitted),
            scored=pl.Series(scored, dtype=pl.Boolean),
        )
        .drop("last_event")
    )


def locate(rows: pl.DataFrame, stays: pl.DataFrame) -> pl.DataFrame:
    """Add `stay`: the patient's latest to begin by the row's `time`, or else their first.

    The order of rows is kept. Those of patients with no stay are dropped.
    """
    starts = stays.select("patient_id", "admitted", "stay")
    first = starts.group_by("patient_id").agg(pl.col("stay").min())
    located = rows.join(first, on="patient_id", maintain_order="left")
    if len(first) == len(stays):
        return located
    return (
        located.with_row_index("_row")
        .sort("time")
        .join_asof(
            starts.sort("admitted").rename({"admitted": "_since", "stay": "_latest"}),
            left_on="time",
            right_on="_since",
            by="patient_id",
            check_sortedness=False,
        )
        .sort("_row")
        .with_columns(stay=pl.coalesce("_latest", "stay"))
        .drop("_row", "_since", "_latest")
    )


def suspended(rows: pl.DataFrame, exclusions: pl.DataFrame, until: str = "time") -> pl.Series:
    """Whether one exclusion covers each row, from its `time` to its `until`."""
    covering = (
        rows.select("patient_id", "time", _until=until)
        .with_row_index("_row")
        .join(exclusions, on="patient_id")
        .filter(pl.col("from") <= pl.col("time"), (pl.col("_until") < pl.col("to")).fill_null(True))
    )
    return pl.int_range(len(rows), dtype=pl.UInt32, eager=True).is_in(covering["_row"].implode())
