"""A y of shape (n, T) means T independent fits."""

import numpy as np
import pytest

from tests import calls
from tests.assertions import assert_close
from tests.problems import SMALL, each_penalty, plain

N, P = SMALL


def three_responses(**changes):
    """Responses on very different scales, which no shared tolerance would suit."""
    problem = plain(**changes)
    noise = np.random.default_rng(1).standard_normal(N)
    return problem.replace(y=np.column_stack([problem.y, 1e6 * noise + 5, -1e-3 * problem.y]))


@each_penalty
@pytest.mark.parametrize("lam", [1e-4, np.array([0.1, 1e4, 1e-4])], ids=["one_lam", "lam_each"])
def test_fit_equals_separate_fits(lam, rho):
    problem = three_responses(lam=lam, rho=rho)
    fit = calls.fit(problem)
    lams = np.broadcast_to(lam, 3)
    np.testing.assert_array_equal(fit.lam, lams)
    np.testing.assert_array_equal(fit.status.name, 3 * ["converged"])
    for field in (fit.intercept, fit.rho, fit.gap, fit.converged, fit.n_iter):
        assert field.shape == (3,)
    predictions = fit.predict(problem.X[:7])
    assert predictions.shape == (7, 3)
    for t in range(3):
        single = calls.fit(problem.replace(y=problem.y[:, t], lam=lams[t]))
        assert_close(fit.coef[t], single.coef)
        assert_close(predictions[:, t], single.predict(problem.X[:7]))


def test_path_equals_separate_paths_each_on_its_own_grid():
    problem = three_responses()
    path = calls.path(problem)
    assert path.coef.shape == (3, 100, P)
    assert path.lams.shape == path.intercept.shape == path.converged.shape == (3, 100)
    np.testing.assert_array_equal(path[40].coef, path.coef[:, 40])
    predictions = path.predict(problem.X[:7])
    assert predictions.shape == (100, 7, 3)
    for t in range(3):
        single = calls.path(problem.replace(y=problem.y[:, t]))
        assert_close(path.lams[t], single.lams)
        assert_close(path.coef[t], single.coef)
        assert_close(predictions[..., t], single.predict(problem.X[:7]))


def test_check_judges_each_response():
    problem = three_responses()
    report = calls.check(calls.fit(problem), problem.with_entry("y", (0, 1), 1e8))
    np.testing.assert_array_equal(report.ok, [True, False, True])


def test_one_column_of_y_keeps_its_axis():
    problem = plain()
    fit = calls.fit(problem.replace(y=problem.y[:, None]))
    assert_close(fit.coef, calls.fit(problem).coef[None])
    assert fit.intercept.shape == (1,)
    assert fit.predict(problem.X).shape == (N, 1)
