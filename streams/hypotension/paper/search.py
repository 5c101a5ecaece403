"""Mine the patterns of both classes, and choose the settings by cross-validation."""

from itertools import product
from math import ceil, floor
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from streams.errors import InputError
from streams.hypotension.matching import occurrences
from streams.hypotension.mining import Pattern, distinguishing
from streams.hypotension.paper.model import Voter, table_of
from streams.hypotension.sax import normal_cuts, spell_all
from streams.hypotension.settings import PaperSettings
from streams.learning.curves import Curve
from streams.progress import progress

_ROUNDING = 1e-9


class Choice(NamedTuple):
    alphabet: int
    gap: int
    length: int
    min_support: float
    max_support: float


def elect(words: np.ndarray, positive: np.ndarray, choice: Choice, most: int) -> tuple[Voter, ...]:
    """The strongest patterns of each class against the other. Each class has one vote in all."""
    bits, voters = words.T[:, :, None], []
    for own, sign in ((positive, 1), (~positive, -1)):
        sizes = int(own.sum()), int((~own).sum())
        least = ceil(choice.min_support * sizes[0] - _ROUNDING)
        limit = floor(choice.max_support * sizes[1] + _ROUNDING)
        found = distinguishing(bits[:, own], bits[:, ~own], least, limit, choice.gap, choice.length)
        strongest = _strongest(found, *sizes)[:most]
        for pattern in strongest:
            letters = "".join(ascii_lowercase[symbol] for symbol in pattern.symbols)
            voters.append(Voter(letters, round(sign / len(strongest), 6)))
    return tuple(voters)


def margins(words: np.ndarray, voters: tuple[Voter, ...], gap: int) -> np.ndarray:
    """The share of the episode patterns that each word holds, less that of the others."""
    votes = np.array([voter.vote for voter in voters])
    matches = occurrences(table_of(voters, gap), words)
    return np.asarray(np.einsum("wp,p->w", matches, votes).round(9))


def search(
    windows: np.ndarray, positive: np.ndarray, folds: np.ndarray, settings: PaperSettings
) -> Choice:
    """The choice whose held-out votes rank the windows best; of equals, the first."""
    lists = settings.alphabets, settings.gaps, settings.lengths
    supports = settings.min_supports, settings.max_supports
    choices = [Choice(*c) for c in product(*lists, *supports) if c[-2] > c[-1]]
    if not choices:
        raise InputError("Some hypotension.min_supports must be above hypotension.max_supports.")
    words = {size: spell_all(windows, normal_cuts(size)) for size in settings.alphabets}

    def held_out_auroc(choice: Choice) -> float:
        spelled, scores = words[choice.alphabet], np.zeros(len(windows))
        voters = elect(spelled, positive, choice, settings.voters)
        if {voter.vote > 0 for voter in voters} != {True, False}:
            return -1.0
        for fold in np.unique(folds):
            held = folds == fold
            voters = elect(spelled[~held], positive[~held], choice, settings.voters)
            scores[held] = margins(spelled[held], voters, choice.gap)
        return Curve.of_samples(scores, positive, np.zeros(len(scores)), 1).auroc()

    aurocs = []
    with progress("Searching SAX settings", len(choices)) as advance:
        parallel = Parallel(-1, prefer="threads", return_as="generator")
        for auroc in parallel(map(delayed(held_out_auroc), choices)):
            aurocs.append(auroc)
            advance(1)
    if max(aurocs) < 0:
        raise InputError(
            "No setting gives patterns for both classes. Lower hypotension.min_supports, or "
            "raise hypotension.max_supports."
        )
    return choices[int(np.argmax(aurocs))]


def _strongest(patterns: list[Pattern], own: int, other: int) -> list[Pattern]:
    return sorted(patterns, key=lambda p: p.negatives * own - p.positives * other)
