"""Which array type and precision come out for which input."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxpen as jp
from jaxpen.inputs import origins
from tests import calls, oracles
from tests.assertions import FLOAT32_ACCURACY, assert_close, assert_exact
from tests.problems import SMALL, TALL, VERY_WIDE, each_penalty, plain

pytestmark = pytest.mark.optimized


@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist], ids=["numpy", "list"])
def test_host_input_is_solved_in_float64_while_x64_is_off(convert):
    problem = plain()
    fit = jp.fit(convert(problem.X), convert(problem.y), problem.lam)
    assert not jax.config.jax_enable_x64
    for array in (fit.coef, fit.predict(convert(problem.X))):
        assert isinstance(array, np.ndarray)
        assert array.dtype == np.float64
    assert not any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(fit))
    assert_close(fit.coef, oracles.solve_with_sklearn(problem).coef_, 1e-9)


def test_booleans_count_as_float64():
    problem = plain()
    problem = problem.replace(X=problem.X > 0)
    fit = calls.fit(problem)
    assert fit.coef.dtype == np.float64
    assert_exact(fit, problem)


@each_penalty
@pytest.mark.parametrize("shape", [SMALL, VERY_WIDE], ids=["small", "very_wide"])
def test_float32_x_is_solved_in_float32(shape, rho):
    problem = plain(shape, rho=rho)
    problem = problem.replace(X=problem.X.astype(np.float32))
    fit = calls.fit(problem)
    assert isinstance(fit.coef, np.ndarray)
    assert fit.coef.dtype == np.float32
    assert fit.converged
    assert_close(fit.coef, oracles.solve_with_sklearn(problem).coef_, FLOAT32_ACCURACY)


def test_tol_is_never_below_the_rounding_floor():
    problem = plain()
    problem = problem.replace(X=problem.X.astype(np.float32))
    fit = calls.fit(problem, tol=1e-30)
    assert fit.converged
    assert calls.check(fit, problem).ok


@pytest.mark.parametrize("name", ["X", "y"])
def test_one_jax_argument_gives_jax_results(name):
    problem = plain()
    fit = calls.fit(problem.replace(**{name: jnp.asarray(getattr(problem, name))}))
    assert isinstance(fit.coef, jax.Array)
    assert fit.coef.dtype == np.float32
    assert_close(fit.coef, oracles.solve_with_sklearn(problem).coef_, FLOAT32_ACCURACY)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(("dtype", "accuracy"), [("float32", FLOAT32_ACCURACY), ("float64", 1e-6)])
def test_jax_data_keeps_its_dtype_while_x64_is_on(dtype, accuracy):
    problem = plain()
    fit = jp.fit(jnp.asarray(problem.X, dtype), jnp.asarray(problem.y, dtype), problem.lam)
    assert isinstance(fit.coef, jax.Array)
    assert fit.coef.dtype == fit.intercept.dtype == dtype
    assert_close(fit.coef, oracles.solve_with_sklearn(problem).coef_, accuracy)


def test_host_data_is_centred_before_it_is_narrowed():
    problem = plain()
    fit = jax.jit(lambda lam: jp.fit(problem.X + 1.7e9, problem.y + 1e8, lam))(problem.lam)
    assert fit.coef.dtype == np.float32
    assert_close(fit.coef, oracles.solve_with_sklearn(problem).coef_, FLOAT32_ACCURACY)


def test_a_copy_that_the_cores_share_is_the_same(monkeypatch):
    problem = plain(TALL)
    alone = jp.fit(problem.X + 1e4, problem.y, 0.1)
    monkeypatch.setattr(origins, "_THREAD_BYTES", 8)
    shared = jp.fit(problem.X + 1e4, problem.y, 0.1)
    np.testing.assert_array_equal(shared.coef, alone.coef)
    assert shared.intercept == alone.intercept
