"""What is caught, and at what cost, as a threshold falls.

Every measure is a function of one weight for each stay. Ones give the measure itself, zeros
leave stays out, and a bootstrap gives each stay the number of times its person was drawn.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import nan

import numpy as np

from streams.compiled import compiled

Measure = Callable[[np.ndarray], float]

# The risk where there is no score.
LOWEST = -np.inf
_ROUNDING = 1e-9


def ratio(part: np.ndarray, whole: np.ndarray) -> Measure:
    """The sum of `part` over the sum of `whole`, each given by stay."""
    part, whole = part.astype(float), whole.astype(float)
    return lambda weights: _divide(weights @ part, weights @ whole)


@dataclass(frozen=True)
class Curve:
    """Steps by falling `risk`: each adds to its stay's events `caught` and `false` alerts.

    `events` and `exposure` are by stay, and turn those counts into a recall and a burden.
    """

    risk: np.ndarray
    stay: np.ndarray
    caught: np.ndarray
    false: np.ndarray
    events: np.ndarray
    exposure: np.ndarray

    @classmethod
    def of_samples(
        cls, risk: np.ndarray, positive: np.ndarray, stay: np.ndarray, stays: int
    ) -> "Curve":
        """The ROC curve of samples that are each positive or negative."""
        order = np.argsort(-risk, kind="stable")
        caught, stay = positive[order].astype(np.int32), stay[order].astype(np.int32)
        events, exposure = np.bincount(stay, caught, stays), np.bincount(stay, 1 - caught, stays)
        return cls(risk[order].astype(float), stay, caught, 1 - caught, events, exposure)

    def auroc(self, weights: np.ndarray | None = None) -> float:
        """The chance that a positive outranks a negative; a tie counts as half."""
        events, exposure, (area, _, _) = self._walk(weights)
        return _divide(area, events * exposure)

    def average_precision(self, weights: np.ndarray | None = None) -> float:
        events, _, (_, precisions, _) = self._walk(weights)
        return _divide(precisions, events)

    def burden(self, recall: float, weights: np.ndarray | None = None) -> float:
        """The fewest false alerts for each unit of exposure, among thresholds with this recall."""
        events, exposure, (_, _, fewest) = self._walk(weights, recall)
        return _divide(fewest, exposure) if events else nan

    def points(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each threshold, falling, with its recall and its burden."""
        last = np.append(self.risk[1:] != self.risk[:-1], True)[: len(self.risk)]
        recall = np.cumsum(self.caught)[last] / (self.events.sum() or nan)
        return self.risk[last], recall, np.cumsum(self.false)[last] / (self.exposure.sum() or nan)

    def at(self, threshold: float) -> tuple[Measure, Measure]:
        """The recall and the burden of one threshold."""
        taken, stays = self.risk >= threshold, len(self.events)
        caught = np.bincount(self.stay[taken], self.caught[taken], stays)
        false = np.bincount(self.stay[taken], self.false[taken], stays)
        return ratio(caught, self.events), ratio(false, self.exposure)

    def only(self, stays: np.ndarray) -> "Curve":
        """The curve of the stays that are marked true."""
        steps = stays[self.stay]
        kept = (column[steps] for column in (self.risk, self.stay, self.caught, self.false))
        risk, stay, caught, false = kept
        return Curve(risk, stay, caught, false, self.events * stays, self.exposure * stays)

    def condensed(self) -> "Curve":
        """A ROC curve with the same areas in fewer steps, which makes a bootstrap quick.

        Between two risks that positives have, the order of the negatives does not matter.
        """
        levels = np.unique(self.risk[self.caught > 0])
        band = np.searchsorted(levels, self.risk) + np.searchsorted(levels, self.risk, "right")
        steps, step = np.unique(-band * len(self.events) + self.stay, return_inverse=True)
        falling_band, stay = np.divmod(steps, len(self.events))
        return replace(
            self,
            risk=-falling_band.astype(float),
            stay=stay.astype(np.int32),
            caught=np.bincount(step, self.caught).astype(np.int32),
            false=np.bincount(step, self.false).astype(np.int32),
        )

    def _walk(
        self, weights: np.ndarray | None, recall: float = 1.0
    ) -> tuple[float, float, tuple[float, float, float]]:
        weights = np.ones(len(self.events)) if weights is None else weights
        events, exposure = float(weights @ self.events), float(weights @ self.exposure)
        needed = recall * events - _ROUNDING
        sums = _walk(self.risk, self.stay, self.caught, self.false, weights, needed)
        return events, exposure, sums


def _divide(part: float, whole: float) -> float:
    return float(part / whole) if whole and np.isfinite(part) else nan


@compiled
def _walk(
    risk: np.ndarray,
    stay: np.ndarray,
    caught: np.ndarray,
    false: np.ndarray,
    weights: np.ndarray,
    needed: float,
) -> tuple[float, float, float]:
    """The area under the curve, the sum of precisions, and the fewest false with `needed`."""
    hits = misses = hits_before = misses_before = area = precisions = 0.0
    fewest = np.inf
    for step in range(len(risk)):
        hits += weights[stay[step]] * caught[step]
        misses += weights[stay[step]] * false[step]
        if step + 1 < len(risk) and risk[step + 1] == risk[step]:
            continue
        area += (misses - misses_before) * (hits + hits_before) / 2
        if hits > hits_before:
            precisions += (hits - hits_before) * hits / (hits + misses)
        if hits >= needed and misses < fewest:
            fewest = misses
        hits_before, misses_before = hits, misses
    return area, precisions, fewest
