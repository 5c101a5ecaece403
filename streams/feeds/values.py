"""Numbers, reference ranges and sexes as labs and monitors write them."""

import re
from functools import lru_cache

_NUMBER = r"[+-]?(?:\d{1,18}(?:[.,]\d{0,24})?|\.\d{1,24})(?:[eE][+-]?\d{1,2})?"
_VALUE = re.compile(rf"\(?(<=?|>=?|=|)[ ^]*({_NUMBER})[ ^]*\)?", re.ASCII)
_BETWEEN = re.compile(rf"({_NUMBER}) *(?:-|\N{{EN DASH}}|to|_|\.\.) *({_NUMBER})", re.ASCII)
_BOUND = re.compile(rf"([<>])=? *({_NUMBER})", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}", re.ASCII)
_SEXES = {"f": "F", "female": "F", "m": "M", "male": "M"}

Range = tuple[float | None, float | None]
NO_RANGE: Range = (None, None)


def sex(text: str) -> str | None:
    return _SEXES.get(text.lower())


def is_blank(text: str) -> bool:
    """Nothing, or a placeholder such as `....` or `---`."""
    return not text.strip(".-?*^ ")


@lru_cache(maxsize=4096)
def quantity(text: str) -> tuple[str, float] | None:
    """The comparator and number of `72`, `(75)`, `065.88`, `<7` or `<^0.06`; else None."""
    match = _VALUE.fullmatch(text)
    value = _number(match[2]) if match else None
    return None if match is None or value is None else (match[1].rstrip("="), value)


@lru_cache(maxsize=1024)
def reference_range(text: str) -> Range:
    """The bounds in `3.5-5.1`, `13 to 18 g/dL`, `[ 150 - 450 ]` or `<0.21`."""
    text = text.lstrip("[( ")
    if match := _BETWEEN.match(text):
        bounds = _number(match[1]), _number(match[2])
        return NO_RANGE if None in bounds else bounds
    if match := _BOUND.match(text):
        bound = _number(match[2])
        return (None, bound) if match[1] == "<" else (bound, None)
    return NO_RANGE


def flag_in(bounds: Range, comparator: str, value: float) -> str | None:
    """H, L or N, where the range settles it: `<7` against 3 to 10 could be either."""
    low, high = bounds
    if bounds == NO_RANGE:
        return None
    if comparator == "<":
        if low and value <= low:
            return "L"
        return "N" if not low and high is not None and value <= high else None
    if comparator == ">":
        if high is not None:
            return "H" if value >= high else None
        return "N" if low is not None and value >= low else None
    if low is not None and value < low:
        return "L"
    return "H" if high is not None and value > high else "N"


def _number(text: str) -> float | None:
    """A comma is a decimal mark, unless it could as well be marking thousands."""
    return None if _THOUSANDS.fullmatch(text) else float(text.replace(",", "."))
