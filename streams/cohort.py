"""A cohort in memory: typed tables, and the events that they stand for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from streams.events import RANKS, Alarm, Event, Lab, Pressure, Stay

TIME = pl.Datetime("us", "UTC")
_TEXT, _NUMBER = pl.String(), pl.Float64()

# Every table has all of its columns; what a source left out is null.
SCHEMAS: dict[str, dict[str, pl.DataType]] = {
    "map": {
        "patient_id": _TEXT,
        "time": TIME,
        "map": _NUMBER,
        "systolic": _NUMBER,
        "diastolic": _NUMBER,
        "source": _TEXT,
    },
    "alarms": {
        "patient_id": _TEXT,
        "time": TIME,
        "alarm": _TEXT,
        "value": _NUMBER,
        "priority": _TEXT,
        "technical": pl.Boolean(),
    },
    "labs": {
        "patient_id": _TEXT,
        "time": TIME,
        "test": _TEXT,
        "value": _NUMBER,
        "unit": _TEXT,
        "flag": _TEXT,
        "collected": TIME,
        "status": _TEXT,
    },
    "stays": {
        "patient_id": _TEXT,
        "admitted": TIME,
        "discharged": TIME,
        "person_id": _TEXT,
        "age": _NUMBER,
        "sex": _TEXT,
        "unit": _TEXT,
        "bed": _TEXT,
        "encounter": _TEXT,
    },
    # What a row of `stays` cannot hold: transfers, merges and a discharge with no admission.
    "movements": {
        "patient_id": _TEXT,
        "time": TIME,
        "action": _TEXT,
        "unit": _TEXT,
        "bed": _TEXT,
        "encounter": _TEXT,
        "age": _NUMBER,
        "into": _TEXT,
        "sex": _TEXT,
    },
    "exclusions": {"patient_id": _TEXT, "from": TIME, "to": TIME},
    "outcomes": {"patient_id": _TEXT, "time": TIME, "outcome": _TEXT},
    "forecasts": {"patient_id": _TEXT, "time": TIME, "group": _TEXT, "label": _TEXT},
}
_DEFAULTS = {"source": "arterial", "technical": False}

# What `events.event_order` sorts on after the time: rank, name and value.
_SORT_KEYS = {
    Pressure: (pl.lit(RANKS["map"]), pl.col("source"), pl.col("map")),
    Alarm: (pl.lit(RANKS["alarm"]), pl.col("alarm"), pl.col("value").fill_null(0)),
    Lab: (pl.lit(RANKS["lab"]), pl.col("test"), pl.col("value").fill_null(0)),
    Stay: (pl.col("action").replace_strict(RANKS, return_dtype=pl.Int32), pl.lit(""), pl.lit(0.0)),
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_WINDOW_ROWS = 20_000


def conformed(table: str, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows with exactly the table's columns. One that was absent takes no memory."""
    if not rows.height:
        return pl.DataFrame(schema=SCHEMAS[table])
    columns = []
    for column, dtype in SCHEMAS[table].items():
        default = pl.lit(_DEFAULTS.get(column), dtype)
        values = pl.col(column).cast(dtype) if column in rows.columns else default
        columns.append((values.fill_null(default) if column in _DEFAULTS else values).alias(column))
    return rows.with_columns(columns).select(list(SCHEMAS[table]))


@dataclass(frozen=True)
class Cohort:
    """The tables of `SCHEMAS`. A missing one is empty; `source` and `technical` are never null."""

    name: str
    map: pl.DataFrame
    alarms: pl.DataFrame
    labs: pl.DataFrame
    stays: pl.DataFrame
    movements: pl.DataFrame
    exclusions: pl.DataFrame
    outcomes: pl.DataFrame
    forecasts: pl.DataFrame
    simulated: bool = False

    @classmethod
    def of(cls, name: str, *, simulated: bool = False, **tables: pl.DataFrame) -> "Cohort":
        """Build a cohort from any of its tables, each with at least its required columns."""
        whole = {table: conformed(table, tables.get(table, pl.DataFrame())) for table in SCHEMAS}
        return cls(name=name, simulated=simulated, **whole)

    def people(self) -> pl.DataFrame:
        """Each `patient_id` with its `person_id`, which is the patient id where none is given.

        Ids that were merged are one person, and so never on both sides of a split.
        """
        tables: list[pl.DataFrame] = [getattr(self, table) for table in SCHEMAS]
        ids = pl.concat(rows.select("patient_id").unique() for rows in tables).unique()
        persons = self.stays.group_by("patient_id").agg(pl.col("person_id").min())
        people = (
            ids.join(persons, on="patient_id", how="left")
            .with_columns(pl.col("person_id").fill_null(pl.col("patient_id")))
            .sort("patient_id")
        )
        return _merged(people, self.movements.filter(action="merge"))

    def only(self, patient_ids: Iterable[str]) -> "Cohort":
        """The same cohort, cut down to these patients."""
        wanted = pl.col("patient_id").is_in(list(patient_ids))
        return replace(self, **{table: getattr(self, table).filter(wanted) for table in SCHEMAS})

    def between(self, start: datetime | None = None, end: datetime | None = None) -> "Cohort":
        """What was known from `start` until just before `end`.

        A stay or exclusion under way at `start` begins there, with what was known of it by then.
        One still under way at `end` has no end.
        """
        tables = {table: getattr(self, table) for table in SCHEMAS}
        spans = {"stays": ("admitted", "discharged"), "exclusions": ("from", "to")}
        if end is not None:
            cut = pl.lit(end.astimezone(UTC), TIME)
            for table, rows in tables.items():
                first, *last = map(pl.col, spans.get(table, ("time",)))
                ends = [pl.when(column < cut).then(column) for column in last]
                tables[table] = rows.filter(first < cut).with_columns(ends)
        if start is not None:
            cut = pl.lit(start.astimezone(UTC), TIME)
            tables["stays"] = _ended_by_readmission(tables["stays"], cut)
            tables["movements"] = _with_standing_transfers(
                tables["movements"], tables["stays"], cut
            )
            for table, rows in tables.items():
                first, *last = map(pl.col, spans.get(table, ("time",)))
                reaches = (last[0] if last else first) >= cut
                tables[table] = rows.filter(reaches.fill_null(True)).with_columns(
                    pl.max_horizontal(first, cut)
                )
        return replace(self, **tables)

    def without_stays_over_by(self, start: datetime) -> "Cohort":
        """After `between`, drop the stays carried to `start` with no discharge and no events.

        Each ended at its last event, before the range, and would pass for a quiet control.
        """
        tables = (self.map, self.alarms, self.labs)
        times = pl.concat(rows.select("patient_id", "time") for rows in tables)
        first_events = times.group_by("patient_id").agg(pl.col("time").min())
        carried = pl.col("admitted") <= start.astimezone(UTC)
        readmitted = pl.when(~carried).then("admitted").min().over("patient_id")
        unheard = pl.col("time").is_null() | (pl.col("time") >= readmitted)
        stays = self.stays.join(first_events, "patient_id", "left", maintain_order="left")
        over = carried & pl.col("discharged").is_null() & unheard
        return replace(self, stays=stays.remove(over).drop("time"))

    def events(self, batch_size: int = 20_000) -> Iterator[list[Event]]:
        """Every event, in batches, in the order of `event_order` and then of patient id."""
        tables = {Pressure: self.map, Alarm: self.alarms, Lab: self.labs, Stay: self._stay_events()}
        waiting: list[Event] = []
        for window in _windows({kind: rows for kind, rows in tables.items() if rows.height}):
            waiting += _in_order(window)
            whole = len(waiting) - len(waiting) % batch_size
            for start in range(0, whole, batch_size):
                yield waiting[start : start + batch_size]
            del waiting[:whole]
        if waiting:
            yield waiting

    def event_count(self) -> int:
        """How many events `events` gives."""
        return self.map.height + self.alarms.height + self.labs.height + self._stay_events().height

    def _stay_events(self) -> pl.DataFrame:
        stays, spans = self.stays, _joined(self.exclusions)
        # The next admission ends a stay by itself, and a discharge from then on would end that one.
        readmitted = pl.col("admitted").shift(-1).over("patient_id") <= pl.col("discharged")
        # An admission starts clean, so an exclusion that spans one is stated again.
        spanned = stays.join(spans, on="patient_id").filter(
            pl.col("from") < pl.col("admitted"), (pl.col("admitted") < pl.col("to")).fill_null(True)
        )
        ended = stays.sort("admitted", "discharged").filter(~readmitted.fill_null(False))
        parts = [stays.with_columns(time="admitted", action=pl.lit("admit")), self.movements]
        for rows, time, action in (
            (ended, "discharged", "discharge"),
            (spans, "from", "suspend"),
            (spanned, "admitted", "suspend"),
            (spans, "to", "resume"),
        ):
            parts.append(rows.select("patient_id", time=time, action=pl.lit(action)))
        moves = conformed("movements", pl.concat(parts, how="diagonal").drop_nulls("time"))
        # As from a live feed, each of a patient's movements has their sex.
        return moves.with_columns(pl.col("sex").fill_null(pl.col("sex").max().over("patient_id")))


def _merged(people: pl.DataFrame, merges: pl.DataFrame) -> pl.DataFrame:
    """The people, each under the `person_id` that goes on after their merges."""
    person_of: dict[str, str] = dict(people.iter_rows())
    became: dict[str, str] = {}

    def last(person: str) -> str:
        while person in became:
            person = became[person]
        return person

    for ids in merges.sort("time", "patient_id", "into").select("patient_id", "into").iter_rows():
        old, new = (last(person_of.get(patient, patient)) for patient in ids)
        if old != new:
            became[old] = new
    return people.with_columns(pl.col("person_id").replace({old: last(old) for old in became}))


def _joined(exclusions: pl.DataFrame) -> pl.DataFrame:
    """Each patient's exclusions, with those that overlap or touch made one."""
    never = pl.lit(datetime.max.replace(tzinfo=UTC), TIME)
    reached = pl.col("to").cum_max().shift().over("patient_id")
    return (
        exclusions.with_columns(pl.col("to").fill_null(never))
        .filter(pl.col("from") < pl.col("to"))
        .sort("patient_id", "from")
        .group_by("patient_id", span=(pl.col("from") > reached).fill_null(True).cum_sum())
        .agg(pl.col("from").min(), pl.col("to").max())
        .select("patient_id", "from", pl.when(pl.col("to") < never).then("to"))
    )


def _ended_by_readmission(stays: pl.DataFrame, cut: pl.Expr) -> pl.DataFrame:
    """The stays, less those that another had replaced by the time of the cut."""
    admitted = pl.col("admitted")
    current = pl.when(admitted <= cut).then(admitted).max().over("patient_id")
    return stays.filter((admitted >= current).fill_null(True))


def _with_standing_transfers(
    movements: pl.DataFrame, stays: pl.DataFrame, cut: pl.Expr
) -> pl.DataFrame:
    """The movements, with the transfers of stays under way at the cut moved up to it."""
    under_way = stays.filter(
        pl.col("admitted") < cut, (pl.col("discharged") >= cut).fill_null(True)
    ).select("patient_id", "admitted")
    standing = (pl.col("action") == "transfer") & pl.col("time").is_between("admitted", cut)
    return (
        movements.join(under_way.unique("patient_id"), "patient_id", "left", maintain_order="left")
        .sort("time", maintain_order=True)
        .with_columns(time=pl.when(standing).then(cut).otherwise("time"))
        .drop("admitted")
    )


def _windows(tables: dict[Any, pl.DataFrame]) -> Iterator[dict[Any, pl.DataFrame]]:
    """The tables' rows for one stretch of time after another. Only an index is sorted whole."""
    if not tables:
        return
    orders, times = {}, {}
    for kind, rows in tables.items():
        times[kind] = rows["time"].to_physical().to_numpy()
        orders[kind] = np.argsort(times[kind], kind="stable")
    cuts = np.unique(np.concatenate([times[k][orders[k][::_WINDOW_ROWS]] for k in tables]))
    bounds = [
        pairwise([*np.searchsorted(times[k], cuts, sorter=orders[k]).tolist(), len(orders[k])])
        for k in tables
    ]
    times.clear()  # a copy of every row's time, which the caller would hold to the end
    for slices in zip(*bounds, strict=True):
        yield {
            kind: tables[kind][orders[kind][first:last]]
            for kind, (first, last) in zip(tables, slices, strict=True)
            if last > first
        }


def _in_order(window: dict[Any, pl.DataFrame]) -> list[Event]:
    events: list[Event] = []
    keys = []
    for kind, rows in window.items():
        events += map(kind, *map(_objects, rows.get_columns()))
        rank, name, value = _SORT_KEYS[kind]
        keys.append(rows.select("time", rank=rank, name=name, value=value, id="patient_id"))
    order = pl.concat(keys).select(pl.arg_sort_by(keys[0].columns, maintain_order=True)).to_series()
    return list(map(events.__getitem__, order.to_list()))


def _objects(column: pl.Series) -> list[Any]:
    """A column as Python values. Times are slow to make, so each is made once."""
    if column.null_count() == len(column):
        return [None] * len(column)
    if column.dtype != TIME or column.has_nulls():
        return column.to_list()
    distinct, places = np.unique(column.to_physical().to_numpy(), return_inverse=True)
    times = list(map(_EPOCH.__add__, distinct.astype("timedelta64[us]").tolist()))
    return list(map(times.__getitem__, places.tolist()))
