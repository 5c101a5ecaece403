"""Read a cohort folder."""

from pathlib import Path

import polars as pl

from streams.cohort import SCHEMAS, TIME, Cohort, conformed
from streams.cohorts.writing import MARKER_FILE


def read_table(path: Path, table: str, timezone: str | None = None) -> pl.DataFrame:
    if path.suffix == ".parquet":
        return conformed(table, pl.read_parquet(path))
    rows = pl.read_csv(path, infer_schema=False)
    times = [c for c in rows.columns if SCHEMAS[table].get(c) == TIME]
    rows = rows.with_columns(pl.col(times).str.to_datetime(time_zone="UTC"))
    if "technical" in rows.columns:
        rows = rows.with_columns(pl.col("technical") == "true")
    return conformed(table, rows)


def read_cohort(path: Path, timezone: str | None = None) -> Cohort:
    path = Path(path)
    tables = {t: read_table(f, t, timezone) for t in SCHEMAS for f in path.glob(f"{t}.*")}
    return Cohort.of(path.name, simulated=(path / MARKER_FILE).exists(), **tables)
