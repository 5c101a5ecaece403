"""A table's file, a block of untyped rows at a time."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import polars as pl

from streams.errors import InputError

LINE = "#line"
MOST_TITLE_LINES = 100
LONGEST_ROW = 100_000
_SEPARATORS = ",;\t|"
_BLOCK_CHARACTERS = 4_000_000
_BLOCK_ROWS = 100_000
_SURPLUS = "#surplus"


@dataclass(frozen=True)
class Block:
    """The wanted columns under their standard names, with each row's number in `LINE`."""

    rows: pl.DataFrame
    separator: str
    unused: list[str]


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def blocks(path: Path, columns: Sequence[str], required: Sequence[str]) -> Iterator[Block]:
    """Read the file, which must have the `required` among its `columns`."""
    try:
        if is_parquet(path):
            yield from _parquet_blocks(path, columns, required)
            return
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield from _text_blocks(path, file, columns, required)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{path} is cut short, damaged or not gzip. Copy it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def _parquet_blocks(path: Path, columns: Sequence[str], required: Sequence[str]) -> Iterator[Block]:
    parts = sorted(path.rglob("[!._]*.parquet")) if path.is_dir() else [path]
    try:
        scan = pl.scan_parquet(parts, glob=False)
        header = scan.collect_schema().names()
        found = _match(header, columns)
        _check_header(path, found, required)
        wanted = scan.select(**{name: pl.nth(place) for place, name in found})
        for rows in wanted.with_row_index(LINE, 1).collect_batches(chunk_size=_BLOCK_ROWS):
            yield Block(rows, ",", _unused(header, found))
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path} is not a whole Parquet file ({cause}). Copy it again.") from None


def _text_blocks(
    path: Path, file: TextIO, columns: Sequence[str], required: Sequence[str]
) -> Iterator[Block]:
    line, separator, header = _find_header(path, file, columns, required)
    found = _match(header, columns)
    names = [*(dict(found).get(place, f"#{place}") for place in range(len(header))), _SURPLUS]
    while text := file.read(_BLOCK_CHARACTERS):
        text += _rest_of_row(path, file, text, line, separator)
        try:
            rows = pl.read_csv(
                f"{separator.join(names)}\n{text}".encode(),
                separator=separator,
                infer_schema=False,
                truncate_ragged_lines=True,
            )
        except pl.exceptions.PolarsError:
            raise _misquoted(path, text, line, separator) from None
        number = pl.int_range(pl.len(), dtype=pl.Int64) + line + 1
        if '"' in text and text.count("\n") > rows.height:
            breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
            number += breaks.cum_sum() - breaks
        rows = rows.with_columns(number.alias(LINE))
        for surplus in rows.filter(pl.col(_SURPLUS).str.strip_chars() != "")[LINE].head(1):
            raise InputError(
                f"{path}, line {surplus}: the row has more cells than the header. "
                f"Put a value that holds {separator!r} in double quotes."
            )
        # Exports that were joined end to end repeat the header.
        place, name = found[0]
        repeated = pl.col(name).str.strip_chars("\ufeff ") == header[place].strip()
        rows = rows.filter(~repeated.fill_null(False)).select(LINE, *dict(found).values())
        yield Block(rows, separator, _unused(header, found))
        line += text.count("\n")


def _rest_of_row(path: Path, file: TextIO, text: str, line: int, separator: str) -> str:
    """Read on to the end of the row, which a line break inside quotes is not."""
    rest, quotes = "", text.count('"')
    while len(rest) < LONGEST_ROW:
        more = file.readline(LONGEST_ROW)
        rest, quotes = rest + more, quotes + more.count('"')
        if not quotes % 2 and len(more) < LONGEST_ROW:
            return rest
        if not more:
            break
    if quotes % 2:
        raise _misquoted(path, text + rest, line, separator)
    line += text.count("\n") + 1
    raise InputError(f"{path}, line {line}: the row is longer than {LONGEST_ROW:,} characters.")


def _misquoted(path: Path, text: str, line: int, separator: str) -> InputError:
    ends = re.escape(separator) + "\n"
    sound = re.match(f'(?:(?:"(?:[^"]|"")*+"|[^"{ends}]*+)[{ends}])*+', text)
    line += text.count("\n", 0, sound.end() if sound else 0) + 1
    return InputError(
        f"{path}, line {line}: a double quote is unpaired or out of place. "
        'Put the whole cell in quotes, and write a quote inside it as "".'
    )


def _find_header(
    path: Path, file: TextIO, columns: Sequence[str], required: Sequence[str]
) -> tuple[int, str, list[str]]:
    """The number, separator and cells of the first line that names the required columns."""
    best: list[tuple[int, str]] = []
    for line in range(1, MOST_TITLE_LINES + 2):
        text = file.readline(LONGEST_ROW)
        for separator in _SEPARATORS:
            header = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            found = _match(header, columns)
            if set(required) <= {name for _, name in found}:
                _check_header(path, found, required)
                return line, separator, header
            best = max(best, found, key=len)
    raise _lacking(path, best, required)


def _match(header: Sequence[str], columns: Sequence[str]) -> list[tuple[int, str]]:
    """The place and standard name of each known column, however it is spaced or capitalised."""
    known = {column.replace("_", ""): column for column in columns}
    keys = (re.sub(r"[(\[](mm ?hg|years)[)\]]|[\W_]", "", cell.casefold()) for cell in header)
    return [(place, known[key]) for place, key in enumerate(keys) if key in known]


def _check_header(path: Path, found: list[tuple[int, str]], required: Sequence[str]) -> None:
    names = [name for _, name in found]
    if not set(required) <= set(names):
        raise _lacking(path, found, required)
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{path} has two `{name}` columns. Remove or rename one.")


def _lacking(path: Path, found: list[tuple[int, str]], required: Sequence[str]) -> InputError:
    missing = ", ".join(f"`{name}`" for name in required if name not in dict(found).values())
    return InputError(f"{path} has no column {missing}. Its header needs {', '.join(required)}.")


def _unused(header: Sequence[str], found: list[tuple[int, str]]) -> list[str]:
    return [cell for place, cell in enumerate(header) if cell.strip() and place not in dict(found)]
