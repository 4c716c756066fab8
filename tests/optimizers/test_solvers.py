"""`solver=` with an optax optimizer."""

import numpy as np
import optax
import pytest

import jaxpen as jp
from tests import calls, oracles
from tests.assertions import assert_exact
from tests.problems import RIDGE, TALL, WIDE, full, plain

ADAM = optax.adam(0.05)
OPTIMIZERS = {
    "momentum": optax.sgd(0.1, momentum=0.9),
    "adam": ADAM,
    "rmsprop": optax.rmsprop(0.01),
}


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize("rho", [1.0, 0.5])
def test_reaches_the_minimizer_with_exact_zeros(name, rho):
    problem = plain(TALL, lam=0.2, rho=rho)
    expected = oracles.solve_with_sklearn(problem).coef_
    assert np.any(expected == 0)
    fit = calls.fit(problem, solver=OPTIMIZERS[name])
    assert_exact(fit, problem)
    np.testing.assert_array_equal(fit.coef == 0, expected == 0)


def test_adam_on_wide_data_with_every_keyword():
    problem = full(WIDE, lam=0.3, rho=0.5)
    assert_exact(calls.fit(problem, solver=ADAM), problem)


def test_lbfgs_solves_ridge():
    problem = plain(TALL, rho=RIDGE)
    assert_exact(calls.fit(problem, solver=optax.lbfgs()), problem)


def test_the_gap_bounds_the_excess_of_an_unfinished_fit():
    problem = plain(TALL)
    with pytest.warns(jp.ConvergenceWarning, match="gap"):
        fit = calls.fit(problem, solver=ADAM, max_iter=3)
    least = oracles.objective(problem, oracles.solve_with_sklearn(problem).coef_)
    excess = oracles.objective(problem, fit.coef) - least
    assert not fit.converged
    assert 0 < excess / oracles.objective(problem, np.zeros(6)) <= fit.gap


def test_an_equal_new_optimizer_compiles_nothing(compilations):
    calls.fit(plain(TALL), solver=ADAM)
    compilations.clear()
    problem = plain(TALL, seed=1)
    fit = calls.fit(problem, solver=optax.adam(0.05))
    assert compilations == []
    assert_exact(fit, problem)


def test_another_learning_rate_is_not_mistaken_for_an_equal_optimizer():
    with pytest.warns(jp.ConvergenceWarning):
        fit = calls.fit(plain(TALL), solver=optax.adam(1e-9), max_iter=500)
    assert not fit.converged
