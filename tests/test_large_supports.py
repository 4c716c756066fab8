"""Supports that outgrow a small working set, or the number of rows."""

import numpy as np
import pytest

from tests import calls
from tests.assertions import assert_exact
from tests.families import oracles as family_oracles
from tests.families import problems as family_problems
from tests.problems import full, plain

FLAT = (30, 800)


def test_lasso_with_hundreds_of_coefficients():
    problem = plain((300, 1500), lam=2e-3)
    fit = calls.fit(problem)
    assert_exact(fit, problem)
    assert np.count_nonzero(fit.coef) > 200


def test_a_family_outgrows_the_working_set_that_is_short_of_n():
    problem = family_problems.neutral("gamma", (470, 1000))
    path = calls.path(problem, n_lams=25, min_ratio=0.005)
    assert np.count_nonzero(path.coef[-1]) > 400
    for fit in path[4::10]:
        family_oracles.assert_exact(fit, problem.replace(lam=fit.lam))


def test_a_path_above_the_number_of_rows_looks_ahead():
    problem = plain(FLAT, rho=0.01)
    path = calls.path(problem, np.geomspace(1, 0.1, 60))
    assert np.count_nonzero(path.coef[0]) > 3 * FLAT[0]
    assert path.n_iter[10:].mean() < 2
    for fit in path[9::25]:
        assert_exact(fit, problem.replace(lam=fit.lam))


def test_an_uneven_path_above_the_number_of_rows():
    problem = full(FLAT, rho=0.01)
    for fit in calls.path(problem, [0.5, 0.5 - 1e-15, 0.3, 0.3, 0.29, 1e-4]):
        assert_exact(fit, problem.replace(lam=fit.lam))


@pytest.mark.parametrize("unpenalized", [[], [2, 7, 500]], ids=["penalized", "some_unpenalized"])
@pytest.mark.parametrize("rho", [0.01, 0.0], ids=["elastic_net", "ridge"])
class TestSupportFarAboveTheNumberOfRows:
    def assert_large_and_exact(self, problem):
        fit = calls.fit(problem)
        assert_exact(fit, problem)
        assert np.count_nonzero(fit.coef) > 5 * FLAT[0]

    def test_without_bounds(self, rho, unpenalized):
        problem = full(FLAT, rho=rho, lower=None, upper=None)
        self.assert_large_and_exact(problem.with_entry("penalty_factor", unpenalized, 0.0))

    @pytest.mark.parametrize(("lower", "upper"), [(0.0, np.inf), (-0.01, 0.01)])
    def test_with_many_active_bounds(self, rho, unpenalized, lower, upper):
        p = FLAT[1]
        problem = full(FLAT, rho=rho, lower=np.full(p, lower), upper=np.full(p, upper))
        self.assert_large_and_exact(problem.with_entry("penalty_factor", unpenalized, 0.0))
