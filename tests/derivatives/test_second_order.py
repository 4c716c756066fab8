"""Second derivatives, which shortcuts in an implicit rule get silently wrong."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxpen as jp
from tests.assertions import assert_close
from tests.derivatives.differences import Differences, direction, inner
from tests.derivatives.programs import each_input, jit_with_options, score_and_outputs
from tests.problems import NUMERIC_INPUTS, RIDGE, TALL, VERY_WIDE, each_penalty, full, plain

pytestmark = pytest.mark.usefixtures("x64")


@jit_with_options
def forward_over_reverse(inputs, tangent, **options):
    gradient = jax.grad(functools.partial(score_and_outputs, **options), has_aux=True)
    _, product, outputs = jax.jvp(gradient, (inputs,), (tangent,), has_aux=True)
    return product, outputs


@jit_with_options
def reverse_over_reverse(inputs, tangent, **options):
    gradient = jax.grad(functools.partial(score_and_outputs, **options), has_aux=True)
    _, pull_back, outputs = jax.vjp(gradient, inputs, has_aux=True)
    return pull_back(tangent)[0], outputs


@each_input
@each_penalty
@pytest.mark.parametrize(
    ("hessian_product", "shape"),
    [
        pytest.param(forward_over_reverse, VERY_WIDE, id="forward_over_reverse"),
        pytest.param(reverse_over_reverse, TALL, id="reverse_over_reverse"),
    ],
)
def test_each_input_against_all_inputs(hessian_product, shape, rho, name):
    problem = full(shape, rho=rho)
    one, every = direction(problem, [name]), direction(problem, NUMERIC_INPUTS, seed=1)
    product, outputs = hessian_product(problem.inputs, every, **problem.options)
    expected = Differences(problem, outputs).second_of_score(one, every)
    assert_close(inner(product, one), expected, 1e-4, floor=1e-5)


def test_hessian_of_the_squared_norm_of_ridge_coefficients():
    problem = plain(rho=RIDGE)
    covariance = np.cov(problem.X.T, problem.y, bias=True)
    inverse = np.linalg.inv(covariance[:-1, :-1] + problem.lam * np.eye(problem.X.shape[1]))
    slope = -inverse @ inverse @ covariance[:-1, -1]

    def squared_norm(lam):
        return jnp.sum(jp.fit(problem.X, problem.y, lam, RIDGE).coef ** 2)

    assert_close(jax.jit(jax.hessian(squared_norm))(problem.lam), 6 * slope @ slope, 1e-9)
