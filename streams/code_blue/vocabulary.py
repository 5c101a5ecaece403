"""Choose the tokens from the alarms and labs that a study holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from streams.code_blue.cacc import cacc_cuts
from streams.code_blue.study import IS_CASE, Study
from streams.code_blue.tokens import FLAG_CODES, LAB_HOURS, Flag, Kind, Token, unit_key
from streams.engine.policy import HOUR

# A crisis alarm is the event itself, so it must not predict it.
_CRISIS = re.compile(r"asyst|v(ent[a-z]*)?[\W_]*fib|(?<![a-z])vf(?![a-z])", re.IGNORECASE)
_HIGH = re.compile(r"(?<![a-z])hi(gh)?(?![a-z])|tach", re.IGNORECASE)
_LOW = re.compile(r"(?<![a-z])low?(?![a-z])|brady|desat", re.IGNORECASE)
_FLAGS: tuple[Flag, ...] = ("H", "L", "A")

# A token must have been seen in this many stays, and only the commonest signals are used.
FEWEST_STAYS = 10
MOST_SIGNALS = 80
# The shares of values that lie beyond each cut.
ALARM_TAILS = (0.5, 0.25, 0.1)
RESULT_TAILS = (0.2, 0.1, 0.03)


@dataclass(frozen=True)
class Series:
    """Every alarm of one name, or every result of one test."""

    is_lab: bool
    name: str
    unit: str | None  # the commonest
    rows: pl.DataFrame  # `value` is null where it is in another unit

    def values(self) -> np.ndarray:
        known = self.rows.drop_nulls("value")
        return known["value"].to_numpy() if _is_common(known) else np.empty(0)


def series_of(study: Study, crisis_alarms: tuple[str, ...] = ()) -> list[Series]:
    sources, crises = study.tape.sources, {name.casefold() for name in crisis_alarms}
    names = pl.DataFrame(
        [(n, *signal, unit, unit_key(unit)) for n, (signal, unit) in enumerate(sources)],
        {"source": int, "is_lab": bool, "name": str, "unit": str, "key": str},
        orient="row",
    )
    observations = study.observations().join(names, on="source", maintain_order="left")
    found = []
    for (is_lab, name), rows in observations.partition_by("is_lab", "name", as_dict=True).items():
        if _is_common(rows) and (is_lab or not (_CRISIS.search(name) or name.casefold() in crises)):
            in_unit = pl.col("key") == rows["key"].mode().sort()[0]
            own = rows.select("stay", "lead", "flag", "now", value=pl.when(in_unit).then("value"))
            found.append(Series(is_lab, name, rows.filter(in_unit)["unit"][0], own))
    found.sort(key=lambda series: (-series.rows["stay"].n_unique(), series.is_lab, series.name))
    return sorted(found[:MOST_SIGNALS], key=lambda series: (series.is_lab, series.name))


def plain_tokens(series: Series) -> Iterator[Token]:
    """An alarm's name; a lab's abnormal flags, and a rise or fall greater than its usual change."""
    if not series.is_lab:
        yield Token("alarm", series.name)
        return
    for flag in _FLAGS:
        if _is_common(series.rows.filter(pl.col("flag") == FLAG_CODES[flag])):
            yield Token("flag", series.name, flag)
    follows = (pl.col("stay").diff() == 0) & (pl.col("now").diff() <= LAB_HOURS * HOUR)
    changes = series.rows.select("stay", size=pl.when(follows).then(pl.col("value").diff().abs()))
    changes = changes.filter(pl.col("size") > 0)
    if _is_common(changes):
        # A little over the median, so that a change of just that size never hangs on rounding.
        usual = float(f"{np.median(changes['size'].to_numpy()) * 1.05:.3g}")
        yield Token("change", series.name, at_least=usual, unit=series.unit)
        yield Token("change", series.name, below=-usual, unit=series.unit)


def binned_tokens(series: Series, hours_before: float) -> Iterator[Token]:
    """The paper's bins of an alarm's value: those shortly before events against controls'."""
    rows = series.rows.drop_nulls("value").filter(~IS_CASE | (pl.col("lead") <= hours_before))
    if series.is_lab or not _is_common(rows):
        return
    cuts = cacc_cuts(rows["value"].to_numpy(), rows["lead"].is_not_null().to_numpy())
    edges = list(dict.fromkeys(float(f"{cut:.6g}") for cut in cuts))
    for low, high in zip([None, *edges], [*edges, None], strict=True) if edges else ():
        yield Token("alarm", series.name, at_least=low, below=high)


def graded_tokens(series: Series) -> Iterator[tuple[float, Token]]:
    """Ever more extreme values, each with the share beyond its cut.

    An alarm's name may say which way is worse. Otherwise both ways are offered.
    """
    if not len(values := series.values()):
        return
    kind: Kind = "result" if series.is_lab else "alarm"
    high = series.is_lab or not _LOW.search(series.name) or _HIGH.search(series.name)
    low = series.is_lab or not _HIGH.search(series.name) or _LOW.search(series.name)
    offered = set()
    for tail in RESULT_TAILS if series.is_lab else ALARM_TAILS:
        lower, upper = (float(f"{cut:.3g}") for cut in np.quantile(values, [tail, 1 - tail]))
        tokens = []
        if high and upper > values.min():
            tokens.append(Token(kind, series.name, at_least=upper, unit=series.unit))
        if low and lower > values.min():
            tokens.append(Token(kind, series.name, below=lower, unit=series.unit))
        yield from ((tail, t) for t in tokens if t not in offered and _is_abnormal(t, series))
        offered.update(tokens)


def _is_abnormal(token: Token, series: Series) -> bool:
    """A range that the laboratory flags less often than the rest is normal, and no reason."""
    flagged, within = pl.col("flag") > 0, pl.col("value").is_between(*token.bounds, "left")
    return bool(series.rows.select(flagged.filter(within).mean() >= flagged.mean()).item())


def _is_common(rows: pl.DataFrame) -> bool:
    return rows["stay"].n_unique() >= FEWEST_STAYS
