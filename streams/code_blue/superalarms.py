"""SuperAlarms: maximal sets of tokens that are frequent before events and rare in controls."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import ceil

import numpy as np
import polars as pl

from streams.code_blue.judging import hours_between
from streams.code_blue.mafia import TooManyItemsetsError, maximal_itemsets
from streams.code_blue.parameters import Parameters, Standing
from streams.code_blue.study import IS_CASE, Study
from streams.code_blue.tokens import Pattern, Token
from streams.errors import InputError

MOST_ITEMSETS = 50_000
MOST_CONTROL_WINDOWS = 20_000
# A set in fewer cases than this is chance, whatever their share.
FEWEST_CASES = 3
# A token earns its place in a core by multiplying that set's likelihood ratio by this much.
LEAST_GAIN = 1.25
# Control windows that are added to every count, lest a count of 0 decide.
_DOUBT = 2


class ExplosionError(InputError):
    """The settings make far too many patterns."""


@dataclass(frozen=True)
class Windows:
    """Which tokens are active in each window of Tw: one for a case, and many for a control."""

    tokens: Sequence[Token]
    active: np.ndarray  # windows x tokens
    stays: np.ndarray
    is_case: np.ndarray

    @classmethod
    def of(
        cls, study: Study, tokens: Sequence[Token], hours: float, gap_hours: float, seed: int
    ) -> "Windows":
        """A window is read at its last score. One with no score has no trigger, so no tokens."""
        count = (hours_between("admitted", "end") / hours).ceil().clip(1).cast(int)
        is_case = pl.col("event").is_not_null()
        windows = study.stays.select(
            "stay", case=is_case, window=pl.int_ranges(pl.when(is_case).then(1).otherwise(count))
        ).explode("window")
        cases, controls = windows.filter("case"), windows.filter(~pl.col("case"))
        controls = controls.sample(min(len(controls), MOST_CONTROL_WINDOWS), seed=seed)
        window = pl.when(IS_CASE).then(0).otherwise(pl.col("hours") // hours).cast(int)
        last = (
            study.scores.filter(~IS_CASE | pl.col("lead").is_between(gap_hours, gap_hours + hours))
            .group_by("stay", window=window)
            .agg(pl.col("row").max())
        )
        windows = pl.concat([cases, controls]).join(last, on=["stay", "window"], how="left")
        windows = windows.sort("row", "stay", "window", nulls_last=True)

        rows = windows["row"].drop_nulls().to_numpy()
        terms = tuple(Standing("", 1, token, half_life_hours=1e6) for token in tokens)
        active = np.zeros((len(windows), len(tokens)), bool)
        active[: len(rows)] = study.tape.features(Parameters(hours, 0, 0, terms, {}), rows) > 0
        return cls(tokens, active, windows["stay"].to_numpy(), windows["case"].to_numpy())

    def only(self, kept: np.ndarray) -> "Windows":
        return Windows(self.tokens, self.active[kept], self.stays[kept], self.is_case[kept])

    @cached_property
    def transactions(self) -> list[list[int]]:
        return [row.nonzero()[0].tolist() for row in self.active[self.is_case]]

    def maximal_sets(self, support: float) -> list[tuple[int, ...]]:
        least = max(FEWEST_CASES, ceil(support * len(self.transactions) - 1e-9))
        try:
            return sorted(maximal_itemsets(self.transactions, least, MOST_ITEMSETS))
        except TooManyItemsetsError:
            raise ExplosionError(
                f"a support of {support:g} gives over {MOST_ITEMSETS:,} patterns, or "
                "takes too long. Raise `supports`, or shorten `window_hours`."
            ) from None

    def _holding(self, sets: Sequence[tuple[int, ...]], *, cases: bool) -> np.ndarray:
        """For each set, a bitmap of the cases' or the controls' windows that hold it."""
        bitmaps = self._bitmaps[cases]
        held = np.empty((len(sets), bitmaps.shape[1]), np.uint8)
        for row, items in zip(held, sets, strict=True):
            np.bitwise_and.reduce(bitmaps[list(items)], out=row)
        return held

    def _share(self, bitmaps: np.ndarray, *, cases: bool) -> np.ndarray:
        windows = max(1, np.count_nonzero(self.is_case == cases))
        return np.asarray(np.bitwise_count(bitmaps).sum(axis=-1) / windows)

    def superalarms(
        self, sets: Sequence[tuple[int, ...]], fpr_max: float, most: int
    ) -> list[tuple[int, ...]]:
        """Of the sets within `fpr_max`, the `most` that best tell cases from controls."""
        ranked, false = self.ranked(sets)
        return [ranked[index] for index in np.flatnonzero(false <= fpr_max)[:most]]

    def ranked(self, sets: Sequence[tuple[int, ...]]) -> tuple[list[tuple[int, ...]], np.ndarray]:
        """The sets, best first, and the share of control windows that hold each."""
        caught, false = self._shares(sets)
        best_first = np.argsort(false - caught, kind="stable")
        return [sets[index] for index in best_first], false[best_first]

    def merit(self, sets: Sequence[tuple[int, ...]]) -> float:
        """The share of cases that hold any of these sets, less that of control windows."""
        caught, false = (
            self._share(np.bitwise_or.reduce(self._holding(sets, cases=cases)), cases=cases)
            for cases in (True, False)
        )
        return float(caught - false)

    def cores(self, sets: Sequence[tuple[int, ...]]) -> list[tuple[int, ...]]:
        """The sets without their passengers, where two tokens or more are left.

        A maximal set takes on every common token that it can, which makes it brittle. A token
        is a passenger if it does little for the ratio of cases to controls that hold the set.
        """
        cores, seen, trimming = [], set(sets), list(sets)
        smoothing = _DOUBT / max(1, int(np.count_nonzero(~self.is_case)))
        while trimming:
            items = trimming.pop()
            shorter = list(combinations(items, len(items) - 1))
            caught, false = self._shares([*shorter, items])
            ratios = caught / (false + smoothing)
            best = shorter[int(ratios[:-1].argmax())]
            if ratios[-1] >= LEAST_GAIN * ratios[:-1].max():
                cores.append(items)
            elif len(best) > 1 and best not in seen:
                seen.add(best)
                trimming.append(best)
        return sorted(cores)

    @cached_property
    def _bitmaps(self) -> list[np.ndarray]:
        """Each token's windows among the controls, and among the cases."""
        groups = self.active[~self.is_case], self.active[self.is_case]
        return [np.ascontiguousarray(np.packbits(group.T, axis=1)) for group in groups]

    def _shares(self, sets: Sequence[tuple[int, ...]]) -> tuple[np.ndarray, np.ndarray]:
        caught, false = (self._share(self._holding(sets, cases=c), cases=c) for c in (True, False))
        return caught, false

    def pattern(self, items: tuple[int, ...]) -> Pattern:
        """An alarm's bin implies its name, so the name is left out."""
        tokens = [self.tokens[item] for item in items]
        implied = {Token("alarm", t.name) for t in tokens if t.kind == "alarm" and t.bounded}
        return tuple(token for token in tokens if token not in implied)
