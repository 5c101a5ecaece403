"""Learn from stretches of minutes, as the alerts are judged, and not from single minutes.

One alert in the hour before an episode catches it, and a half hour with no episode ahead costs
one false alert however many of its minutes are high. So each is a bag, scored by its peak.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.special import expit

from streams.hypotension.default.measures import LEVEL
from streams.hypotension.definition import LOW_MAP
from streams.hypotension.judging import QUIET_MINUTES

# In log-odds: minutes this near a bag's peak share in its score.
SOFTNESS = 0.5


@dataclass(frozen=True)
class Bags:
    """`values` and `words` have a row for each minute, bag after bag. The rest are by bag."""

    values: np.ndarray
    words: np.ndarray
    sizes: np.ndarray
    positive: np.ndarray
    weights: np.ndarray

    @classmethod
    def joined(cls, parts: list["Bags"]) -> "Bags":
        return cls(*(np.concatenate([vars(p)[name] for p in parts]) for name in vars(parts[0])))

    @property
    def starts(self) -> np.ndarray:
        return np.asarray(np.cumsum(self.sizes) - self.sizes)

    def peaks(self, scores: np.ndarray) -> np.ndarray:
        """The row of each bag's highest score."""
        highest = np.repeat(np.maximum.reduceat(scores, self.starts), self.sizes)
        rows = np.flatnonzero(scores == highest)
        return np.asarray(rows[np.searchsorted(rows, self.starts)])


def gather(
    judged: pl.DataFrame, values: np.ndarray, words: np.ndarray, random: np.random.Generator
) -> Bags:
    """Bag the `judged` minutes, whose `row` is the index into `values` and `words`."""
    minute, positive = pl.col("time").dt.epoch("s") // 60, pl.col("positive")
    bags = (
        judged.with_columns(
            level=values[judged["row"].to_numpy(), LEVEL],
            bag=pl.when(positive).then(minute + pl.col("lead")).otherwise(minute // QUIET_MINUTES),
        )
        .group_by("stay", "positive", "bag", maintain_order=True)
        .agg("row", pl.col("level").min(), size=pl.len().cast(pl.Int64))
    )
    # A few patients have most of the episodes, so each one's count grows only as its root.
    episode = positive.sum().over("stay").cast(pl.Float64) ** -0.5
    weight = pl.when(positive).then(episode / episode.filter(positive).mean())
    # Most half hours are far from low and teach little: a few, weighted up, stand for them all.
    drawn = ((LOW_MAP - pl.col("level")) / 8).exp().clip(0.04, 0.6)
    chance = pl.when(positive).then(1.0).otherwise(drawn)
    kept = bags.with_columns(
        weight=weight.otherwise(pl.col("size") / QUIET_MINUTES) / chance
    ).filter(chance > pl.Series(random.random(len(bags))))
    rows = kept["row"].explode().drop_nulls().to_numpy()
    by_bag = (kept[column].to_numpy() for column in ("size", "positive", "weight"))
    return Bags(values[rows], words[rows], *by_bag)


def fit_weights(features: np.ndarray, bags: Bags, ridge: float) -> np.ndarray:
    """Logistic regression on each bag's soft peak. No weight is negative."""
    starts, sizes, episodes = bags.starts, bags.sizes, bags.weights[bags.positive].sum()
    spread = np.array([max(column.std(), 0.05) for column in features.T])
    centre = features.mean(axis=0, dtype=float) / spread

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        weights = line[1:]
        scores = (features @ (weights / spread / SOFTNESS).astype(np.float32)).astype(float)
        peaks = np.maximum.reduceat(scores, starts)
        nearness = np.exp(scores - np.repeat(peaks, sizes))
        totals = np.add.reduceat(nearness, starts)
        log_odds = line[0] - centre @ weights + SOFTNESS * (peaks + np.log(totals / sizes))
        losses = np.logaddexp(0, log_odds) - bags.positive * log_odds
        errors = bags.weights * (expit(log_odds) - bags.positive) / episodes
        blame = (nearness * np.repeat(errors / totals, sizes)).astype(np.float32)
        slopes = blame @ features / spread - errors.sum() * centre + ridge * weights
        value = bags.weights @ losses / episodes + ridge * (weights @ weights) / 2
        return value, np.append(errors.sum(), slopes)

    start = np.append(-4.0, np.zeros(len(spread)))
    bounds = [(None, None)] + [(0, None)] * len(spread)
    best = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-7, "maxiter": 200})
    return np.asarray(best.x[1:] / spread)
