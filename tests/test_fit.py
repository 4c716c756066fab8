"""`fit` against scikit-learn, cvxpy and the optimality conditions."""

import numpy as np
import pytest

from tests import calls, oracles
from tests.assertions import assert_close, assert_exact, assert_optimal
from tests.problems import (
    TALL,
    VERY_WIDE,
    WIDE,
    each_penalty,
    full,
    neutral_keywords,
    plain,
    tall_and_very_wide,
)


@each_penalty
@pytest.mark.parametrize("shape", [TALL, WIDE, VERY_WIDE], ids=["tall", "wide", "very_wide"])
def test_agrees_with_sklearn(shape, rho):
    problem = plain(shape, rho=rho)
    fit, model = calls.fit(problem), oracles.solve_with_sklearn(problem)
    assert_close(fit.coef, model.coef_)
    assert_close(fit.predict(problem.X), model.predict(problem.X))
    np.testing.assert_array_equal(fit.coef == 0, model.coef_ == 0)


@each_penalty
def test_every_keyword_at_once_agrees_with_cvxpy(rho):
    problem = full(rho=rho).with_entry("penalty_factor", [2, 3], [0.0, np.inf])
    assert_close(calls.fit(problem).coef, oracles.solve_with_cvxpy(problem))


@each_penalty
@tall_and_very_wide
@pytest.mark.parametrize("lam", [1e-3, 0.1, 100.0])
def test_every_keyword_at_once_is_exact(shape, lam, rho):
    problem = full(shape, lam=lam, rho=rho)
    assert_exact(calls.fit(problem), problem)


@each_penalty
def test_neutral_keywords_change_nothing(rho):
    problem = plain(TALL, rho=rho)
    fit = calls.fit(problem.replace(**neutral_keywords(TALL)))
    assert_exact(fit, problem)


@each_penalty
def test_without_an_intercept_columns_are_still_scaled_about_their_means(rho):
    problem = full(rho=rho, fit_intercept=False)
    fit = calls.fit(problem)
    assert fit.intercept == 0
    assert_exact(fit, problem)


@each_penalty
@tall_and_very_wide
def test_infinite_penalty_factor_excludes_a_column(shape, rho):
    problem = full(shape, rho=rho).with_entry("penalty_factor", 0, np.inf)
    fit = calls.fit(problem)
    assert fit.coef[0] == 0
    assert_exact(fit, problem)


@each_penalty
@tall_and_very_wide
@pytest.mark.parametrize("lam", [0.1, 100.0])
def test_bounds_that_exclude_zero(shape, lam, rho):
    problem = full(shape, lam=lam, rho=rho)
    problem = problem.with_entry("lower", [3, 5], [0.7, 0.3])
    problem = problem.with_entry("upper", [4, 5], [-0.9, 0.3])
    fit = calls.fit(problem)
    assert np.all(problem.lower <= fit.coef)
    assert np.all(fit.coef <= problem.upper)
    assert_exact(fit, problem)


@each_penalty
def test_one_number_bounds_every_column(rho):
    problem = full(rho=rho, lower=0.0, upper=np.inf)
    fit = calls.fit(problem)
    assert fit.coef.min() == 0
    assert_exact(fit, problem)


@each_penalty
@pytest.mark.parametrize("shape", [TALL, WIDE], ids=["tall", "wide"])
def test_lam_zero_is_least_squares_whatever_rho(shape, rho):
    problem = plain(shape, lam=0.0, rho=rho)
    fit = calls.fit(problem)
    assert_optimal(fit, problem)
    assert_close(fit.coef, oracles.minimum_norm(problem))


def test_lam_zero_minimizes_the_norm_of_the_standardized_coefficients():
    problem = full(WIDE, lam=0.0, penalty_factor=None, lower=None, upper=None)
    assert_close(calls.fit(problem).coef, oracles.minimum_norm(problem))


def test_lam_zero_respects_bounds():
    problem = full(lam=0.0)
    assert_exact(calls.fit(problem), problem)


@pytest.mark.parametrize("start", ["same_fit", "other_fit", "far_outside_the_bounds"])
def test_init_does_not_change_the_answer(start):
    problem = full(VERY_WIDE)
    starts = {
        "same_fit": calls.fit(problem),
        "other_fit": calls.fit(problem.replace(lam=1e-3, rho=0.5)),
        "far_outside_the_bounds": 100 * np.random.default_rng(0).standard_normal(VERY_WIDE[1]),
    }
    assert_exact(calls.fit(problem, init=starts[start]), problem)
