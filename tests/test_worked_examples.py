"""Textbook values, small enough to work out on paper."""

import numpy as np
import pytest

import jaxpen as jp
from tests.assertions import assert_close

X = np.array([[0.0, 1.0], [1.0, 0.0], [2.0, 1.0]])
Y = np.array([2.0, 3.0, 5.0])
INTERCEPT, COEF = 2.0, np.array([1.0, 0.5])
OBJECTIVES = [  # lam, rho, penalty, total
    (0.6, 0.0, 0.375, 0.45833),
    (0.2, 1.0, 0.3, 0.38333),
    (0.3, 0.4, 0.2925, 0.37583),
]


@pytest.mark.parametrize(("lam", "rho", "penalty", "total"), OBJECTIVES)
def test_objective_at_a_proposed_point(lam, rho, penalty, total):
    value = jp.objective(X, Y, INTERCEPT, COEF, lam, rho)
    assert value.loss == pytest.approx(1 / 12, rel=1e-12)
    assert value.penalty == pytest.approx(penalty, rel=1e-12)
    assert value.total == pytest.approx(total, abs=5e-6)


def test_lasso_penalty_takes_absolute_values():
    assert jp.objective(X, Y, 0.0, np.array([-2.0, 1.0]), 0.1).penalty == pytest.approx(0.3)


@pytest.mark.parametrize(("lam", "rho"), [row[:2] for row in OBJECTIVES])
def test_minimizer_has_zero_mean_residual_and_beats_the_proposed_point(lam, rho):
    fit = jp.fit(X, Y, lam, rho)
    report = jp.check(fit, X, Y)
    assert report.intercept_gradient == pytest.approx(0, abs=1e-12)
    assert report.residual_sum == pytest.approx(0, abs=1e-12)
    assert np.mean(Y - fit.predict(X)) == pytest.approx(0, abs=1e-12)
    fitted = jp.objective(X, Y, fit.intercept, fit.coef, lam, rho)
    assert fitted.total <= jp.objective(X, Y, INTERCEPT, COEF, lam, rho).total


@pytest.mark.parametrize(
    ("x", "y", "convention", "lam", "intercept", "slope", "total"),
    [
        ((-1, 0, 1), (0, 2, 4), "sum", 2, 2, 1, 4),
        ((-1, 0, 1), (0, 2000, 4000), "sum", 2, 2000, 1000, 4_000_000),
        ((-2, 0, 2), (1000, 4000, 7000), "sum", 4, 4000, 1000, 6_000_000),
        ((-2, 0, 2), (1, 4, 7), "sum", 4, 4, 1, 6),
        ((-2, 0, 2), (1, 4, 7), "sum", 4e-6, 4, 1.5, None),
        ((-1, 0, 1), (2, 0, 4), "sum", 6, 2, 0.25, 7.5),
        ((-1, 0, 1), (2, 0, 4), "mean", 2, 2, 0.25, 2.5),
        ((-1, 0, 1), (0, 2, 4), "glmnet", 1.088662, 2, 1, None),
    ],
)
def test_ridge_on_one_predictor(x, y, convention, lam, intercept, slope, total):
    x, y = list(x), list(y)
    fit = jp.fit(x, y, lam, 0, convention=convention)
    assert_close(fit.intercept, intercept)
    assert_close(fit.coef, [slope])
    if total is not None:
        value = jp.objective(x, y, fit.intercept, fit.coef, lam, 0, convention=convention)
        assert_close(value.total, total)


@pytest.mark.parametrize(
    ("cross_product", "sum_of_squares", "lam", "unit", "slope"),
    [
        (15, 5, 5, 1, 1.5),
        (15, 5, 5, -2, -3),
        (24, 4, 8, 1, 2),
        (24, 4, 8, 0.1, 0.2),
        (24, 4, 0.08, 0.1, 0.5882),
    ],
)
def test_ridge_slope_from_sums(cross_product, sum_of_squares, lam, unit, slope):
    x = np.array([-1.0, 0.0, 1.0]) * np.sqrt(sum_of_squares / 2)
    y = 7 + x * cross_product / sum_of_squares
    fit = jp.fit(x, unit * y, lam, 0, convention="sum")
    assert fit.coef[0] == pytest.approx(slope, abs=5e-5)


def test_ridge_keeps_its_lam_when_y_changes_units():
    slopes, lam = np.array([2.0, -1.0]), 3.0
    centred = X - X.mean(axis=0)
    residual = centred @ np.linalg.solve(centred.T @ centred, len(X) * lam * slopes)
    fit = jp.fit(X, 5 + X @ slopes + residual, lam, 0)
    assert_close(fit.intercept, 5)
    assert_close(fit.coef, slopes)

    rescaled = fit.rescale_response(0.01)
    assert_close(rescaled.intercept, 0.05)
    assert_close(rescaled.coef, [0.02, -0.01])
    assert_close([rescaled.lam, rescaled.rho], [3, 0], 1e-12)


@pytest.mark.parametrize("unit", [1, 1000])
def test_mean_convention_to_sum_convention(unit):
    from_n = jp.convert_penalty(0.75, 0, source="mean", target="sum", n=8)
    from_y = jp.convert_penalty(0.75, 0, source="mean", target="sum", y=unit * np.arange(8.0))
    assert_close(from_n, [6, 0], 1e-12)
    assert_close(from_y, [6, 0], 1e-12)


@pytest.mark.parametrize("c", [1000, 0.01, -2])
@pytest.mark.parametrize(
    ("design", "lam"), [(X, 0.6), (X[:, [0, 0]], 0.0)], ids=["ridge", "rank_deficient"]
)
def test_ridge_is_linear_in_y(design, lam, c):
    fit, scaled = jp.fit(design, Y, lam, 0), jp.fit(design, c * Y, lam, 0)
    assert_close(scaled.coef, c * fit.coef)
    assert_close(scaled.intercept, c * fit.intercept)
    total = jp.objective(design, Y, fit.intercept, fit.coef, lam, 0).total
    scaled_total = jp.objective(design, c * Y, scaled.intercept, scaled.coef, lam, 0).total
    assert_close(scaled_total, c**2 * total)
