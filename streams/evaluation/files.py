"""Write results whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from streams.errors import InputError


def prepare_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    folder.mkdir(parents=True, exist_ok=True)


@contextmanager
def results_folder(folder: Path) -> Iterator[Path]:
    """Yield a draft folder, whose files move into `folder` only if the block succeeds.

    They replace an earlier run's files of the same names. Nothing else there is touched.
    """
    prepare_folder(folder)
    with TemporaryDirectory(prefix=".partial-", dir=folder) as draft:
        yield Path(draft)
        for file in Path(draft).iterdir():
            file.replace(folder / file.name)
