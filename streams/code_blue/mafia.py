"""Maximal frequent itemsets by MAFIA (Burdick, Calimlim and Gehrke 2001).

The search is depth first over vertical bitmaps. Each first item gets bitmaps of only the
transactions that hold it, and is checked against only the maximal sets that hold it, which
keeps sparse data as cheap as dense.
"""

from array import array
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numba.extending import intrinsic

from streams.compiled import compiled

_ONE = np.uint64(1)
# A search that visits this many nodes for each set that it may return has exploded too.
_NODES_PER_SET = 100


class TooManyItemsetsError(ValueError):
    """The support is so low that the search passed its limit."""


def maximal_itemsets(
    transactions: Sequence[list[int]], minimum_count: int, limit: int = 100_000
) -> list[tuple[int, ...]]:
    """Every set that is in `minimum_count` transactions or more and in no larger such set.

    Items are small whole numbers from 0, each at most once in a transaction. Each set is sorted.

    >>> sorted(maximal_itemsets([[1, 2, 3], [1, 2], [2, 3], [4]], 2))
    [(1, 2), (2, 3)]
    """
    minimum_count = max(1, minimum_count)
    lengths = np.fromiter(map(len, transactions), np.int64, len(transactions))
    flat = array("I")  # three times as fast as numpy at reading Python's integers
    for transaction in transactions:
        flat.fromlist(transaction)
    items = np.frombuffer(flat, np.uint32)
    counts = np.bincount(items)
    rarest_first = np.argsort(counts, kind="stable")
    frequent = rarest_first[counts[rarest_first] >= minimum_count]
    ranks = np.full(len(counts), -1)
    ranks[frequent] = np.arange(len(frequent))

    rows, places, starts = _index(items, lengths, ranks, counts[frequent])
    found, complete = _mine(rows, places, starts, minimum_count, limit)
    if not complete:
        raise TooManyItemsetsError(f"the search for maximal sets passed its limit of {limit:,}")
    members, ends = frequent[found].tolist(), np.flatnonzero(found < 0).tolist()
    return [tuple(sorted(members[start + 1 : end])) for start, end in pairwise([-1, *ends])]


@intrinsic  # type: ignore[untyped-decorator]
def _count_bits(_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, values: builder.ctpop(values[0])


@compiled
def _index(
    items: np.ndarray, lengths: np.ndarray, ranks: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The transactions as rising ranks, each ended by -1, and where each rank is in them."""
    starts = np.zeros(len(counts) + 1, np.int64)
    starts[1:] = np.cumsum(counts)
    places, cursor = np.empty(starts[-1], np.int32), starts[:-1].copy()
    free = np.empty(len(lengths), np.int32)
    read = size = 0
    for transaction, length in enumerate(lengths):
        free[transaction] = size
        for item in items[read : read + length]:
            if ranks[item] >= 0:
                places[cursor[ranks[item]]] = transaction
                cursor[ranks[item]] += 1
                size += 1
        read, size = read + length, size + 1

    rows = np.full(size, -1, np.int32)
    for rank in range(len(counts)):
        for entry in range(starts[rank], starts[rank + 1]):
            transaction = places[entry]
            places[entry] = free[transaction]
            rows[free[transaction]] = rank
            free[transaction] += 1
    return rows, places, starts


@compiled
def _mine(
    rows: np.ndarray, places: np.ndarray, starts: np.ndarray, minimum: int, limit: int
) -> tuple[np.ndarray, bool]:
    """The maximal sets, each ended by -1, and whether the search stayed within its limit."""
    size = len(starts) - 1
    found = [0 for _ in range(0)]
    # The places in `found` of each item form a chain, from `newest` back through `earlier`.
    earlier, newest = [0 for _ in range(0)], np.full(size, -1)
    allowance = np.array([limit, limit * _NODES_PER_SET])
    column = np.empty(size, np.int64)
    for first in range(size):
        own = places[starts[first] : starts[first + 1]]
        partners, bitmaps = _project(rows, own, minimum, column)

        known, place = 0, newest[first]
        while place >= 0:
            known, place = known + 1, earlier[place]
        holders = np.zeros((known // 64 + 1, len(partners)), np.uint64)
        place = newest[first]
        for number in range(known):
            member = place + 1
            while found[member] >= 0:
                if column[found[member]] >= 0:
                    _set_bit(holders[:, column[found[member]]], number)
                member += 1
            place = earlier[place]

        sets = _search(bitmaps, len(own), minimum, holders, known, allowance)
        for index, member in enumerate(sets):
            if index == 0 or sets[index - 1] < 0:
                found.append(first)
                earlier.append(-1)
            item = partners[member] if member >= 0 else -1
            earlier.append(newest[item])
            if item >= 0:
                newest[item] = len(found)
            found.append(item)
        if allowance.min() < 0:
            break
    return np.array(found, np.int64), allowance.min() >= 0


@compiled
def _project(
    rows: np.ndarray, places: np.ndarray, minimum: int, column: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The items that often follow these places, and their bitmaps. Notes each one's `column`."""
    column[:] = 0
    for place in places:
        at = place + 1
        while rows[at] >= 0:
            column[rows[at]] += 1
            at += 1
    partners = np.flatnonzero(column >= minimum)
    column[:] = -1
    column[partners] = np.arange(len(partners))

    bitmaps = np.zeros((len(partners), (len(places) + 63) // 64), np.uint64)
    for number in range(len(places) if len(partners) else 0):
        at, word, bit = places[number] + 1, number >> 6, _ONE << np.uint64(number & 63)
        while rows[at] >= 0:
            if column[rows[at]] >= 0:
                bitmaps[column[rows[at]], word] |= bit
            at += 1
    return partners, bitmaps


@compiled
def _search(
    bitmaps: np.ndarray,
    transactions: int,
    minimum: int,
    holders: np.ndarray,
    known: int,
    allowance: np.ndarray,
) -> list[int]:
    """The new maximal sets of one projection, each sorted and ended by -1.

    `holders` has, for each item, a bit for each of the `known` sets. `allowance` is how many
    more sets may be found and nodes visited.
    """
    size, width = bitmaps.shape
    found = [0 for _ in range(0)]
    head, heads = np.empty(size, np.int64), np.zeros(size + 1, np.int64)
    # A node's tail is in falling order of support, and is used up from its end.
    tail, tails = np.empty((size + 1, size), np.int32), np.zeros(size + 1, np.int64)
    supports = np.empty((size + 1, size), np.int32)
    # A node's bitmap is compressed to the words that are not zero, and where they are.
    words, at = np.empty((size + 1, width), np.uint64), np.empty((size + 1, width), np.uint32)
    widths = np.full(size + 1, width)
    words[0], at[0] = ~np.uint64(0), np.arange(width)

    depth, support, candidates = 0, transactions, np.arange(size).astype(np.int32)
    while allowance[0] >= 0 and allowance[1] >= 0:
        allowance[1] -= 1
        tails[depth] = 0
        for item in candidates:
            bits = np.uint64(0)
            for word in range(widths[depth]):
                bits += _count_bits(words[depth, word] & bitmaps[item, at[depth, word]])
            count = int(bits)
            if count == support:  # parent equivalence: no need to branch on it
                head[heads[depth]] = item
                heads[depth] += 1
            elif count >= minimum:  # dynamic reordering
                slot = tails[depth]
                while slot and supports[depth, slot - 1] < count:
                    tail[depth, slot] = tail[depth, slot - 1]
                    supports[depth, slot] = supports[depth, slot - 1]
                    slot -= 1
                tail[depth, slot], supports[depth, slot] = item, count
                tails[depth] += 1

        if not tails[depth] and not _is_held(holders, known, head[: heads[depth]], tail[0, :0]):
            if known == 64 * len(holders):
                holders = np.concatenate((holders, np.zeros_like(holders)))
            for member in head[: heads[depth]]:
                _set_bit(holders[:, member], known)
                found.append(member)
                slot = len(found) - 1
                while slot and found[slot - 1] > member:
                    found[slot - 1], found[slot] = member, found[slot - 1]
                    slot -= 1
            found.append(-1)
            known += 1
            allowance[0] -= 1

        # HUTMFI: leave a node whose head and tail are within a known set. That is FHUT as well,
        # for a head and tail that proved frequent together have just become a known set.
        while not tails[depth] or _is_held(
            holders, known, head[: heads[depth]], tail[depth, : tails[depth]]
        ):
            depth -= 1
            if depth < 0:
                return found

        tails[depth] -= 1
        item, support = tail[depth, tails[depth]], supports[depth, tails[depth]]
        candidates = tail[depth, : tails[depth]]
        kept = 0
        for word in range(widths[depth]):
            bits = words[depth, word] & bitmaps[item, at[depth, word]]
            words[depth + 1, kept], at[depth + 1, kept] = bits, at[depth, word]
            kept += bits != 0
        head[heads[depth]] = item
        depth += 1
        widths[depth], heads[depth] = kept, heads[depth - 1] + 1
    return found


@compiled
def _is_held(holders: np.ndarray, known: int, head: np.ndarray, tail: np.ndarray) -> bool:
    """Whether a known set holds all of these items. The newest sets are the likeliest."""
    for word in range((known - 1) >> 6, -1, -1):
        common = ~np.uint64(0)
        for item in head:
            common &= holders[word, item]
        if common:
            for item in tail:
                common &= holders[word, item]
            if common:
                return True
    return False


@compiled
def _set_bit(words: np.ndarray, number: int) -> None:
    words[number >> 6] |= _ONE << np.uint64(number & 63)
