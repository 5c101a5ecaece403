import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from streams.code_blue.calibration import fit_intercept, fit_slope
from streams.code_blue.regression import PeriodLoss, fit_weights


def test_the_slopes_of_the_loss_are_its_finite_differences():
    random = np.random.default_rng(0)
    sizes = random.integers(1, 6, 40)
    loss = PeriodLoss(random.random((sizes.sum(), 4)), sizes, np.arange(40) < 10)
    point = random.normal(size=5)
    _, along_intercept, slopes = loss(point[0], point[1:])
    numeric = approx_fprime(point, lambda at: loss(at[0], at[1:])[0])
    assert [along_intercept, *slopes] == pytest.approx(numeric, abs=1e-5)


def test_periods_of_one_moment_give_ordinary_ridge_regression_unless_a_sign_is_barred():
    random = np.random.default_rng(0)
    features = random.random((2000, 3))
    is_case = random.random(2000) < expit(features @ [2, -2, 1] - 2)
    loss = PeriodLoss(features, np.ones(2000, int), is_case)
    ordinary = LogisticRegression(C=1 / (0.01 * 2000), class_weight="balanced")
    free = fit_weights(loss, np.hstack([np.eye(3), -np.eye(3)]), ridge=0.01, lasso=0)
    assert free == pytest.approx(ordinary.fit(features, is_case).coef_[0], abs=0.02)
    assert np.sign(fit_weights(loss, np.eye(3), ridge=0.01, lasso=0)).tolist() == [1, 0, 1]


def test_calibration_finds_the_slope_and_intercept_that_made_the_outcomes():
    random = np.random.default_rng(0)
    sums = random.normal(0, 2, 50_000)
    positive = random.random(50_000) < expit(0.6 * sums - 3)
    slope = fit_slope(sums, positive)
    assert (slope, fit_intercept(slope * sums, positive)) == pytest.approx((0.6, -3), abs=0.06)
