"""Read a cohort folder."""

import logging
from pathlib import Path

import msgspec
import polars as pl

from streams.cohort import SCHEMAS, Cohort, conformed
from streams.cohorts.layouts import LAYOUTS
from streams.cohorts.tables import known_zone, read_rows
from streams.cohorts.wfdb_records import read_records
from streams.cohorts.writing import MARKER_FILE, Marker
from streams.errors import InputError
from streams.terminal import printable

log = logging.getLogger(__name__)

_ENDINGS = ("csv", "csv.gz", "parquet", "tsv", "tsv.gz")
# In kPa even a flush is near 40, and in mmHg only the dying are under 25.
_HIGHEST_KPA, _FEWEST_TO_TELL = 25, 100


def read_cohort(path: Path | str, timezone: str | None = None) -> Cohort:
    """The cohort in a folder of tables or WFDB records. `timezone` is for times without a zone."""
    folder, timezone = Path(path), known_zone(timezone)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the folder that holds the tables.")
    simulated = _marker(folder).simulated
    entries = sorted(entry for entry in folder.iterdir() if entry.name[0] not in ".~")
    files = _table_files(entries)
    records = [entry for entry in entries if entry.suffix == ".hea"]
    if records and "map" in files:
        raise InputError(f"{folder} has both {files['map'].name} and WFDB records. Keep one.")
    if not files and not records:
        raise InputError(
            f"{folder} holds no cohort. It needs WFDB records, or any of the tables "
            f"{', '.join(SCHEMAS)}, each as .csv, .csv.gz or .parquet."
        )
    tables = {table: read_table(file, table, timezone) for table, file in files.items()}
    if records:
        tables["map"] = read_records(records, timezone)
    _check_ids_agree(folder, tables)
    if "map" in tables:
        _check_mmhg(folder, tables["map"]["map"])
    return Cohort.of(folder.resolve().name, simulated=simulated, **tables)


def read_table(path: Path | str, table: str, timezone: str | None = None) -> pl.DataFrame:
    """One file, of any name, as one of the tables of `SCHEMAS`."""
    return conformed(table, read_rows(Path(path), LAYOUTS[table], timezone))


def _table_files(entries: list[Path]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    unreadable: dict[str, Path] = {}
    for entry in entries:
        table, _, ending = entry.name.lower().partition(".")
        if table in SCHEMAS and ending in _ENDINGS:
            if table in files:
                raise InputError(f"{files[table]} and {entry.name} are both `{table}`. Keep one.")
            files[table] = entry
            continue
        if table in SCHEMAS:
            unreadable[table] = entry
        if entry.name.lower().endswith(_ENDINGS):
            log.warning("%s: not used, as no table has that name", printable(str(entry)))
    for table in sorted(unreadable.keys() - files.keys()):
        raise InputError(f"{unreadable[table]} cannot be read. Save it as {table}.csv.")
    return files


def _marker(folder: Path) -> Marker:
    file = folder / MARKER_FILE
    if not file.exists():
        return Marker()
    try:
        marker = msgspec.json.decode(file.read_bytes(), type=Marker)
    except msgspec.DecodeError as error:
        raise InputError(f"{file} is damaged ({error}). Copy it again.") from None
    if marker.format > Marker().format:
        raise InputError(f"{folder} was written by a newer icu-streams. Upgrade to read it.")
    return marker


def _check_mmhg(folder: Path, pressures: pl.Series) -> None:
    """Pressures in kPa would pass for artefacts and for endless hypotension."""
    positive = pressures.filter(pressures > 0)
    if len(positive) >= _FEWEST_TO_TELL and (positive < _HIGHEST_KPA).sum() > 0.99 * len(positive):
        raise InputError(
            f"{folder}: nearly every `map` is under {_HIGHEST_KPA}, which looks like kPa. "
            "Multiply the pressures by 7.5 to give mmHg."
        )


def _check_ids_agree(folder: Path, tables: dict[str, pl.DataFrame]) -> None:
    """A spreadsheet that drops one table's leading zeros would split each patient in two."""
    patient = pl.col("patient_id")
    spellings = pl.concat(
        rows.lazy().select(patient.unique(), table=pl.lit(table)).collect(engine="streaming")
        for table, rows in tables.items()
    )
    split = (
        spellings.group_by(patient.str.strip_chars_start("0").str.to_lowercase().alias("plain"))
        .agg(pl.col("table").sort_by(patient), spellings=patient.n_unique())
        .filter(pl.col("spellings") > 1)
        # A table that has both spellings shows them to be two patients.
        .filter(pl.col("table").list.n_unique() == pl.col("table").list.len())
        .sort("plain")
    )
    for first, *_, last in split["table"].head(1):
        raise InputError(
            f"{folder}: `{first}` and `{last}` write {split.height:,} of the same patient ids "
            "with different leading zeros or letter case. Export the ids again, as text."
        )
