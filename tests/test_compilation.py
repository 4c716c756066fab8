"""What is compiled, and when."""

import functools
import gc

import jax
import jax.extend
import jax.numpy as jnp
import numpy as np
import pytest

import jaxpen as jp
from jaxpen.numerics.compiling import MOST_PROGRAMS, compiled
from jaxpen.solvers import driver
from tests import calls
from tests.assertions import assert_exact
from tests.problems import TALL, VERY_WIDE, full, plain, tall_and_very_wide


def test_the_listener_sees_a_compilation(compilations):
    jax.jit(lambda x: x + 1)(0.0)
    assert compilations


@tall_and_very_wide
def test_new_values_do_not_recompile_a_fit(shape, compilations):
    calls.fit(full(shape, lam=0.1, rho=0.5))
    compilations.clear()
    for seed, lam in enumerate([0.03, np.float64(0.2), np.float32(0.3), 1], start=1):
        calls.fit(full(shape, seed, lam=lam, rho=0.5 + seed / 10))
    assert compilations == []


def test_new_values_do_not_recompile_a_path(compilations):
    calls.path(plain(VERY_WIDE))
    compilations.clear()
    calls.path(plain(VERY_WIDE, seed=1))
    assert compilations == []


@pytest.mark.parametrize("call", [functools.partial(jp.fit, lam=0.1), jp.path, jp.cv])
def test_dropping_a_row_does_not_recompile(call, compilations):
    problem = plain((110, 6))
    call(problem.X, problem.y)
    compilations.clear()
    call(problem.X[1:], problem.y[1:])
    assert compilations == []


def test_a_few_long_paths_share_the_programs_of_one(compilations):
    problem = plain((70, 3000))
    Y = problem.y[:, None] + np.random.default_rng(1).normal(size=(70, 3))
    lams, rhos = np.geomspace(0.8, 0.3, 100), np.array([1.0, 0.9, 0.8])
    jp.path(problem.X, problem.y, lams, 0.9)
    compilations.clear()
    paths = jp.path(problem.X, Y, lams, rhos)
    assert compilations == []
    for response, rho in enumerate(rhos):
        last = jax.tree.map(lambda leaf, response=response: leaf[response], paths)[-1]
        assert_exact(last, problem.replace(y=Y[:, response], lam=lams[-1], rho=rho))


def test_a_working_set_that_the_support_has_outgrown_is_not_compiled(monkeypatch):
    ran, run = [], driver._run
    monkeypatch.setattr(driver, "_run", lambda stage, *rest: ran.append(stage) or run(stage, *rest))
    problem = plain((470, 1500), lam=5e-3)
    assert_exact(calls.fit(problem), problem)
    assert [(stage.method, stage.size) for stage in ran] == [("bulk", 160), ("screened", 544)]


def fit_coef(inputs):
    return jp.fit(**inputs, standardize=True).coef


def path_predictions(inputs):
    return jp.path(inputs["X"], inputs["y"], n_lams=10).predict(inputs["X"])


def proximal_coef(inputs):
    return jp.fit(**inputs, solver="proximal").coef


def ridge_coef(inputs):
    return jp.fit(inputs["X"], inputs["y"], inputs["lam"], 0.0).coef


def checked_gap(inputs):
    X, y = inputs["X"], inputs["y"]
    return jp.check(jp.fit(X, y, inputs["lam"]), X, y).gap


def gradient_of(function):
    return jax.grad(lambda inputs: jnp.sum(function(inputs) ** 2))


def lowered_text(function, shape):
    return jax.jit(function).lower(full(shape).inputs).as_text()


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        pytest.param(checked_gap, TALL, id="fit_and_check"),
        pytest.param(path_predictions, VERY_WIDE, id="path"),
        pytest.param(proximal_coef, TALL, id="proximal"),
        pytest.param(gradient_of(fit_coef), TALL, id="gradient_tall"),
        pytest.param(gradient_of(fit_coef), VERY_WIDE, id="gradient_very_wide"),
        pytest.param(gradient_of(ridge_coef), VERY_WIDE, id="gradient_ridge"),
    ],
)
def test_every_product_asks_for_full_precision(function, shape):
    """Anything less means TF32 on a GPU, which no numerical test on a CPU can see."""
    lines = lowered_text(function, shape).splitlines()
    products = [line for line in lines if "stablehlo.dot_general" in line]
    assert products
    assert [line for line in products if "[HIGHEST, HIGHEST]" not in line] == []


def test_wide_ridge_and_its_gradient_form_no_p_by_p_matrix():
    n, p = VERY_WIDE
    text = lowered_text(gradient_of(ridge_coef), VERY_WIDE)
    assert f"{n}x{p}x" in text
    assert f"{p}x{p}x" not in text


def test_old_programs_are_freed():
    @compiled()
    def double(values):
        return 2 * values

    def n_programs():
        gc.collect()
        return len(jax.extend.backend.get_backend().live_executables())

    for length in range(MOST_PROGRAMS):
        double(np.ones(length))
    before = n_programs()
    for length in range(MOST_PROGRAMS, MOST_PROGRAMS + 40):
        double(np.ones(length))
    assert n_programs() <= before
