"""Logistic regression on periods, each of which is as risky as its riskiest moments.

An alert fires on the highest score in a shift, so that is what is fitted, softened to have a
gradient. A case's quiet hours then need not look like an emergency.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

# How sharply a period's highest log-odds stands out from the rest. 0 would be their mean.
SHARPNESS = 8.0
_MOST_ITERATIONS = 100


@dataclass(frozen=True)
class PeriodLoss:
    """The mean log loss, with cases and controls weighing the same in all."""

    features: np.ndarray  # a row for each moment, period after period
    sizes: np.ndarray
    is_case: np.ndarray

    def __call__(self, intercept: float, weights: np.ndarray) -> tuple[float, float, np.ndarray]:
        """The loss, and its slopes along the intercept and the weights."""
        starts, sizes, is_case = np.cumsum(self.sizes) - self.sizes, self.sizes, self.is_case
        moments = (self.features @ weights.astype(self.features.dtype)).astype(float)
        highest = np.maximum.reduceat(moments, starts)
        nearness = np.exp(SHARPNESS * (moments - np.repeat(highest, sizes)))
        totals = np.add.reduceat(nearness, starts)
        periods = intercept + highest + np.log(totals / sizes) / SHARPNESS

        shares = 0.5 / np.bincount(is_case)[is_case.astype(int)]
        loss = shares @ np.logaddexp(0, np.where(is_case, -periods, periods))
        errors = shares * (expit(periods) - is_case)
        pulls = (nearness * np.repeat(errors / totals, sizes)).astype(self.features.dtype)
        return float(loss), float(errors.sum()), pulls @ self.features


def fit_weights(loss: PeriodLoss, design: np.ndarray, ridge: float, lasso: float) -> np.ndarray:
    """Elastic net. The weights are a sum of `design`'s columns, each taken 0 or more times."""
    # Centring and scaling change only how fast the search ends.
    sample = loss.features[:: len(loss.features) // 5000 + 1]
    means, steps = sample.mean(axis=0), 1 / np.sqrt((sample @ design).var(axis=0) / 5 + ridge)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        amounts = point[1:] * steps
        weights = design @ amounts
        value, along_intercept, slopes = loss(point[0] - means @ weights, weights)
        slopes = (slopes - along_intercept * means) @ design + ridge * amounts + lasso
        value += ridge / 2 * amounts @ amounts + lasso * amounts.sum()
        return value, np.append(along_intercept, slopes * steps)

    best = minimize(
        objective,
        np.zeros(1 + len(steps)),
        jac=True,
        method="L-BFGS-B",
        bounds=[(None, None)] + [(0, None)] * len(steps),
        options={"maxiter": _MOST_ITERATIONS, "ftol": 1e-6},
    )
    return np.asarray(design @ (best.x[1:] * steps))
