"""`check` recomputes from the data, passes right fits and fails wrong ones."""

import dataclasses

import numpy as np
import pytest

from tests import calls, oracles
from tests.assertions import assert_close
from tests.problems import TALL, each_penalty, full, plain, tall_and_very_wide, with_duplicate


@each_penalty
@tall_and_very_wide
def test_passes_a_minimizer(shape, rho):
    problem = full(shape, rho=rho).with_entry("penalty_factor", [2, 3], [0.0, np.inf])
    fit = calls.fit(problem)
    report = calls.check(fit, problem)
    assert report.ok
    assert report.unique
    assert abs(report.intercept_gradient) < 1e-10
    assert abs(report.residual_sum) < 1e-9
    assert 0 <= report.kkt < 1e-6
    assert abs(report.gap) < 1e-6
    expected = oracles.loss_and_penalty(problem, fit.intercept, fit.coef)
    np.testing.assert_allclose([report.loss, report.penalty], expected, 1e-9)


def test_passes_least_squares():
    problem = plain(lam=0.0)
    report = calls.check(calls.fit(problem), problem)
    assert report.ok
    assert report.unique


def test_residuals_need_not_sum_to_zero_without_an_intercept():
    problem = full(fit_intercept=False, lam=1.0)
    report = calls.check(calls.fit(problem), problem)
    assert report.ok
    assert abs(report.residual_sum) > 1


@pytest.mark.parametrize("convention", ["jaxpen", "sum"])
def test_fails_a_wrong_intercept_and_reports_its_gradient(convention):
    problem = full(convention=convention)
    fit = calls.fit(problem)
    report = calls.check(dataclasses.replace(fit, intercept=fit.intercept + 0.25), problem)
    assert not report.ok
    assert_close(report.residual_sum, -0.25 * TALL[0])
    assert_close(report.intercept_gradient, 0.25 * oracles.standard_form(problem).multiplier)


@each_penalty
@pytest.mark.parametrize("column", range(TALL[1]))
@pytest.mark.parametrize("step", [-0.02, 0.02])
def test_fails_a_wrong_or_infeasible_coefficient(column, step, rho):
    problem = full(rho=rho)
    fit = calls.fit(problem)
    coef = fit.coef + step * np.eye(TALL[1])[column]
    intercept = oracles.standard_form(problem).intercept(coef)
    report = calls.check(dataclasses.replace(fit, coef=coef, intercept=intercept), problem)
    assert not report.ok


@each_penalty
@tall_and_very_wide
def test_gap_bounds_the_excess_objective(shape, rho):
    problem = full(shape, rho=rho)
    fit = calls.fit(problem)
    coef = 0.8 * fit.coef
    intercept = oracles.standard_form(problem).intercept(coef)
    report = calls.check(dataclasses.replace(fit, coef=coef, intercept=intercept), problem)
    excess = oracles.objective(problem, coef) - oracles.objective(problem, fit.coef)
    assert report.kkt > 1e-4
    assert report.gap >= (1 - 1e-9) * excess / oracles.objective(problem, 0 * coef)


def test_fails_on_other_data():
    assert not calls.check(calls.fit(full(seed=0)), full(seed=1)).ok


def test_fails_nan_coefficients():
    problem = full()
    fit = calls.fit(problem)
    assert not calls.check(dataclasses.replace(fit, coef=np.nan * fit.coef), problem).ok


@pytest.mark.parametrize(
    ("column", "lam", "rho", "unique"),
    [
        pytest.param(0, 0.1, 1.0, False, id="lasso_twins_in_the_support"),
        pytest.param(2, 1.0, 1.0, True, id="lasso_twins_outside_the_support"),
        pytest.param(0, 0.1, 0.5, True, id="elastic_net"),
        pytest.param(0, 0.0, 1.0, False, id="least_squares"),
    ],
)
def test_uniqueness_with_a_duplicated_column(column, lam, rho, unique):
    problem = with_duplicate(plain(lam=lam, rho=rho), column)
    report = calls.check(calls.fit(problem), problem)
    assert report.ok
    assert report.unique == unique
