from math import isnan

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from streams.learning.curves import LOWEST, Curve


def curve_of(risks, positives, stays=None):
    stays = np.array(stays or [0] * len(risks))
    return Curve.of_samples(np.array(risks, float), np.array(positives), stays, stays.max() + 1)


WORKED = curve_of([0.9, 0.8, 0.7, 0.7, 0.1, LOWEST], [1, 0, 1, 0, 0, 1], [0, 0, 1, 1, 1, 2])


def test_auroc_counts_a_tie_as_half():
    # The three positives outrank 3, 1.5 and 0 of the three negatives.
    assert WORKED.auroc() == pytest.approx(4.5 / 9)


def test_average_precision_takes_tied_samples_together():
    assert WORKED.average_precision() == pytest.approx((1 / 1 + 2 / 4 + 3 / 6) / 3)


@pytest.mark.parametrize(("recall", "burden"), [(1 / 3, 0), (0.6, 2 / 3), (0.8, 1)])
def test_burden_is_the_least_that_reaches_the_recall(recall, burden):
    assert WORKED.burden(recall) == pytest.approx(burden)


def test_one_threshold_gives_its_recall_and_burden():
    assert [measure(np.ones(3)) for measure in WORKED.at(0.8)] == pytest.approx([1 / 3, 1 / 3])


def test_stays_with_no_positive_have_no_measure():
    curve = curve_of([0.2, 0.4], [0, 0])
    assert all(map(isnan, (curve.auroc(), curve.average_precision(), curve.burden(0.6))))


@pytest.mark.parametrize("seed", range(10))
def test_weighted_condensed_and_cut_down_curves_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    risks, stays = random.integers(0, 60, 300) / 60, random.integers(0, 12, 300)
    positives, weights = random.random(300) < risks / 3, random.integers(0, 4, 12).astype(float)
    whole = Curve.of_samples(risks, positives, stays, 12)

    for curve in (whole, whole.condensed(), whole.only(weights > 0)):
        for measured, expected in (
            (curve.auroc, roc_auc_score),
            (curve.average_precision, average_precision_score),
        ):
            wanted = expected(positives, risks, sample_weight=weights[stays])
            assert measured(weights) == pytest.approx(wanted)
