"""Find gap-constrained patterns in a word."""

from collections.abc import Sequence

import numpy as np

from streams.compiled import compiled
from streams.hypotension.mining import following

_GAP, _LENGTH, _SYMBOLS = range(3)


def pattern_table(patterns: Sequence[tuple[int, Sequence[int]]]) -> np.ndarray:
    """Lay out patterns, each a gap and its symbols, for `occurs`."""
    longest = max((len(symbols) for _, symbols in patterns), default=0)
    table = np.zeros((len(patterns), _SYMBOLS + longest), np.int32)
    for row, (gap, symbols) in zip(table, patterns, strict=True):
        row[: _SYMBOLS + len(symbols)] = gap, len(symbols), *symbols
    return table


@compiled
def occurs(table: np.ndarray, row: int, word: np.ndarray) -> bool:
    ends = np.uint64(word[table[row, _SYMBOLS]])
    for place in range(1, table[row, _LENGTH]):
        if not ends:
            break
        ends = following(ends, table[row, _GAP]) & np.uint64(word[table[row, _SYMBOLS + place]])
    return bool(ends)


@compiled
def occurrences(table: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Whether each word holds each pattern, as `[word, pattern]`."""
    found = np.empty((len(words), len(table)), np.bool_)
    for index in range(len(words)):
        word = words[index]
        for row in range(len(table)):
            found[index, row] = occurs(table, row, word)
    return found
