"""What each table of a cohort folder must hold."""

import polars as pl

from streams.cohort import SCHEMAS
from streams.cohorts.tables import Layout
from streams.events import LAB_FLAGS, LAB_STATUSES

_SOURCES = {
    **dict.fromkeys(("arterial", "art", "abp", "ibp", "invasive"), "arterial"),
    **dict.fromkeys(("cuff", "nbp", "nibp", "noninvasive", "non-invasive"), "cuff"),
}
_SEXES = {"f": "F", "female": "F", "m": "M", "male": "M"}
_LONGEST_STAY_YEARS = 10

_systolic, _diastolic, _sex = pl.col("systolic"), pl.col("diastolic"), pl.col("sex")
# The usual bedside estimate: a third of the way up the pulse.
_estimated_map = pl.when(_systolic > 0, _diastolic > 0).then(_systolic / 3 + _diastolic / 1.5)

LAYOUTS = {
    "map": Layout(
        SCHEMAS["map"],
        required=("patient_id", "time"),
        measures=(("map",), ("systolic", "diastolic")),
        choices={"source": _SOURCES},
        derived={"map": pl.coalesce("map", _estimated_map.round(1))},
        skipped={"they have no pressure": pl.col("map").is_null()},
    ),
    "alarms": Layout(SCHEMAS["alarms"], required=("patient_id", "time", "alarm")),
    "labs": Layout(
        SCHEMAS["labs"],
        required=("patient_id", "time", "test"),
        measures=(("value",),),
        choices={"flag": LAB_FLAGS, "status": LAB_STATUSES},
        skipped={
            "their result is not a number": pl.col("value").is_null()
            & pl.col("status").ne_missing("withdrawn")
        },
    ),
    "stays": Layout(
        SCHEMAS["stays"],
        required=("patient_id", "admitted"),
        derived={"sex": _sex.str.to_lowercase().replace_strict(_SEXES, default=_sex)},
        refused={
            "`discharged` is before `admitted`": pl.col("discharged") < pl.col("admitted"),
            # Its years of quiet would pass for correct silence.
            f"the stay lasts over {_LONGEST_STAY_YEARS} years, so a date is wrong": (
                pl.col("discharged") - pl.col("admitted")
                > pl.duration(days=365 * _LONGEST_STAY_YEARS)
            ),
        },
    ),
    "movements": Layout(
        SCHEMAS["movements"],
        required=("patient_id", "time", "action"),
        choices={"action": {action: action for action in ("transfer", "merge", "discharge")}},
        refused={
            "a merge needs another patient's id in `into`": (pl.col("action") == "merge")
            & (pl.col("into").fill_null(pl.col("patient_id")) == pl.col("patient_id"))
        },
    ),
    "exclusions": Layout(
        SCHEMAS["exclusions"],
        required=("patient_id", "from"),
        refused={"`to` is before `from`": pl.col("to") < pl.col("from")},
    ),
    "outcomes": Layout(SCHEMAS["outcomes"], required=("patient_id", "time", "outcome")),
    "forecasts": Layout(
        SCHEMAS["forecasts"],
        required=("patient_id", "time", "group", "label"),
        choices={"label": {"h": "H", "c": "C"}},
        derived={"group": pl.col("group").str.to_uppercase()},
    ),
}
