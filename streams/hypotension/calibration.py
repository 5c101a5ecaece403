"""Turn a score into the log-odds of an episode (Platt 1999), on every judged minute."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.special import expit, logit

# Above 0, so that a score with no skill still keeps its order in six decimal places of risk.
LEAST_SLOPE = 0.05


@dataclass(frozen=True)
class Calibration:
    intercept: float
    slope: float
    prevalence: float

    def log_odds(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(self.intercept + self.slope * scores)


def calibrate(scores: np.ndarray, judged: pl.DataFrame) -> Calibration:
    """`judged` has `positive`, and `row`, the index into `scores`."""
    score, positive = scores[judged["row"].to_numpy()], judged["positive"].to_numpy()
    prevalence, centre = float(positive.mean()), float(score.mean())
    centred = score.astype(float) - centre

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = line[0] + line[1] * centred
        errors = expit(log_odds) - positive
        value = (np.logaddexp(0, log_odds) - positive * log_odds).sum()
        return value, np.array([errors.sum(), (errors * centred).sum()])

    bounds = [(None, None), (LEAST_SLOPE, 10)]
    level, slope = minimize(loss, [logit(prevalence), 1], jac=True, bounds=bounds).x.tolist()
    return Calibration(round(level - slope * centre, 4), round(slope, 4), prevalence)
