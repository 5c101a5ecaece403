import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

from streams.hypotension.default.bags import SOFTNESS, Bags, fit_weights


def test_weights_are_those_that_minimise_the_plainly_written_loss():
    random = np.random.default_rng(0)
    sizes = random.integers(1, 6, 80)
    features = random.random((sizes.sum(), 3), np.float32)
    each = np.split(features.astype(float), np.cumsum(sizes)[:-1])
    positive = random.random(80) < expit([4 * (bag @ [2, 1, -2]).max() - 4 for bag in each])
    weights, ridge = random.uniform(0.5, 2, 80), 0.1

    def loss(line):
        peaks = [SOFTNESS * logsumexp(bag @ line[1:] / SOFTNESS, b=1 / len(bag)) for bag in each]
        risk = expit(line[0] + np.array(peaks))
        penalty = ridge * np.sum((line[1:] * features.std(axis=0)) ** 2) / 2
        surprise = -np.log(np.where(positive, risk, 1 - risk))
        return weights @ surprise / weights[positive].sum() + penalty

    expected = minimize(loss, np.zeros(4), bounds=[(None, None)] + [(0, None)] * 3).x[1:]
    found = fit_weights(features, Bags(features, features, sizes, positive, weights), ridge)
    assert found == pytest.approx(expected, abs=0.02)
    assert found[0] > 1
    assert found[2] == 0


def test_each_bag_has_one_peak_even_with_ties():
    bags = Bags(None, None, np.array([2, 3, 1]), None, None)
    assert bags.peaks(np.array([1.0, 5, 2, 2, 0, -1])).tolist() == [1, 2, 5]
