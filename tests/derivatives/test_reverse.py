"""Reverse mode in every input."""

import jax
import numpy as np
import pytest

import jaxpen as jp
from tests.assertions import FLOAT32_ACCURACY, assert_close
from tests.derivatives.differences import Differences, direction, inner, score
from tests.derivatives.programs import (
    assert_gradient,
    each_input,
    flatten,
    reverse,
    score_and_outputs,
)
from tests.problems import RIDGE, VERY_WIDE, each_penalty, full, plain, tall_and_very_wide

LAMS = np.array([0.03, 0.3, 0.1])


@pytest.mark.usefixtures("x64")
@each_input
@each_penalty
@tall_and_very_wide
def test_fit(shape, rho, name):
    problem = full(shape, rho=rho)
    assert_gradient(*reverse(problem.inputs, **problem.options), problem, [name])


@pytest.mark.usefixtures("x64")
@each_penalty
@pytest.mark.parametrize(
    "options",
    [{"convention": "glmnet"}, {"convention": "sum", "fit_intercept": False, "standardize": False}],
    ids=["glmnet", "sum_without_intercept"],
)
def test_through_the_conventions(options, rho):
    problem = full(rho=rho, **options)
    assert_gradient(*reverse(problem.inputs, **problem.options), problem)


@pytest.mark.usefixtures("x64")
def test_wide_ridge_that_is_solved_directly():
    problem = full(VERY_WIDE, rho=RIDGE, lower=None, upper=None)
    inputs = {name: value for name, value in problem.inputs.items() if name != "rho"}

    def ridge_score(inputs):
        return score_and_outputs(inputs, rho=RIDGE, **problem.options)

    assert_gradient(*jax.jit(jax.grad(ridge_score, has_aux=True))(inputs), problem)


@each_penalty
def test_float32(rho):
    problem = full(rho=rho)
    gradient, outputs = reverse(problem.inputs, **problem.options)
    assert all(leaf.dtype == np.float32 for leaf in gradient.values())
    assert_gradient(gradient, outputs, problem, accuracy=FLOAT32_ACCURACY)


def test_eager_gradient_in_lam_with_numpy_data_while_x64_is_off():
    problem = plain()

    def score_at(traced):
        return score_and_outputs(problem.inputs | traced)

    gradient, outputs = jax.grad(score_at, has_aux=True)({"lam": problem.lam})
    assert_gradient(gradient, outputs, problem, accuracy=FLOAT32_ACCURACY)


@jax.jit
def path_gradient(inputs):
    """The input `lam` multiplies a fixed grid."""

    def path_score(inputs):
        others = {name: value for name, value in inputs.items() if name != "lam"}
        outputs = flatten(jp.path(lams=inputs["lam"] * LAMS, standardize=True, **others), inputs)
        return score(outputs), outputs

    return jax.grad(path_score, has_aux=True)(inputs)


@pytest.mark.usefixtures("x64")
@each_input
@each_penalty
def test_path(rho, name):
    problem = full(lam=1.0, rho=rho)
    gradient, outputs = path_gradient(problem.inputs)
    tangent = direction(problem, [name])
    expected = 0.0
    for lam, fit_outputs in zip(LAMS, outputs, strict=True):
        differences = Differences(problem.replace(lam=lam), fit_outputs)
        expected += differences.of_score(tangent | {"lam": lam * tangent["lam"]})
    assert_close(inner(gradient, tangent), expected, floor=1e-7)
