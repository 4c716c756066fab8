"""Fits and paths inside a caller's `jit` and `vmap`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxpen as jp
from tests import calls, oracles
from tests.assertions import FLOAT32_ACCURACY, assert_close, assert_exact
from tests.problems import VERY_WIDE, each_penalty, plain

jitted_fit = jax.jit(jp.fit)


@pytest.mark.usefixtures("x64")
@each_penalty
@pytest.mark.parametrize("lam", [1e-3, 0.1, 100.0])
def test_jitted_fit_with_traced_lam_and_rho(lam, rho):
    problem = plain(VERY_WIDE, lam=lam, rho=rho)
    fit = jitted_fit(problem.X, problem.y, lam, rho)
    assert fit.status == "converged"
    assert_exact(fit, problem)


@pytest.mark.usefixtures("x64")
@each_penalty
def test_traced_lam_zero_is_minimum_norm(rho):
    problem = plain(VERY_WIDE, lam=0.0, rho=rho)
    fit = jitted_fit(problem.X, problem.y, 0.0, rho)
    assert fit.converged
    assert_close(fit.coef, oracles.minimum_norm(problem))


@pytest.mark.usefixtures("x64")
def test_vmap_over_penalties_with_shared_data():
    problem = plain(VERY_WIDE)
    lams, rhos = np.array([0.1, 1e-3, 0.1, 100.0]), np.array([1.0, 0.9, 0.0, 1.0])
    fits = jax.vmap(lambda lam, rho: jp.fit(problem.X, problem.y, lam, rho))(lams, rhos)
    for lane, (lam, rho) in enumerate(zip(lams, rhos, strict=True)):
        fit = jax.tree.map(lambda leaf, lane=lane: leaf[lane], fits)
        assert_exact(fit, problem.replace(lam=lam, rho=rho))


@pytest.mark.usefixtures("x64")
def test_jitted_vmap_of_default_paths_equals_eager_paths():
    problems = [plain(seed=seed) for seed in range(3)]
    X, y = np.stack([each.X for each in problems]), np.stack([each.y for each in problems])
    paths = jax.jit(jax.vmap(jp.path))(X, y)
    for lane, problem in enumerate(problems):
        expected = calls.path(problem)
        assert_close(paths.lams[lane], expected.lams, 1e-9)
        assert_close(paths.coef[lane], expected.coef)


def test_numpy_call_inside_jit_while_x64_is_off():
    problem = plain()
    predict = jax.jit(lambda rows: rows @ calls.fit(problem).coef)
    rows = jnp.asarray(problem.X)
    expected = problem.X @ oracles.solve_with_sklearn(problem).coef_
    assert_close(predict(rows), expected, FLOAT32_ACCURACY)


def test_numpy_fit_predicts_traced_rows():
    problem = plain()
    fit = calls.fit(problem)
    assert_close(jax.jit(lambda rows: fit.predict(rows))(problem.X), fit.predict(problem.X), 1e-5)
