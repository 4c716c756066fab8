"""`path`, its default grid and `lam_max`."""

import numpy as np
import pytest

from tests import calls, oracles
from tests.assertions import assert_close, assert_exact
from tests.problems import (
    ELASTIC_NET,
    LASSO,
    RIDGE,
    SMALL,
    VERY_WIDE,
    each_penalty,
    full,
    plain,
    tall_and_very_wide,
)

UNSORTED_LAMS = np.array([0.05, 1e3, 0.0, 0.4, 0.05])
each_sparse_penalty = pytest.mark.parametrize("rho", [ELASTIC_NET, LASSO])


def assert_every_fit_is_exact(path, problem):
    for k, lam in enumerate(path.lams):
        assert_exact(path[k], problem.replace(lam=lam))


@each_sparse_penalty
@pytest.mark.parametrize(("shape", "min_ratio"), [(SMALL, 1e-4), (VERY_WIDE, 1e-2)])
def test_default_grid_is_geometric_and_every_fit_is_exact(shape, min_ratio, rho):
    problem = plain(shape, rho=rho)
    path = calls.path(problem)
    largest = np.abs((problem.y - problem.y.mean()) @ problem.X).max() / len(problem.y) / rho
    np.testing.assert_allclose(path.lams, np.geomspace(largest, min_ratio * largest, 100), 1e-9)
    assert_every_fit_is_exact(path, problem)


@each_sparse_penalty
def test_grid_of_a_given_length_and_range_with_every_keyword(rho):
    problem = full(VERY_WIDE, rho=rho).with_entry("penalty_factor", [2, 3], [0.0, np.inf])
    path = calls.path(problem, n_lams=11, min_ratio=1e-3)
    np.testing.assert_allclose(path.lams, calls.lam_max(problem) * np.geomspace(1, 1e-3, 11), 1e-9)
    assert_every_fit_is_exact(path, problem)


def test_ridge_grid_spans_the_spectrum_in_any_units():
    problem = plain(rho=RIDGE)
    path = calls.path(problem)
    eigenvalues = np.linalg.eigvalsh(np.cov(problem.X.T, bias=True))
    assert np.all(np.diff(path.lams) < 0)
    assert 0 < path.lams[-1] <= eigenvalues.min()
    assert eigenvalues.max() <= path.lams[0] < np.inf
    assert_every_fit_is_exact(path, problem)

    rescaled = calls.path(problem.replace(X=1e-3 * problem.X))
    np.testing.assert_allclose(rescaled.lams, 1e-6 * path.lams, 1e-6)


@each_penalty
def test_constant_response_gets_a_finite_positive_grid(rho):
    path = calls.path(plain(rho=rho, y=np.full(SMALL[0], 0.1)))
    assert np.all(np.isfinite(path.lams) & (path.lams > 0))
    assert np.all(path.converged)
    assert_close(path.coef, np.zeros((100, SMALL[1])), floor=1e-15)


@each_penalty
def test_lams_come_back_in_the_order_given_and_zero_is_minimum_norm(rho):
    problem = plain(VERY_WIDE, rho=rho)
    path = calls.path(problem, UNSORTED_LAMS)
    np.testing.assert_array_equal(path.lams, UNSORTED_LAMS)
    assert np.all(path.converged)
    for k, lam in enumerate(UNSORTED_LAMS):
        if lam == 0:
            assert_close(path.coef[k], oracles.minimum_norm(problem))
        else:
            assert_exact(path[k], problem.replace(lam=lam))


def test_shapes_indexing_and_prediction():
    problem = plain()
    path = calls.path(problem)
    assert path.coef.shape == (100, SMALL[1])
    assert path.intercept.shape == path.gap.shape == path.converged.shape == (100,)
    rows = problem.X[:7]
    assert_close(path.predict(rows), path.intercept[:, None] + path.coef @ rows.T, 1e-12)
    assert path[-1].lam == path.lams[-1]
    np.testing.assert_array_equal(path[-1].coef, path.coef[-1])
    with pytest.raises(IndexError):
        path[100]


def test_lam_max_of_ridge_is_infinite():
    assert calls.lam_max(plain(rho=RIDGE)) == np.inf


@each_sparse_penalty
@tall_and_very_wide
@pytest.mark.parametrize(
    ("name", "index", "value"),
    [
        pytest.param("weights", np.s_[:5], 0.0, id="zero_weights"),
        pytest.param("penalty_factor", 2, 0.0, id="unpenalized"),
        pytest.param("penalty_factor", 0, 0.0, id="unpenalized_and_at_its_bound"),
        pytest.param("penalty_factor", 0, np.inf, id="strongest_excluded"),
        pytest.param("upper", np.s_[:], 0.0, id="nonpositive"),
    ],
)
def test_lam_max_is_the_smallest_lam_with_all_zeros(shape, rho, name, index, value):
    problem = full(shape, rho=rho).with_entry(name, index, value)
    penalized = problem.penalty_factor > 0
    largest = calls.lam_max(problem)
    at, below = problem.replace(lam=largest), problem.replace(lam=0.9999 * largest)
    fit_at, fit_below = calls.fit(at), calls.fit(below)
    assert not np.any(fit_at.coef[penalized])
    assert np.any(fit_below.coef[penalized])
    assert_exact(fit_at, at)
    assert_exact(fit_below, below)
