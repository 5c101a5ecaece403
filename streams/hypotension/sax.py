"""SAX (Lin, Keogh, Lonardi and Chiu 2003): a stretch of pressure as a word of symbols.

A word is one uint64 for each symbol, whose bit n says that the symbol holds in segment n.
"""

from statistics import NormalDist
from typing import Final

import numpy as np

from streams.compiled import compiled
from streams.hypotension.trace import TENTHS, mean

# A window that varies less than this, in mmHg, is flat: scaling it up would make shapes of noise.
FLAT_DEVIATION: Final = 0.5


def normal_cuts(alphabet: int) -> np.ndarray:
    """The cuts that make each symbol equally likely under a normal distribution.

    >>> normal_cuts(5).round(2).tolist()
    [-0.84, -0.25, 0.25, 0.84]
    """
    return np.array([NormalDist().inv_cdf(rank / alphabet) for rank in range(1, alphabet)])


@compiled
def segment_means(trace: np.ndarray, segments: int, minutes: int) -> np.ndarray:
    """PAA: the mean in mmHg of each of the last segments, or 0 where nothing is known."""
    means, start = np.empty(segments), len(trace) - segments * minutes
    for segment in range(segments):
        means[segment] = mean(trace[start + segment * minutes : start + (segment + 1) * minutes])
    return means


@compiled
def normalised_segments(trace: np.ndarray, segments: int) -> np.ndarray:
    """The PAA of the trace at mean 0 and variance 1; NaN where nothing is known."""
    centre, squares, known = mean(trace), 0.0, 0
    for value in trace:
        if value:
            squares += (value / TENTHS - centre) ** 2
            known += 1
    deviation = np.sqrt(squares / max(known, 1))
    scale = 1 / deviation if deviation >= FLAT_DEVIATION else 0.0
    means = segment_means(trace, segments, len(trace) // segments)
    for segment in range(segments):
        means[segment] = (means[segment] - centre) * scale if means[segment] else np.nan
    return means


@compiled
def spell(segments: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """The word whose symbols are the bands between `cuts`, lowest first."""
    word = np.zeros(len(cuts) + 1, np.uint64)
    for place in range(len(segments)):
        if not np.isnan(segments[place]):
            word[np.searchsorted(cuts, segments[place], "right")] |= np.uint64(1 << place)
    return word


@compiled
def spell_all(windows: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    words = np.empty((len(windows), len(cuts) + 1), np.uint64)
    for index in range(len(windows)):
        words[index] = spell(windows[index], cuts)
    return words
