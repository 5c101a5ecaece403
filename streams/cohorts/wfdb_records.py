"""Mean arterial pressure from WFDB numerics records, PhysioNet's format."""

import logging
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from streams.cohort import conformed
from streams.cohorts.cells.text import BadCellError
from streams.cohorts.cells.times import in_range, in_utc
from streams.errors import InputError
from streams.terminal import printable

log = logging.getLogger(__name__)

FASTEST_HZ = 2
# The first that a record has is its line. `NBP` is its cuff.
_LINES = ("abp", "art")
_COLUMNS = {"map": "mean", "systolic": "sys", "diastolic": "dias"}


def read_records(headers: Sequence[Path], timezone: str | None) -> pl.DataFrame:
    """The `map` table of these records, each being the patient of that name."""
    try:
        import wfdb
    except ImportError:
        raise InputError(
            f"{headers[0]} is a WFDB record. To read it: pip install 'icu-streams[wfdb]'"
        ) from None

    read_record = partial(wfdb.read_record, layout="uniform")
    described = {path: _opened(wfdb.rdheader, path) for path in headers}
    segments = {name for header in described.values() for name in getattr(header, "seg_name", ())}
    tables = []
    for path, header in described.items():
        if path.stem in segments:
            continue
        numerics = 0 < header.fs <= FASTEST_HZ
        parts = _readings(path, _opened(read_record, path), timezone) if numerics else []
        if not parts:
            shown = printable(str(path))
            log.warning("%s: left out, as it is not a numerics record with a mean pressure", shown)
        tables += parts
    if not tables:
        raise InputError(
            f"No WFDB record in {headers[0].parent} has `ABP Mean`, `ART Mean` or `NBP Mean`. "
            "Use numerics records, whose names usually end in n."
        )
    return pl.concat(tables, rechunk=True)


def _opened(reader: Any, path: Path) -> Any:
    try:
        return reader(str(path.resolve().with_suffix("")))
    except Exception as error:  # wfdb raises many kinds, and plain Exception too
        raise InputError(
            f"{path} cannot be read as a WFDB record ({error}). Copy it and its signal files again."
        ) from None


def _readings(path: Path, record: Any, timezone: str | None) -> list[pl.DataFrame]:
    signals, values = record.metadata.signals or (), record.signals.values
    places = {re.sub(r"[\W_]", "", (s.name or "").lower()): i for i, s in enumerate(signals)}
    line = next((name for name in _LINES if f"{name}mean" in places), "abp")
    parts = []
    for source, prefix in (("arterial", line), ("cuff", "nbp")):
        found = {c: places[prefix + end] for c, end in _COLUMNS.items() if prefix + end in places}
        if "map" not in found:
            continue
        if (signals[found["map"]].units or "").lower().replace(" ", "") != "mmhg":
            raise InputError(f"{path}: the mean pressure must be in mmHg.")
        rows = pl.DataFrame({column: values[:, i].round(2) for column, i in found.items()})
        rows = rows.fill_nan(None).with_columns(time=_times(path, record.metadata, timezone))
        rows = rows.drop_nulls("map")
        if source == "cuff":
            # A monitor repeats the last cuff reading until it takes the next.
            taken = pl.struct(list(found))
            rows = rows.filter(taken.ne_missing(taken.shift()))
        rows = rows.with_columns(patient_id=pl.lit(path.stem), source=pl.lit(source))
        parts.append(conformed("map", rows))
    return parts


def _times(path: Path, metadata: Any, timezone: str | None) -> pl.Series:
    if metadata.base_datetime is None:
        raise InputError(f"{path}, line 1: the record has no start time and date. Add them.")
    try:
        start = in_range(in_utc(pl.Series([metadata.base_datetime]), timezone))
    except BadCellError as error:
        raise InputError(f"{path}, line 1: the record's start {error.cause}.") from None
    # Headers round the rate: once a minute is 0.0166666666667 Hz.
    step = round(1000 / metadata.fs)
    return start + pl.Series(np.arange(metadata.n_frames) * step).cast(pl.Duration("ms"))
