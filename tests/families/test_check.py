"""`check` and `objective` under a family."""

import dataclasses

import pytest

from tests import calls
from tests.assertions import assert_close
from tests.families import oracles
from tests.families.problems import each_family, full

PROBLEM = full("poisson")


def test_check_passes_the_minimizer():
    report = calls.check(calls.fit(PROBLEM), PROBLEM)
    assert report.ok
    assert report.unique
    assert abs(report.intercept_gradient) < 1e-9


@pytest.mark.parametrize("field", ["coef", "intercept"])
def test_check_fails_a_fit_that_is_slightly_off(field):
    fit = calls.fit(PROBLEM)
    wrong = dataclasses.replace(fit, **{field: 0.99 * getattr(fit, field)})
    assert not calls.check(wrong, PROBLEM).ok


def test_check_fails_a_fit_to_another_offset():
    assert not calls.check(calls.fit(PROBLEM), PROBLEM.replace(offset=-PROBLEM.offset)).ok


@each_family
def test_the_loss_is_half_the_mean_deviance(family):
    problem = full(family)
    coef = 0.1 * problem.X[0]
    mu = oracles.mean(family, oracles.linear_predictor(problem, 0.2, coef))
    deviance = oracles.mean_deviance(family, problem.y, mu, problem.weights)
    assert_close(calls.objective(problem, 0.2, coef).loss, deviance / 2, 1e-12)
