"""The default model's words: SAX with cuts in mmHg, on levels and on falls, at two scales.

Each symbol means "this bad or worse", so several can hold in one segment, and a pattern that
matches a fall also matches a deeper one. A model file names these, so they must not change.
"""

from collections.abc import Sequence
from typing import Final

import numpy as np

from streams.compiled import compiled
from streams.hypotension.sax import segment_means

SEGMENTS: Final = 10
SEGMENT_MINUTES: Final = (3, 10)
LEVELS: Final = (75, 70, 65, 60)
FALLS: Final = (2, 4, 8)

STEPS: Final = (
    *(f"was {level} mmHg or less" for level in LEVELS),
    *(f"fell {fall} mmHg or more" for fall in FALLS),
)
ALPHABET: Final = len(STEPS)
SYMBOLS: Final = ALPHABET * len(SEGMENT_MINUTES)


@compiled
def spell_scales(trace: np.ndarray, shift: float, word: np.ndarray) -> None:
    """Fill `word` with one alphabet for each scale, as if pressures were `shift` mmHg higher."""
    word[:] = 0
    for scale, minutes in enumerate(SEGMENT_MINUTES):
        means, first = segment_means(trace, SEGMENTS + 1, minutes), scale * ALPHABET
        for place in range(SEGMENTS):
            earlier, value = means[place], means[place + 1]
            if not value:
                continue
            for symbol, level in enumerate(LEVELS):
                word[first + symbol] |= (value + shift <= level) << place
            for symbol, fall in enumerate(FALLS):
                word[first + len(LEVELS) + symbol] |= (earlier - value >= fall) << place


def symbols_of(segment_minutes: int, steps: Sequence[str]) -> list[int]:
    """Where a pattern's steps are in the word."""
    if segment_minutes not in SEGMENT_MINUTES:
        raise ValueError(f"a pattern's segments last one of {SEGMENT_MINUTES} minutes")
    if unknown := set(steps) - set(STEPS):
        raise ValueError(f"a pattern has the unknown step {min(unknown)!r}")
    first = SEGMENT_MINUTES.index(segment_minutes) * ALPHABET
    return [first + STEPS.index(step) for step in steps]


def in_words(segment_minutes: int, gap: int, steps: Sequence[str]) -> str:
    """
    >>> in_words(3, 1, [STEPS[5], STEPS[2]])
    'In the last 30 min, MAP fell 4 mmHg or more, then within 6 min was 65 mmHg or less'
    """
    joined = f", then within {(gap + 1) * segment_minutes} min ".join(steps)
    return f"In the last {SEGMENTS * segment_minutes} min, MAP {joined}"
