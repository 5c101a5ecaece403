"""95% intervals from resampling people: one person's minutes and stays are not independent."""

from collections.abc import Mapping
from math import isnan
from typing import Any

import numpy as np
import polars as pl

from streams.learning.curves import Measure

RESAMPLES = 1000
PLACES = 6

# Each measure's value by name, and under `intervals` its two bounds. None is "cannot be measured".
Estimates = dict[str, Any]


def number(value: float) -> float | None:
    """A value as JSON can hold it."""
    return None if isnan(value) else round(float(value), PLACES)


class Bootstrap:
    """One set of resamples, so that the difference of two measures is taken in pairs."""

    def __init__(self, person_ids: pl.Series, judged: np.ndarray, seed: int) -> None:
        """Both are by stay. Only people with a `judged` stay are drawn."""
        self._person = person_ids.rank("dense").to_numpy().astype(np.intp) - 1
        pool, random = np.unique(self._person[judged]), np.random.default_rng(seed)
        # Row 0 is the sample itself.
        self._draws = np.ones((1 + RESAMPLES, person_ids.n_unique()), np.uint8)
        for draw in self._draws[1:]:
            draw[:] = np.bincount(random.choice(pool, len(pool)), minlength=len(draw))

    def estimate(self, measures: Mapping[str, Measure]) -> Estimates:
        return _summarise(self._sample(measures))

    def compare(
        self, model: Mapping[str, Measure], baseline: Mapping[str, Measure]
    ) -> dict[str, Estimates]:
        """Both sets of measures, and the model's less the baseline's."""
        ours, theirs = self._sample(model), self._sample(baseline)
        differences = {name: ours[name] - theirs[name] for name in ours if name in theirs}
        return {
            "model": _summarise(ours),
            "baseline": _summarise(theirs),
            "difference": _summarise(differences),
        }

    def _sample(self, measures: Mapping[str, Measure]) -> dict[str, np.ndarray]:
        weightings = (draw[self._person].astype(float) for draw in self._draws)
        values = [[measure(weights) for measure in measures.values()] for weights in weightings]
        return dict(zip(measures, np.array(values).T, strict=True))


def _summarise(samples: Mapping[str, np.ndarray]) -> Estimates:
    values = {name: number(sample[0]) for name, sample in samples.items()}
    return {**values, "intervals": {name: _interval(s[1:]) for name, s in samples.items()}}


def _interval(resampled: np.ndarray) -> list[float | None] | None:
    """None if more resamples lack a value than a 95% interval may ignore."""
    if np.isnan(resampled).mean() > 0.05:
        return None
    return [number(bound) for bound in np.nanquantile(resampled, [0.025, 0.975])]
