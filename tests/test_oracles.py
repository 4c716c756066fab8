"""The oracles agree with each other, and reject wrong answers."""

import numpy as np
import pytest

from tests import oracles
from tests.assertions import assert_close, verified_active_set
from tests.problems import TALL, WIDE, each_penalty, full, plain


@each_penalty
@pytest.mark.parametrize("shape", [TALL, WIDE], ids=["tall", "wide"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_numpy_oracle_agrees_with_sklearn(shape, rho, fit_intercept):
    problem = plain(shape, rho=rho, weights=full(shape).weights, fit_intercept=fit_intercept)
    model = oracles.solve_with_sklearn(problem)
    exact = oracles.closed_form(problem, verified_active_set(problem, model.coef_))
    assert_close(exact, model.coef_, 1e-9)
    assert_close(oracles.standard_form(problem).intercept(exact), model.intercept_, 1e-8)


@each_penalty
def test_numpy_oracle_agrees_with_cvxpy(rho):
    problem = full(rho=rho).with_entry("penalty_factor", [2, 3], [0.0, np.inf])
    coef = oracles.solve_with_cvxpy(problem).round(8)
    assert_close(oracles.closed_form(problem, verified_active_set(problem, coef)), coef)


@pytest.mark.parametrize("column", range(TALL[1]))
@pytest.mark.parametrize("step", [-1e-3, 1e-3])
def test_kkt_check_rejects_a_step_away_from_the_minimizer(column, step):
    problem = full()
    coef = oracles.solve_with_cvxpy(problem).round(8)
    coef[column] += step
    assert oracles.kkt_violation(problem, coef) > 1e-5


def test_minimum_norm_is_the_limit_of_ridge():
    problem = full(WIDE, lam=1e-8, rho=0.0, penalty_factor=None, lower=None, upper=None)
    all_free = oracles.ActiveSet.of(problem, np.ones(WIDE[1]))
    assert_close(oracles.minimum_norm(problem), oracles.closed_form(problem, all_free), 1e-5)
