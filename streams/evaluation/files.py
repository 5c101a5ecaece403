"""Write results whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from streams.errors import InputError


def prepare_folder(folder: Path) -> None:
    """Call it before long work, which a folder that cannot be written would waste."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None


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
