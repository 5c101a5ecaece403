"""ConSGapMiner (Ji, Bailey and Dong 2005): gap-constrained sequential patterns, on bitsets.

A sequence holds a pattern when each next symbol follows within `gap` + 1 positions. A pattern's
support is the number of sequences that hold it.

>>> positives, negatives = bitsets([[2, 1, 0, 1], [0, 0, 2]], 3), bitsets([[1, 2, 0, 1]], 3)
>>> [found.symbols for found in distinguishing(positives, negatives, 1, 0, gap=0)]
[(0, 0), (0, 2), (1, 0), (2, 1)]
"""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np

from streams.compiled import compiled
from streams.errors import InputError

WORD_BITS: Final = 64
MOST_FREQUENT: Final = 2_000_000
MOST_DISTINGUISHING: Final = 30_000
# Words of bitset that one search may visit: a few seconds of work.
MOST_WORK: Final = 2_000_000_000

_KEEP_ALL: Final = -1
_ONE: Final = np.uint64(1)


class TooManyPatternsError(InputError):
    """The search would not end in reasonable time."""


class Pattern(NamedTuple):
    symbols: tuple[int, ...]
    positives: int
    negatives: int


def bitsets(sequences: Sequence[Sequence[int]] | np.ndarray, alphabet: int) -> np.ndarray:
    """Where each symbol stands, as uint64 `[symbol, sequence, word]`.

    A value outside the alphabet takes up a position and matches nothing.
    """
    words = max(1, -(-max(map(len, sequences), default=0) // WORD_BITS))
    padded = np.full((len(sequences), words * WORD_BITS), -1, np.int16)
    for row, sequence in zip(padded, sequences, strict=True):
        row[: len(sequence)] = sequence
    stands = padded == np.arange(alphabet)[:, None, None]
    return np.packbits(stands, axis=2, bitorder="little").view("<u8")


def frequent(
    sequences: np.ndarray, min_support: int, gap: int, max_length: int | None = None
) -> dict[tuple[int, ...], int]:
    """Every pattern that at least `min_support` of the `bitsets` hold, with its support."""
    rows = _mine(sequences, sequences.shape[1], min_support, _KEEP_ALL, gap, max_length)
    return dict(zip(_symbols(rows), rows[:, _POSITIVES].tolist(), strict=True))


def distinguishing(
    positives: np.ndarray,
    negatives: np.ndarray,
    min_positives: int,
    max_negatives: int,
    gap: int,
    max_length: int | None = None,
) -> list[Pattern]:
    """The minimal patterns that are common in one set of `bitsets` and rare in the other.

    Minimal: no proper subsequence, with any gaps, is also distinguishing. Shortest come first.
    """
    words = max(positives.shape[2], negatives.shape[2])
    both = np.concatenate(
        [np.pad(s, ((0, 0), (0, 0), (0, words - s.shape[2]))) for s in (positives, negatives)], 1
    )
    rows = _mine(both, positives.shape[1], min_positives, max(0, max_negatives), gap, max_length)
    rows = rows[np.argsort(rows[:, _LENGTH], kind="stable")]
    rows = rows[_minimal(rows)]
    supports = rows[:, [_POSITIVES, _NEGATIVES]].tolist()
    return [Pattern(s, *support) for s, support in zip(_symbols(rows), supports, strict=True)]


# The columns of a row that describes a pattern.
_POSITIVES, _NEGATIVES, _LENGTH, _SYMBOLS = range(4)


def _symbols(rows: np.ndarray) -> list[tuple[int, ...]]:
    lengths = rows[:, _LENGTH].tolist()
    return [tuple(row[:n]) for row, n in zip(rows[:, _SYMBOLS:].tolist(), lengths, strict=True)]


def _mine(
    bits: np.ndarray, positives: int, least: int, most: int, gap: int, max_length: int | None
) -> np.ndarray:
    if not 0 <= gap < WORD_BITS - 1:
        raise InputError(f"The gap must be from 0 to {WORD_BITS - 2}, not {gap}.")
    longest = bits.shape[2] * WORD_BITS
    limit = MOST_FREQUENT if most == _KEEP_ALL else MOST_DISTINGUISHING
    depth = min(max_length or longest, longest)
    rows, finished = _search(
        np.ascontiguousarray(bits), positives, max(1, least), most, gap, depth, limit, MOST_WORK
    )
    if not finished:
        raise TooManyPatternsError(
            f"There are too many patterns to search with a gap of {gap} and a length of up to "
            f"{depth}. Shorten the patterns, narrow the gap, or raise the minimum support."
        )
    return rows


@compiled
def _search(
    bits: np.ndarray,
    positives: int,
    least: int,
    most: int,
    gap: int,
    max_length: int,
    limit: int,
    work: int,
) -> tuple[np.ndarray, bool]:
    """Grow patterns depth first. Under a gap limit, only a prefix can rule a pattern out."""
    alphabet, sequences, words = bits.shape
    # For each prefix of the pattern: the sequences that hold it, positives first, and the
    # positions in each where its next symbol may stand.
    holders = np.empty((max_length + 1, sequences), np.uint32)
    reach = np.empty((max_length + 1, sequences, words), np.uint64)
    held, held_positive = np.empty(max_length + 1, np.int64), np.empty(max_length + 1, np.int64)
    holders[0], reach[0] = np.arange(sequences), ~np.uint64(0)
    held[0], held_positive[0] = sequences, positives

    rows, found = np.empty((256, _SYMBOLS + max_length), np.int32), 0
    pattern, depth = np.full(max_length, -1, np.int32), 0
    while depth >= 0:
        pattern[depth] += 1
        if pattern[depth] == alphabet:
            pattern[depth] = -1
            depth -= 1
            continue
        work -= held[depth] * words
        if work < 0 or found > limit:
            return rows[:0], False

        stands, split = bits[pattern[depth]], held_positive[depth]
        support = _extend(stands, holders, reach, depth, 0, split, 0)
        if support < least:
            continue
        total = _extend(stands, holders, reach, depth, split, held[depth], support)
        distinguishes = total - support <= most
        if distinguishes or most == _KEEP_ALL:
            if found == len(rows):
                rows = np.concatenate((rows, rows))
            rows[found, _POSITIVES], rows[found, _NEGATIVES] = support, total - support
            rows[found, _LENGTH] = depth + 1
            for place in range(max_length):
                rows[found, _SYMBOLS + place] = pattern[place]
            found += 1
        if not distinguishes and depth + 1 < max_length:
            depth += 1
            held[depth], held_positive[depth] = total, support
            _spread(reach[depth], total, gap)
    return rows[:found], True


@compiled
def _extend(
    stands: np.ndarray,
    holders: np.ndarray,
    reach: np.ndarray,
    depth: int,
    start: int,
    stop: int,
    kept: int,
) -> int:
    """Note, one level down, where the longer pattern ends in each sequence that holds it."""
    for index in range(start, stop):
        sequence, anywhere = holders[depth, index], np.uint64(0)
        for word in range(stands.shape[1]):
            ends = reach[depth, index, word] & stands[sequence, word]
            reach[depth + 1, kept, word] = ends
            anywhere |= ends
        holders[depth + 1, kept] = sequence
        kept += anywhere != 0
    return kept


@compiled
def _spread(ends: np.ndarray, count: int, gap: int) -> None:
    """Turn where a pattern ends into where its next symbol may stand."""
    for index in range(count):
        carried = np.uint64(0)
        for word in range(ends.shape[1]):
            own = ends[index, word]
            ends[index, word] = following(own, gap) | carried
            carried = np.uint64(0)
            for shift in range(1, gap + 2):
                carried |= own >> np.uint64(WORD_BITS - shift)


@compiled
def following(ends: np.uint64, gap: int) -> np.uint64:
    """The positions of one word that come after any of `ends`, with at most `gap` skipped."""
    reach = np.uint64(0)
    for _ in range(gap + 1):
        reach = (reach | ends) << _ONE
    return reach


@compiled
def _minimal(rows: np.ndarray) -> np.ndarray:
    """Which patterns, sorted by length, hold no shorter one."""
    kept, count = np.empty(len(rows), np.int64), 0
    for index in range(len(rows)):
        length, is_minimal = rows[index, _LENGTH], True
        for shorter in kept[:count]:
            needed, matched = rows[shorter, _LENGTH], 0
            if needed == length:
                break
            for place in range(length):
                # A shorter pattern is padded with -1, which stops the count at its end.
                matched += rows[index, _SYMBOLS + place] == rows[shorter, _SYMBOLS + matched]
            if matched == needed:
                is_minimal = False
                break
        if is_minimal:
            kept[count] = index
            count += 1
    return kept[:count]
