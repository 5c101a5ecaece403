"""Mine what sets true alerts apart from the false ones that the measures alone would raise."""

from itertools import product
from math import ceil

import numpy as np

from streams.hypotension.default.bags import Bags
from streams.hypotension.default.model import Pattern, table_of
from streams.hypotension.default.words import ALPHABET, SEGMENT_MINUTES, STEPS
from streams.hypotension.matching import occurrences
from streams.hypotension.mining import distinguishing

GAPS = (0, 2)
MAX_LENGTH = 4
MIN_SUPPORTS = (0.05, 0.1, 0.2, 0.4)
# A pattern must be this many times as common before true alerts as before false ones.
LIFT = 1.3
# Alerts are taken at the threshold that catches this share of episodes.
CAUGHT = 0.8
# Two patterns say the same if they share more than this part of their matches.
MOST_OVERLAP = 0.6


def mine_contrasts(bags: Bags, scores: np.ndarray, most: int) -> tuple[Pattern, ...]:
    """The `most` telling patterns, from the word at the peak of each bag that would alert."""
    peaks = bags.peaks(scores)
    alerts = scores[peaks] >= np.quantile(scores[peaks[bags.positive]], 1 - CAUGHT)
    true, false = (bags.words[peaks[alerts & side]] for side in (bags.positive, ~bags.positive))
    if not len(false):
        return ()

    strengths: dict[Pattern, float] = {}
    for (scale, minutes), gap, share in product(enumerate(SEGMENT_MINUTES), GAPS, MIN_SUPPORTS):
        symbols = slice(scale * ALPHABET, (scale + 1) * ALPHABET)
        own, other = (w.T[symbols, :, None].astype(np.uint64) for w in (true, false))
        least, limit = ceil(share * len(true)), int(share / LIFT * len(false))
        for found in distinguishing(own, other, least, limit, gap, MAX_LENGTH):
            steps = tuple(STEPS[symbol] for symbol in found.symbols)
            pattern = Pattern(steps, minutes, gap if len(steps) > 1 else 0)
            supports = found.positives / len(true), found.negatives / len(false)
            # Cohen's h: a difference of shares, on a scale where its noise is even.
            strengths[pattern] = float(np.subtract(*np.arcsin(np.sqrt(supports))))
    ranked = tuple(sorted(strengths, key=lambda pattern: -strengths[pattern]))
    return _unlike(ranked, true, most)


def _unlike(ranked: tuple[Pattern, ...], words: np.ndarray, most: int) -> tuple[Pattern, ...]:
    """Take patterns in order, passing over any that matches much the same words as one taken."""
    matches = occurrences(table_of(ranked), words).T
    taken: list[int] = []
    for index, own in enumerate(matches):
        if len(taken) == most:
            break
        shared, either = (matches[taken] & own).sum(axis=1), (matches[taken] | own).sum(axis=1)
        if np.all(shared <= MOST_OVERLAP * either):
            taken.append(index)
    return tuple(ranked[index] for index in taken)
