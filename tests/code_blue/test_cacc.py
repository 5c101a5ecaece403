from math import log, sqrt

import numpy as np
import pytest

from streams.code_blue.cacc import cacc_cuts


def coefficient(values, is_case, cuts):
    table = np.zeros((len(cuts) + 1, 2))
    np.add.at(table, (np.searchsorted(sorted(cuts), values), is_case.astype(int)), 1)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(values)
    y = ((table - expected) ** 2 / expected).sum() / log(len(table))
    return sqrt(y / (y + len(values)))


def by_brute_force(values, is_case):
    distinct = np.unique(values)
    left, cuts, best = list((distinct[1:] + distinct[:-1]) / 2), [], 0
    while left:
        cut = max(left, key=lambda cut: coefficient(values, is_case, [*cuts, cut]))
        if coefficient(values, is_case, [*cuts, cut]) <= best:
            break
        cuts.append(cut)
        left.remove(cut)
        best = coefficient(values, is_case, cuts)
    return sorted(cuts)


@pytest.mark.parametrize("seed", range(20))
def test_random_values_get_the_cuts_that_the_definition_gives(seed):
    random = np.random.default_rng(seed)
    values = random.integers(0, 12, 500).astype(float)
    is_case = random.random(500) < (random.random(12) ** 3)[values.astype(int)]
    assert cacc_cuts(values, is_case, most=12) == by_brute_force(values, is_case)


def test_cases_at_both_extremes_get_a_cut_on_each_side():
    values = np.arange(30.0)
    assert cacc_cuts(values, (values < 10) | (values >= 20)) == [9.5, 19.5]


@pytest.mark.parametrize(
    ("values", "is_case"), [([1, 1, 1], [0, 1, 0]), ([1, 2], [1, 1]), ([1, 1, 2, 2], [0, 1, 0, 1])]
)
def test_values_that_tell_nothing_get_no_cuts(values, is_case):
    assert cacc_cuts(np.array(values, float), np.array(is_case, bool)) == []
