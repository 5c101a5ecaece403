"""Write a cohort folder, whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import msgspec
import polars as pl

from streams.cohort import SCHEMAS, Cohort
from streams.errors import InputError

FileFormat = Literal["csv", "csv.gz", "parquet"]
MARKER_FILE = "cohort.json"


class Marker(msgspec.Struct):
    """What a folder's tables cannot say of themselves."""

    format: int = 1
    simulated: bool = False


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a folder to fill, which becomes `path` only if the block succeeds."""
    try:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{path} already exists and is not empty. Name a new folder.")
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
            draft = Path(scratch, "cohort")
            draft.mkdir()
            yield draft
            if target.exists():
                # The user's own folder stays, with its permissions and any shell that is in it.
                for file in draft.iterdir():
                    file.rename(target / file.name)
            else:
                draft.rename(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error}.") from error


def write_cohort(cohort: Cohort, path: Path, file_format: FileFormat = "parquet") -> None:
    """Write the tables that have rows to a new or empty folder."""
    with new_folder(path) as draft:
        for table in SCHEMAS:
            rows: pl.DataFrame = getattr(cohort, table)
            if not rows.height:
                continue
            file = draft / f"{table}.{file_format}"
            if file_format == "parquet":
                rows.write_parquet(file)
            else:
                rows.write_csv(
                    file,
                    datetime_format="%Y-%m-%dT%H:%M:%S%.fZ",
                    compression="gzip" if file_format == "csv.gz" else "uncompressed",
                )
        if cohort.simulated:
            (draft / MARKER_FILE).write_bytes(msgspec.json.encode(Marker(simulated=True)))
