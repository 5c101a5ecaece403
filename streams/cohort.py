"""A cohort in memory: typed tables, and the events that they stand for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import polars as pl

from streams.events import Alarm, Event, Lab, Pressure, Stay, event_order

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
    },
    "exclusions": {"patient_id": _TEXT, "from": TIME, "to": TIME},
    "outcomes": {"patient_id": _TEXT, "time": TIME, "outcome": _TEXT},
    "forecasts": {"patient_id": _TEXT, "time": TIME, "group": _TEXT, "label": _TEXT},
}


@dataclass(frozen=True)
class Cohort:
    """The tables of `SCHEMAS`. A missing one is empty; `source` and `technical` are never null."""

    name: str
    map: pl.DataFrame
    alarms: pl.DataFrame
    labs: pl.DataFrame
    stays: pl.DataFrame
    exclusions: pl.DataFrame
    outcomes: pl.DataFrame
    forecasts: pl.DataFrame
    simulated: bool = False

    @classmethod
    def of(cls, name: str, *, simulated: bool = False, **tables: pl.DataFrame) -> "Cohort":
        """Build a cohort from any of its tables, each with at least its required columns."""
        whole = {
            table: pl.concat(
                [pl.DataFrame(schema=schema), tables.get(table, pl.DataFrame())],
                how="diagonal_relaxed",
            ).select(pl.col(column).cast(dtype) for column, dtype in schema.items())
            for table, schema in SCHEMAS.items()
        }
        whole["map"] = whole["map"].with_columns(pl.col("source").fill_null("arterial"))
        whole["alarms"] = whole["alarms"].with_columns(pl.col("technical").fill_null(False))
        return cls(name=name, simulated=simulated, **whole)

    def people(self) -> pl.DataFrame:
        """Each `patient_id` with its `person_id`, which is the patient id where none is given."""
        ids = pl.concat(getattr(self, t).select("patient_id").unique() for t in SCHEMAS).unique()
        persons = self.stays.group_by("patient_id").agg(pl.col("person_id").min())
        return (
            ids.join(persons, on="patient_id", how="left")
            .with_columns(pl.col("person_id").fill_null(pl.col("patient_id")))
            .sort("patient_id")
        )

    def only(self, patient_ids: Iterable[str]) -> "Cohort":
        """The same cohort, cut down to these patients."""
        wanted = pl.col("patient_id").is_in(list(patient_ids))
        return replace(self, **{table: getattr(self, table).filter(wanted) for table in SCHEMAS})

    def events(self, batch_size: int = 20_000) -> Iterator[list[Event]]:
        """Every event, in batches, in the order of `event_order`."""
        events: list[Event] = [Pressure(*row) for row in self.map.iter_rows()]
        events += [Alarm(*row) for row in self.alarms.iter_rows()]
        events += [Lab(*row) for row in self.labs.iter_rows()]
        for patient, admitted, discharged, _, age, _, unit in self.stays.iter_rows():
            events.append(Stay(patient, admitted, "admit", unit=unit, age=age))
            if discharged:
                events.append(Stay(patient, discharged, "discharge"))
        for patient, start, end in self.exclusions.iter_rows():
            events.append(Stay(patient, start, "suspend"))
            if end:
                events.append(Stay(patient, end, "resume"))
        events.sort(key=event_order)
        for start in range(0, len(events), batch_size):
            yield events[start : start + batch_size]
