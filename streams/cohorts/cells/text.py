"""Names, ids and values from a fixed list."""

from collections.abc import Mapping

import polars as pl

LONGEST_TEXT = 256
_NULLS = ("", "null", "\\n", "nan", "nat", "none", "na", "n/a", "#n/a", "<na>", "-")


class BadCellError(Exception):
    """The value at `place` cannot be used. `cause` reads on from the column's name and value."""

    def __init__(self, place: int, cause: str) -> None:
        super().__init__(cause)
        self.place, self.cause = place, cause


def refuse(bad: pl.Series, cause: str) -> None:
    """Raise for the first value that is marked."""
    if bad.any():
        raise BadCellError(bad.arg_true()[0], cause)


def where(keep: pl.Series, values: pl.Series) -> pl.Series:
    """The values, null where they are not kept."""
    return pl.select(pl.when(keep).then(values)).to_series()


def cleaned(cells: pl.Series, *, words_for_null: bool = True) -> pl.Series:
    """The text without padding, and null where the cell is empty or says that it is."""
    text = cells.cast(pl.String).str.strip_chars()
    refuse(text.str.len_chars() > LONGEST_TEXT, f"is longer than {LONGEST_TEXT} characters")
    # Spreadsheets keep leading zeros as ="007".
    text = text.str.replace(r'^=?"([^"]*)"$', "$1")
    return where(~text.str.to_lowercase().is_in(_NULLS if words_for_null else [""]), text)


def ids(text: pl.Series) -> pl.Series:
    """Ids as text, though a tool may have taken them for numbers."""
    refuse(
        text.str.contains(r"^\d[.,]\d+[eE]\+?\d+$"),
        "was rounded to a number such as 1.2E+11. Export the ids again, as text",
    )
    return text.str.replace(r"^(\d+)\.0+$", "$1")


def chosen(text: pl.Series, choices: Mapping[str, object]) -> pl.Series:
    """What each spelling, in any letter case, stands for."""
    values = text.str.to_lowercase().replace_strict(choices, default=None)
    names = ", ".join(str(choice) for choice in dict.fromkeys(choices.values()))
    refuse(values.is_null() & text.is_not_null(), f"is not one of {names}")
    return values
