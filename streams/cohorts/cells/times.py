"""Times, as databases, spreadsheets and people write them."""

from collections.abc import Callable

import polars as pl

from streams.cohort import TIME
from streams.cohorts.cells.text import BadCellError, refuse, where

_FIRST_YEAR, _LAST_YEAR = 1800, 2399
_NOT_YET = 9999  # the year that warehouses write for a time still to come
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:letters]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for letters in (3, 4, len(name))
}
_RFC_3339 = r"^\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d(\.\d+)?(Z|[+-]\d\d:\d\d)$"
_COMPACT = r"^(\d{4})(\d\d)(\d\d)[t ]?(\d\d)(\d\d)"
_SPELLED = r"""(?x)^
    (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?
    (?<a>\d{1,4}|[a-z]{3,9}) (?:st|nd|rd|th)? (?<mark>[-/.\s])\s*
    (?<b>\d{1,2}|[a-z]{3,9}) (?:st|nd|rd|th)? [-/.,\s]+ (?<c>\d{1,4})
    (?:(?:[t,_:\s]+|\s+at\s+) (?<hour>\d{1,2}) [:.] (?<minute>[0-5]\d)
        (?:[:.]? (?<second>[0-5]\d) (?:[.,](?<fraction>\d+))?)? \s* (?:(?<half>[ap])\.?m\.?)? \s*
        (?<zone>(?:z|utc|gmt)? \s*
            (?:(?<sign>[+-]) (?<hours>[01]?\d) (?::?(?<minutes>[0-5]\d))?)?)
        (?:\[.+\])?
    )?$"""
_YEAR_AT_EITHER_END = r"^\d\d-\d\d-\d\d\D"
_UNIX_TIME = r"^1\d{9}(\d{3}|\.\d+)?$"
_SPREADSHEET_DAYS = r"^[2-9]\d{4}[.,]\d+$"
_SPREADSHEET_DAYS_TO_1970 = 25_569
_EXAMPLE = "2025-03-01T08:30:00Z"


def date_orders(text: pl.Series) -> set[str]:
    """Which of `day` and `month` comes first, in those dates that can be read in only one way."""
    fields = text.str.extract_groups(r"^(?<day>\d\d?)[-/ ](?<month>\d\d?)[-/ ]").struct.unnest()
    return {first for first in fields.columns if (fields[first].cast(pl.Int8) > 12).any()}


def times(text: pl.Series, timezone: str | None, file_orders: Callable[[], set[str]]) -> pl.Series:
    """Times in UTC. `file_orders` gives the file's date orders, asked only when one is in doubt."""
    text = where(~text.str.starts_with(f"{_NOT_YET}-"), text)
    standard = where(text.str.contains(_RFC_3339), text).str.to_datetime(
        "%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", time_zone="UTC", strict=False, cache=False
    )
    others = (standard.is_null() & text.is_not_null()).arg_true()
    if len(others):
        try:
            standard.scatter(others, _spelled(text[others], timezone, file_orders))
        except BadCellError as error:
            raise BadCellError(others[error.place], error.cause) from None
    return in_range(standard)


def in_range(values: pl.Series) -> pl.Series:
    """The times in UTC, if all are in years that a record could have."""
    values = values.cast(TIME)
    values = where(values.dt.year() != _NOT_YET, values)
    refuse(
        ~values.dt.year().is_between(_FIRST_YEAR, _LAST_YEAR).fill_null(False)
        & values.is_not_null(),
        f"is not in the years {_FIRST_YEAR} to {_LAST_YEAR}",
    )
    return values


def in_utc(local: pl.Series, timezone: str | None) -> pl.Series:
    """Times on a local clock, in UTC."""
    if timezone is None:
        refuse(
            local.is_not_null(),
            "has no time zone. Name the zone of the clock, as in --timezone America/New_York",
        )
        return local.cast(TIME)
    zoned = local.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null")
    refuse(
        zoned.is_null() & local.is_not_null(),
        f"never happened in {timezone}: the clocks went forward past it. "
        "Check --timezone; for a clock that keeps winter time, give one such as Etc/GMT+5",
    )
    refuse(
        zoned != local.dt.replace_time_zone(timezone, ambiguous="latest", non_existent="null"),
        f"happened twice in {timezone}: the clocks went back. "
        "Add the offset to the times in that hour, as in 01:30-04:00, or export in UTC",
    )
    return zoned.dt.convert_time_zone("UTC")


def _spelled(
    text: pl.Series, timezone: str | None, file_orders: Callable[[], set[str]]
) -> pl.Series:
    unix = where(text.str.contains(_UNIX_TIME), text).cast(pl.Float64)
    unix = (unix * 1e3).zip_with((unix > 1e11).fill_null(False), unix * 1e6).round()
    days = where(text.str.contains(_SPREADSHEET_DAYS), text).str.replace(",", ".").cast(pl.Float64)
    counted = ((days - _SPREADSHEET_DAYS_TO_1970) * 86_400).round().cast(pl.Int64) * 1_000_000

    spelling = text.str.to_lowercase().str.replace(_COMPACT, "$1-$2-$3 $4:$5")
    fields = spelling.str.extract_groups(_SPELLED).struct.unnest()
    refuse(
        fields["a"].is_not_null() & fields["hour"].is_null(),
        f"has no time of day. Write it as {_EXAMPLE}",
    )
    refuse(
        spelling.str.contains(_YEAR_AT_EITHER_END).fill_null(False),
        "may have the year first or last. Write the year in four digits, as in 2025-03-01",
    )
    clock = _clock(fields, file_orders).fill_null(counted.cast(pl.Datetime("us")))
    refuse(clock.is_null() & unix.is_null(), f"is not a date and time. Write it as {_EXAMPLE}")

    ahead = _number("hours").fill_null(0) * 60 + _number("minutes").fill_null(0)
    offset = pl.duration(minutes=pl.when(pl.col("sign") == "-").then(-ahead).otherwise(ahead))
    zoned = (fields["zone"] != "").fill_null(False)
    stated = fields.select(pl.when(zoned).then(pl.lit(clock) - offset).cast(TIME)).to_series()
    local = in_utc(where(~zoned, clock), timezone)
    return stated.fill_null(local).fill_null(unix.cast(pl.Int64).cast(TIME))


def _clock(fields: pl.DataFrame, file_orders: Callable[[], set[str]]) -> pl.Series:
    """The time that the clock showed, or null where there is no such date."""
    a, b, c = _number("a"), _number("b"), _number("c")
    named_a, named_b = (pl.col(f).replace_strict(_MONTH_NUMBERS, default=None) for f in "ab")
    year_first = a.is_not_null() & (pl.col("a").str.len_chars() == 4)
    # With dots the day always comes first, or 03.04 and 03.15 would be read in different orders.
    undotted = pl.col("mark") != "."
    either = (~year_first & undotted & (a <= 12) & (b <= 12)).fill_null(False)
    doubtful = fields.select(either & (a != b)).to_series()
    orders = file_orders() if doubtful.any() else {"day"}
    if len(orders) != 1:
        refuse(
            doubtful,
            "may have the day or the month first, and the file's other dates do not settle it. "
            "Write dates as 2025-03-01",
        )
    day_second = (undotted & (b > 12)).fill_null(False)
    month_first = a.is_null() | day_second | (either & (orders == {"month"}))
    a, b = a.fill_null(named_a), b.fill_null(named_b)
    full_year = pl.when(c >= 100).then(c).when(c >= 69).then(c + 1900).otherwise(c + 2000)
    year = pl.when(year_first).then(a).when(pl.col("c").str.len_chars() > 1).then(full_year)
    month = pl.when(month_first & ~year_first).then(a).otherwise(b)
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    date = pl.format("{}-{}-{}", year, month, day).str.to_datetime(
        "%Y-%m-%d", time_unit="us", strict=False
    )

    hour, half = _number("hour"), pl.col("half")
    hour = (
        pl.when(half.is_null() & (hour <= 24))
        .then(hour)
        .when(hour <= 12)
        .then(hour % 12 + 12 * (half == "p"))
    )
    microseconds = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False)
    since_midnight = pl.duration(
        hours=hour,
        minutes=_number("minute"),
        seconds=_number("second").fill_null(0),
        microseconds=microseconds.fill_null(0),
    )
    return fields.select(date + since_midnight).to_series()


def _number(field: str) -> pl.Expr:
    return pl.col(field).cast(pl.Int64, strict=False)
