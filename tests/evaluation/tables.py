"""Short ways to write small cohorts and scores. Times are minutes from `START`."""

import numpy as np
import polars as pl

from streams.cohort import TIME, Cohort
from tests.engine.fakes import at

HOUR = 60
_TIMES = ("time", "admitted", "discharged", "from", "to")


def table(columns, *rows):
    names = columns.split()
    frame = {name: [row[place] for row in rows] for place, name in enumerate(names)}
    for name in set(names) & set(_TIMES):
        moments = [None if minute is None else at(minute) for minute in frame[name]]
        frame[name] = pl.Series(moments, dtype=TIME)
    return pl.DataFrame(frame, strict=False)


def scores(*rows):
    made = table("patient_id time risk", *rows)
    return made.cast({"patient_id": pl.String, "risk": pl.Float64})


def pressures(**traces):
    """One reading a minute from minute 0, for each patient. None is a minute with no reading."""
    rows = [
        (patient, minute, float(value))
        for patient, values in traces.items()
        for minute, value in enumerate(values)
        if value is not None
    ]
    return table("patient_id time map", *rows)


def cohort(**tables):
    return Cohort.of("ward", **tables)


def minutes_of(times):
    return [(time - at(0)).total_seconds() / 60 for time in times]


def values(measures, judge):
    return {name: measure(np.ones(len(judge.stays))) for name, measure in measures.items()}
