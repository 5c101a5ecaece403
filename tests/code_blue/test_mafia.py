import gzip
from itertools import combinations

import numpy as np
import pytest

from streams.code_blue.mafia import TooManyItemsetsError, maximal_itemsets

KNOWN_ANSWERS = {
    "chess": {2877: 34, 2557: 226, 2238: 891, 1918: 3323, 1598: 11463},
    "mushroom": {3250: 41, 1625: 158, 813: 547, 407: 1442},
    "retail": {882: 78, 441: 284, 89: 3452},
}


def by_brute_force(present, minimum):
    items = range(present.shape[1])
    subsets = (subset for size in items for subset in combinations(items, size + 1))
    frequent = {frozenset(s) for s in subsets if present[:, s].all(axis=1).sum() >= minimum}
    maximal = (s for s in frequent if all(i in s or s | {i} not in frequent for i in items))
    return sorted(tuple(sorted(s)) for s in maximal)


@pytest.mark.parametrize("seed", range(60))
def test_random_transactions_give_the_sets_that_brute_force_gives(seed):
    random = np.random.default_rng(seed)
    shape = random.choice([1, 5, 30, 64, 65, 300]), random.integers(1, 11)
    present = random.random(shape) < random.random(shape[1]) * 1.3
    present[:, -1] |= present[:, 0]
    transactions = [random.permutation(np.flatnonzero(row)).tolist() for row in present]
    for minimum in {1, 2, shape[0] // 10 + 1, shape[0] // 3 + 1, shape[0]}:
        assert sorted(maximal_itemsets(transactions, minimum)) == by_brute_force(present, minimum)


def test_hundreds_of_sets_with_one_first_item_are_each_found_once():
    halves = list(combinations(range(12), 6))
    assert sorted(maximal_itemsets(list(map(list, halves)), 1)) == halves


def test_a_set_in_every_transaction_is_found():
    assert maximal_itemsets([[3, 1], [1, 3, 4]], 2) == [(1, 3)]


@pytest.mark.parametrize("transactions", [[], [[]], [[1], [2]]])
def test_nothing_frequent_gives_no_sets(transactions):
    assert maximal_itemsets(transactions, 2) == []


def test_an_explosion_stops_at_the_limit():
    transactions = [[item for item in range(60) if item != absent] for absent in range(60)]
    with pytest.raises(TooManyItemsetsError, match="limit of 1,000"):
        maximal_itemsets(transactions, 30, limit=1000)


@pytest.mark.parametrize("name", KNOWN_ANSWERS)
def test_the_fimi_data_sets_give_their_known_counts(real_data, name):
    with gzip.open(real_data / "itemsets" / f"{name}.dat.gz") as lines:
        transactions = [list(map(int, line.split())) for line in lines]
    counts = {least: len(maximal_itemsets(transactions, least)) for least in KNOWN_ANSWERS[name]}
    assert counts == KNOWN_ANSWERS[name]
