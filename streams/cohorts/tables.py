"""Read one table, as people export it, into typed columns."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import polars as pl

from streams.cohort import TIME
from streams.cohorts.cells.numbers import ages, decimal_marks, lab_values, numbers
from streams.cohorts.cells.text import BadCellError, chosen, cleaned, ids
from streams.cohorts.cells.times import date_orders, in_range, times
from streams.cohorts.files import LINE, Block, blocks, is_parquet
from streams.errors import InputError
from streams.terminal import printable
from streams.zones import zone_named

log = logging.getLogger(__name__)

_IDS = ("patient_id", "person_id", "encounter", "into")
_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}
_SHOWN_CHARACTERS = 40


@dataclass(frozen=True)
class Layout:
    """A table's columns and the rules for its rows. A rule's key is its cause, in words."""

    columns: Mapping[str, pl.DataType]
    required: tuple[str, ...]
    # Sets of columns, of which the header needs one, though their cells may be empty.
    measures: tuple[tuple[str, ...], ...] = ((),)
    choices: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    derived: Mapping[str, pl.Expr] = field(default_factory=dict)
    refused: Mapping[str, pl.Expr] = field(default_factory=dict)
    skipped: Mapping[str, pl.Expr] = field(default_factory=dict)


def read_rows(path: Path, layout: Layout, timezone: str | None = None) -> pl.DataFrame:
    """Every column of the layout, null where the file has nothing. `InputError` names the line."""
    return _Reader(path, layout, known_zone(timezone)).read()


def known_zone(timezone: str | None) -> str | None:
    """The zone's name as the zone database spells it."""
    return None if timezone is None else zone_named(timezone).key


class _Reader:
    def __init__(self, path: Path, layout: Layout, timezone: str | None) -> None:
        self._path, self._layout, self._timezone = path, layout, timezone
        self._skipped: Counter[str] = Counter()

    def read(self) -> pl.DataFrame:
        columns = self._layout.columns
        parts = []
        unused: list[str] = []
        for block in self._blocks():
            unused = block.unused
            if not any(set(names) <= set(block.rows.columns) for names in self._layout.measures):
                wanted = ", or ".join("` and `".join(n).join("``") for n in self._layout.measures)
                raise InputError(f"{self._path} has no column {wanted}. Check its header.")
            parts.append(self._checked(self._typed(block)).drop(LINE))
        shown = printable(str(self._path))
        if unused:
            log.warning("%s: columns not used: %s", shown, printable(", ".join(unused)))
        for cause, count in (+self._skipped).items():
            log.warning("%s: rows left out because %s: %d", shown, cause, count)
        if not parts:
            return pl.DataFrame(schema=dict(columns))
        # Left in pieces: joining them would hold the table twice.
        return self._whole(pl.concat(parts, rechunk=False)).select(list(columns))

    def _blocks(self) -> Iterator[Block]:
        return blocks(self._path, list(self._layout.columns), self._layout.required)

    def _whole(self, rows: pl.DataFrame) -> pl.DataFrame:
        absent = {n: dtype for n, dtype in self._layout.columns.items() if n not in rows.columns}
        return rows.with_columns(pl.lit(None, dtype).alias(n) for n, dtype in absent.items())

    def _typed(self, block: Block) -> pl.DataFrame:
        typed = [block.rows[LINE]]
        for cells in block.rows.drop(LINE):
            if cells.dtype.is_nested():
                raise InputError(f"{self._path}: `{cells.name}` must hold one value in each row.")
            # Most columns repeat a few values, so each is read once.
            distinct = cells.unique(maintain_order=True)
            try:
                values = self._values(distinct, block.separator).alias("#value")
            except BadCellError as error:
                cell = distinct.slice(error.place, 1)
                line = block.rows.filter(cells.is_in(cell.implode()))[LINE][0]
                shown = repr(cell.cast(pl.String)[0][:_SHOWN_CHARACTERS])
                subject = f"`{cells.name}`" if cells.name in _IDS else f"`{cells.name}` {shown}"
                raise self._fault(line, f"{subject} {error.cause}") from None
            except pl.exceptions.PolarsError:  # a Parquet duration, or bytes that are not text
                raise InputError(
                    f"{self._path}: `{cells.name}` holds {cells.dtype.base_type()} values that "
                    "cannot be read. Export them as text, numbers or dates with times."
                ) from None
            meanings = pl.DataFrame([distinct, values.cast(self._layout.columns[cells.name])])
            joined = cells.to_frame().join(meanings, cells.name, "left", maintain_order="left")
            typed.append(joined["#value"].alias(cells.name))
        return pl.DataFrame(typed)

    def _values(self, cells: pl.Series, separator: str) -> pl.Series:
        name, dtype = cells.name, self._layout.columns[cells.name]
        if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone and dtype == TIME:
            return in_range(cells)
        # A test called NA is sodium.
        text = cleaned(cells, words_for_null=name != "test")
        if dtype == TIME:
            return times(text, self._timezone, lambda: self._date_orders)
        if dtype == pl.Boolean:
            return chosen(text, _BOOLEANS)
        if dtype == pl.Float64:
            return numbers(
                self._number_text(text),
                lambda mark: {"."} if mark + separator == ".," else self._decimal_marks,
            )
        if name in self._layout.choices:
            return chosen(text, self._layout.choices[name])
        return ids(text) if name in _IDS else text

    def _number_text(self, text: pl.Series) -> pl.Series:
        if text.name == "age":
            return ages(text)
        return lab_values(text) if "test" in self._layout.columns else text

    def _checked(self, typed: pl.DataFrame) -> pl.DataFrame:
        layout = self._layout
        rows = typed.filter(pl.any_horizontal(pl.exclude(LINE).is_not_null()))
        rows = self._whole(rows).with_columns(**layout.derived)
        empty = {f"`{name}` is empty": pl.col(name).is_null() for name in layout.required}
        for cause, rule in {**empty, **layout.refused}.items():
            for line in rows.filter(rule)[LINE].head(1):
                raise self._fault(line, cause)
        for cause, rule in layout.skipped.items():
            before, rows = rows.height, rows.remove(rule)
            self._skipped[cause] += before - rows.height
        return rows.select(list(dict.fromkeys([*typed.columns, *layout.derived])))

    def _fault(self, line: int, cause: str) -> InputError:
        unit = "row" if is_parquet(self._path) else "line"
        return InputError(f"{self._path}, {unit} {line}: {cause}.")

    @cached_property
    def _date_orders(self) -> set[str]:
        return self._survey(TIME, date_orders)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return self._survey(pl.Float64(), decimal_marks)

    def _survey(self, dtype: pl.DataType, habits: Callable[[pl.Series], set[str]]) -> set[str]:
        """Read the whole file again, to learn how it writes a kind of value."""
        found: set[str] = set()
        for block in self._blocks():
            for cells in block.rows.drop(LINE):
                if self._layout.columns[cells.name] == dtype:
                    found |= habits(cells.unique().cast(pl.String).str.strip_chars())
        return found
