"""The four meanings of `lam`, conversions among them, and changes in the units of y."""

import itertools

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import jaxpen as jp
from tests import calls, oracles
from tests.assertions import assert_close, assert_exact
from tests.problems import RIDGE, TALL, each_penalty, full

CONVENTIONS = ["jaxpen", "sum", "mean", "glmnet"]
each_convention = pytest.mark.parametrize("convention", CONVENTIONS)


@each_penalty
@each_convention
def test_objective_with_every_keyword(convention, rho):
    problem = full(rho=rho, convention=convention).with_entry("penalty_factor", 3, np.inf)
    coef = np.array([0.01, 0.4, -0.7, 0.0, 1.5, 0.0])
    value = calls.objective(problem, 1.3, coef)
    loss, penalty = oracles.loss_and_penalty(problem, 1.3, coef)
    np.testing.assert_allclose(
        [value.loss, value.penalty, value.total], [loss, penalty, loss + penalty], 1e-12
    )


@each_penalty
@each_convention
def test_fit_is_exact_and_reports_the_penalty_as_given(convention, rho):
    problem = full(rho=rho, convention=convention).with_entry("penalty_factor", 3, np.inf)
    fit = calls.fit(problem)
    assert_exact(fit, problem)
    assert_close([fit.lam, fit.rho], [problem.lam, rho], 1e-12)


def test_sum_convention_is_sklearn_ridge_with_the_weights_as_given():
    problem = full(lam=7.0, rho=RIDGE, convention="sum", standardize=False)
    problem = problem.replace(offset=None, penalty_factor=None, lower=None, upper=None)
    model = Ridge(alpha=7.0).fit(problem.X, problem.y, sample_weight=problem.weights)
    assert_close(calls.fit(problem).coef, model.coef_)


@each_penalty
@pytest.mark.parametrize(("source", "target"), list(itertools.product(CONVENTIONS, repeat=2)))
def test_converted_penalty_describes_the_same_problem(source, target, rho):
    problem = full(rho=rho, convention=source, penalty_factor=None)
    new_lam, new_rho = jp.convert_penalty(
        problem.lam, rho, source=source, target=target, y=problem.y, **problem.per_row_data
    )
    before = oracles.standard_form(problem)
    after = oracles.standard_form(problem.replace(lam=new_lam, rho=new_rho, convention=target))
    assert_close([after.l1, after.l2], [before.l1, before.l2], 1e-12)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_conversion_from_glmnet_allows_for_penalty_factors_and_the_intercept(fit_intercept):
    problem = full(rho=0.3, convention="glmnet", fit_intercept=fit_intercept)
    lam, rho = jp.convert_penalty(
        problem.lam,
        problem.rho,
        source="glmnet",
        target="jaxpen",
        y=problem.y,
        penalty_factor=problem.penalty_factor,
        fit_intercept=fit_intercept,
        **problem.per_row_data,
    )
    before = oracles.standard_form(problem)
    after = oracles.standard_form(problem.replace(lam=lam, rho=rho, convention="jaxpen"))
    assert_close([after.l1, after.l2], [before.l1, before.l2], 1e-12)


def test_conversion_of_lam_zero_is_finite():
    lam, rho = jp.convert_penalty(0.0, 0.5, source="jaxpen", target="mean")
    assert lam == 0
    assert 0 <= rho <= 1


@pytest.mark.parametrize(
    ("source", "target", "given", "missing"),
    [
        ("jaxpen", "sum", {}, "n"),
        ("sum", "mean", {}, "n"),
        ("jaxpen", "glmnet", {"n": 8}, "y"),
        ("glmnet", "mean", {"n": 8}, "y"),
    ],
)
def test_conversion_says_what_it_lacks(source, target, given, missing):
    with pytest.raises(ValueError, match=rf"\b{missing}\b"):
        jp.convert_penalty(0.1, 0.5, source=source, target=target, **given)


@each_penalty
@each_convention
@pytest.mark.parametrize("c", [1000.0, -0.01])
def test_rescale_response_is_the_fit_of_the_rescaled_problem(convention, rho, c):
    problem = full(TALL, rho=rho, convention=convention)
    fit = calls.fit(problem)
    rescaled = fit.rescale_response(c)
    assert_close(rescaled.coef, c * fit.coef, 1e-12)

    lower, upper = np.sort([c * problem.lower, c * problem.upper], axis=0)
    scaled = problem.replace(y=c * problem.y, offset=c * problem.offset, lower=lower, upper=upper)
    assert_exact(rescaled, scaled.replace(lam=rescaled.lam, rho=rescaled.rho))
    assert calls.check(rescaled, scaled).ok


@pytest.mark.parametrize(
    ("convention", "rho", "new_lam", "new_rho"),
    [
        ("jaxpen", 0.0, 0.1, 0.0),
        ("jaxpen", 1.0, 0.3, 1.0),
        ("jaxpen", 0.5, 0.2, 0.75),
        ("glmnet", 0.0, 0.3, 0.0),
        ("glmnet", 0.5, 0.3, 0.5),
    ],
)
def test_penalty_after_y_is_multiplied_by_minus_three(convention, rho, new_lam, new_rho):
    rescaled = calls.fit(full(lam=0.1, rho=rho, convention=convention)).rescale_response(-3)
    assert_close([rescaled.lam, rescaled.rho], [new_lam, new_rho], 1e-12)
