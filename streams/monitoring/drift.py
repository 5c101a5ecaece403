"""Compare what a live model meets with what it learned from."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import repeat
from random import random
from typing import TypeVar

from streams.engine.model import TrainingData
from streams.events import Alarm, Event, Lab
from streams.monitoring.metrics import DECILE, Metrics

ONE_IN = 16

Item = TypeVar("Item")


def sample(items: Sequence[Item]) -> Sequence[Item]:
    """The start is random, or beds that report in turn would always yield the same few."""
    return items[int(random() * ONE_IN) :: ONE_IN]


class Vocabulary:
    """The names of the alarms and tests that a model met in training."""

    def __init__(self, data: TrainingData) -> None:
        self._alarms, self._tests = frozenset(data.alarms), frozenset(data.tests)

    def knows(self, events: Sequence[Event]) -> list[bool]:
        """An answer for each lab and physiological alarm."""
        known = [e.test in self._tests for e in events if isinstance(e, Lab)]
        known += [
            e.alarm in self._alarms for e in events if isinstance(e, Alarm) and not e.technical
        ]
        return known


class Drift:
    """Counts values on each side of the training deciles. No value itself is kept.

    At most k tenths of the training data lay strictly below decile k, and at most the rest
    strictly above it, however many values were tied. Any excess over those shares is drift.
    """

    def __init__(
        self, metrics: Metrics, predictor: str, series: str, deciles: Sequence[float]
    ) -> None:
        self._deciles = deciles
        self._pending: Counter[tuple[int, int]] = Counter()
        self._samples = metrics.drift_samples.labels(predictor, series)
        beyond = metrics.drift_beyond
        self._below = [beyond.labels(predictor, series, "below", k) for k in DECILE.values]
        self._above = [beyond.labels(predictor, series, "above", k) for k in DECILE.values]
        for k in DECILE.values:
            metrics.drift_expected.labels("below", k).set(int(k) / 10)
            metrics.drift_expected.labels("above", k).set((10 - int(k)) / 10)

    def add(self, values: Sequence[float]) -> None:
        sides = (map(side, repeat(self._deciles), values) for side in (bisect_left, bisect_right))
        self._pending.update(zip(*sides, strict=True))

    def flush(self) -> None:
        for (exceeded, reached), count in self._pending.items():
            self._samples.inc(count)
            for counter in self._above[:exceeded] + self._below[reached:]:
                counter.inc(count)
        self._pending.clear()
