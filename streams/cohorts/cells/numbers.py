"""Numbers, with a decimal point or a decimal comma."""

from collections.abc import Callable

import polars as pl

from streams.cohorts.cells.text import refuse, where

# 1,234 or 1.234: about one, or about a thousand.
_EITHER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_GROUPED = {
    ".": r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$",
    ",": r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$",
}


def decimal_marks(text: pl.Series) -> set[str]:
    """The decimal marks of those values that can be read in only one way."""
    plain = text.filter(~text.str.contains(_EITHER))
    return {mark for mark in ".," if plain.str.contains(rf"^[+-]?\d*[{mark}]\d+$").any()}


def numbers(text: pl.Series, file_marks: Callable[[str], set[str]]) -> pl.Series:
    """Finite numbers. `file_marks` gives the file's decimal marks, asked about one in doubt."""
    digits = text.str.replace("^\N{MINUS SIGN}", "-").str.replace_all(r"(\d)[\s'](\d{3})", "$1$2")
    for mark, other in (".,", ",."):
        grouped = digits.str.contains(_GROUPED[mark])
        doubtful = grouped & digits.str.contains(_EITHER)
        if doubtful.any():
            marks = file_marks(other)
            if len(marks) != 1:
                refuse(
                    doubtful,
                    "may have a decimal mark or a thousands separator. "
                    "Export with a decimal point and no thousands separator, comma-separated",
                )
            if marks == {other}:
                grouped &= ~doubtful
        ungrouped = digits.str.replace_all(other, "", literal=True)
        digits = ungrouped.zip_with(grouped.fill_null(False), digits)
    values = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    refuse(text.is_not_null() & ~values.is_finite().fill_null(False), "is not a finite number")
    return values


def lab_values(text: pl.Series) -> pl.Series:
    """`<7` as 7, and nothing for a result in words, such as `haemolysed`."""
    numeric = text.str.contains(r"(?i)\d|^[+-]?inf(inity)?$")
    return where(numeric, text.str.replace(r"^(?:[<>]=?|[≤≥])\s*", ""))


def ages(text: pl.Series) -> pl.Series:
    """The nearest whole age within a bound: `> 89` and `90+` as 90, and `<18` as 17."""
    over, under = (text.str.extract(rf"^{sign}\s*(\d+)$").cast(pl.Float64) for sign in "><")
    plain = text.str.replace_all(r"(?i)^(?:[<>]=|[≤≥])\s*|\s*(?:\+|y|yrs?|years?)$", "")
    refuse(plain.str.starts_with("-"), "is below 0")
    bound = (over + 1).fill_null((under - 1).clip(0))
    return bound.cast(pl.Int64, strict=False).cast(pl.String).fill_null(plain)
