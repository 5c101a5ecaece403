"""Cuts that separate cases' values from controls', by CACC (Tsai, Lee and Yang 2008)."""

from math import log

import numpy as np


def cacc_cuts(values: np.ndarray, is_case: np.ndarray, most: int = 8) -> list[float]:
    """Add the best cut, between two neighbouring values, while the coefficient rises.

    >>> cacc_cuts(np.array([1.0, 2, 3, 7, 8]), np.array([0, 0, 0, 1, 1]))
    [5.0]
    """
    distinct, place = np.unique(values, return_inverse=True)
    # Row k counts the controls and the cases among the k lowest distinct values.
    below = np.zeros((len(distinct) + 1, 2))
    np.add.at(below, (place + 1, is_case.astype(int)), 1)
    below = below.cumsum(axis=0)
    totals = below[-1]
    if not totals.all():
        return []

    def fit(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """An interval's part of chi-squared / samples + 1."""
        counts = below[end] - below[start]
        return np.asarray((counts**2 / totals).sum(axis=1) / counts.sum(axis=1))

    edges, best = np.array([0, len(distinct)]), 1e-12
    while len(edges) - 2 < min(most, len(distinct) - 1):
        cuts = np.setdiff1d(np.arange(len(distinct)), edges)
        after = np.searchsorted(edges, cuts)
        start, end = edges[after - 1], edges[after]
        gains = fit(start, cuts) + fit(cuts, end) - fit(start, end)
        # The coefficient is sqrt(y / (y + samples)), which rises just when y does.
        y = (fit(edges[:-1], edges[1:]).sum() + gains.max() - 1) / log(len(edges))
        if y <= best:
            break
        edges, best = np.sort(np.append(edges, cuts[gains.argmax()])), y
    return [float(distinct[edge - 1] + distinct[edge]) / 2 for edge in edges[1:-1]]
