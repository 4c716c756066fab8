"""Default grids and ridge fits when one column is in much larger or smaller units."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import jaxpen as jp
from jaxpen.sklearn import LassoCV, RidgeCV
from jaxpen.solvers import affordable
from tests.assertions import assert_close
from tests.faults.data import make_classification, make_regression, scale_columns

TALL, WIDE = (400, 12), (40, 100)


@pytest.mark.parametrize(
    ("shape", "rho", "columns", "factor", "dtype"),
    [
        (TALL, 1.0, [0], 1e5, float),
        (TALL, 1.0, [1], 1e-7, float),
        (TALL, 1.0, [0, 5, 6], 1e10, float),
        (TALL, 0.5, [3], 1e8, float),
        (TALL, 0.0, [0], 1e7, float),
        (TALL, 0.0, [1], 1e-8, float),
        (TALL, 0.0, [0], 1e4, np.float32),
        (WIDE, 1.0, [0], 1e4, float),
        (WIDE, 1.0, [7], 1e8, float),
    ],
)
def test_cv_finds_the_error_of_equal_scales(shape, rho, columns, factor, dtype):
    X, y = make_regression(shape)
    result = jp.cv(scale_columns(X, columns, factor).astype(dtype), y, rho=rho)
    assert result.converged
    assert result.mean.min() < 1.2 * jp.cv(X, y, rho=rho).mean.min()


@pytest.mark.parametrize("rho", [0.0, 1.0])
def test_the_grid_of_another_family_covers_every_scale(rho):
    X, y = make_classification(TALL)
    result = jp.cv(scale_columns(X, [0], 1e6), y, rho=rho, family="binomial")
    assert result.mean.min() < 1.03 * jp.cv(X, y, rho=rho, family="binomial").mean.min()


@pytest.mark.parametrize(("shape", "ratio"), [(TALL, 1e-4), (WIDE, 1e-2)])
def test_similar_scales_leave_the_grid_unchanged(shape, ratio):
    X, y = make_regression(shape)
    lams = jp.path(scale_columns(X, [0], 2), y).lams
    assert lams[-1] / lams[0] == pytest.approx(ratio, rel=1e-12)


@pytest.mark.parametrize("estimator", [RidgeCV, LassoCV])
def test_estimators_cover_every_scale(estimator):
    X, y = make_regression(TALL)
    scaled = scale_columns(X, [0], 1e7)
    assert estimator().fit(scaled, y).score(scaled, y) > estimator().fit(X, y).score(X, y) - 0.002


def solve_ridge(X, y, lam):
    """Solve the normal equations on columns of equal length, which makes their scales harmless."""
    centered = X - X.mean(axis=0)
    hessian = centered.T @ centered / len(y) + lam * np.eye(X.shape[1])
    scale = np.sqrt(np.diag(hessian))
    return np.linalg.solve(hessian / np.outer(scale, scale), y @ centered / len(y) / scale) / scale


@pytest.mark.optimized
@pytest.mark.parametrize("factor", [1e4, 1e6, 1e9, 1e13])
@pytest.mark.parametrize("columns", [[0], [0, 3, 8, 50]])
def test_wide_ridge_is_the_minimizer(columns, factor):
    X, y = make_regression(WIDE)
    X = scale_columns(X, columns, factor * np.arange(1, len(columns) + 1))
    lams = [factor**2, 10.0, 0.01]
    for fit in [jp.fit(X, y, 0.01, 0), *jp.path(X, y, lams, 0)]:
        assert fit.converged
        assert_close(fit.coef * X.std(axis=0), solve_ridge(X, y, fit.lam) * X.std(axis=0))


@pytest.mark.parametrize("factor", [1e5, 1e9])
def test_wide_ridge_leave_one_out_equals_the_refits(factor):
    X, y = make_regression(WIDE)
    X, lams = scale_columns(X, [0], factor), [factor**2, 1.0, 0.01]
    expected = np.zeros(3)
    for row, index in np.ndindex(40, 3):
        others, responses = np.delete(X, row, axis=0), np.delete(y, row)
        coef = solve_ridge(others, responses, lams[index])
        expected[index] += (y[row] - responses.mean() - (X[row] - others.mean(axis=0)) @ coef) ** 2
    assert_close(jp.cv(X, y, lams, 0, folds="loo").mean, expected / 40, 1e-5)


@pytest.mark.parametrize(("family", "rho"), [("gaussian", 0.01), ("binomial", 0.0)])
def test_the_dual_solver_accepts_a_dominant_column(family, rho):
    X, y = make_classification((40, 300))
    X = scale_columns(X, [0], 1e9)
    fit = jp.fit(X, y, 0.1, rho, family=family)
    assert jp.check(fit, X, y).kkt < 1e-10


@pytest.mark.parametrize("row_count", [700, 2000])
def test_ridge_on_a_frame_with_many_levels(row_count):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.integers(440, size=row_count) for name in "ab"})
    frame["value"] = 1e7 * rng.normal(size=row_count)
    y = frame["value"] / 1e7 + frame["a"] % 3 + rng.normal(size=row_count)
    X = pd.get_dummies(frame, columns=["a", "b"]).to_numpy(float)
    expected = (X - X.mean(axis=0)) @ solve_ridge(X, y.to_numpy(), 0.01) + y.mean()
    assert_close(jp.fit(frame, y, 0.01, 0, categorical=["a", "b"]).predict(frame), expected)
    assert jp.path(frame, y, rho=0, n_lams=8, categorical=["a", "b"]).converged.all()


def test_matrix_free_ridge_accepts_a_dominant_column(monkeypatch):
    monkeypatch.setattr(affordable, "SMALL_WORK", 0)
    monkeypatch.setattr(affordable, "PRODUCTS_WORTH", 0)
    X, y = make_regression(WIDE)
    X = scale_columns(X, [0], 1e9)
    for fit in jp.path(scipy.sparse.csc_array(X), y, [1.0, 0.01], 0):
        assert_close(fit.coef * X.std(axis=0), solve_ridge(X, y, fit.lam) * X.std(axis=0))
