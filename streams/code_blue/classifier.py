"""The paper's classifier: scale to [0, 1], select by L1 regression, and classify by another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MinMaxScaler

from streams.code_blue.settings import Metric
from streams.progress import progress

# The paper tunes only the second regression.
SELECTION_C = 1.0


class Samples(NamedTuple):
    features: np.ndarray
    is_case: np.ndarray
    folds: np.ndarray


class Classifier:
    def __init__(self, samples: Samples, seed: int) -> None:
        self._scaler, self._seed = MinMaxScaler(), seed
        scaled = self._scaler.fit_transform(samples.features.astype(float))
        selected = _regress(scaled, samples.is_case, SELECTION_C, 1.0, seed).coef_[0] != 0
        self._selected = selected if selected.any() else ~selected
        self._samples = samples._replace(features=scaled[:, self._selected])

    def cross_validate(self, grid: Sequence[tuple[float, float]]) -> dict[Metric, np.ndarray]:
        """The mean of each metric over the folds, for each C and weight of the cases."""
        folds, outcomes = np.unique(self._samples.folds).tolist(), []
        jobs = (delayed(_try_fold)(self._samples, fold, grid, self._seed) for fold in folds)
        with progress("code_blue: grid search", len(folds)) as advance:
            # Processes, because threads would share liblinear's one random generator.
            for outcome in Parallel(n_jobs=-1, return_as="generator")(jobs):
                outcomes.append(outcome)
                advance(1)
        precision, f1 = np.mean(outcomes, axis=0).T
        return {"precision": precision, "f1": f1}

    def fit(self, c: float, case_weight: float) -> tuple[float, np.ndarray]:
        """The intercept, and the weight of each feature as it was before scaling."""
        features, is_case, _ = self._samples
        regression = _regress(features, is_case, c, case_weight, self._seed)
        weights = np.zeros(len(self._selected))
        weights[self._selected] = regression.coef_[0]
        intercept = regression.intercept_[0] + weights @ self._scaler.min_
        return float(intercept), weights * self._scaler.scale_


def _try_fold(
    samples: Samples, fold: int, grid: Sequence[tuple[float, float]], seed: int
) -> list[tuple[float, float]]:
    features, is_case, held, outcomes = *samples[:2], samples.folds == fold, []
    for c, case_weight in grid:
        regression = _regress(features[~held], is_case[~held], c, case_weight, seed)
        # With no feature kept it could call everyone, and win on F1 while knowing nothing.
        called = regression.predict(features[held]) & (regression.coef_ > 0).any()
        right, calls, cases = (called & is_case[held]).sum(), called.sum(), is_case[held].sum()
        outcomes.append((right / max(1, calls), 2 * right / max(1, calls + cases)))
    return outcomes


def _regress(
    features: np.ndarray, is_case: np.ndarray, c: float, case_weight: float, seed: int
) -> LogisticRegression:
    return LogisticRegression(
        C=c,
        l1_ratio=1,
        solver="liblinear",
        class_weight={True: case_weight, False: 1},
        tol=1e-3,
        max_iter=1000,
        random_state=seed % 2**32,
    ).fit(features, is_case)
