"""Forward mode in every input, and the textbook derivative in lam."""

import jax
import numpy as np
import pytest

import jaxpen as jp
from tests import oracles
from tests.assertions import assert_close
from tests.derivatives.differences import Differences, direction
from tests.derivatives.programs import each_input, forward
from tests.problems import WIDE, each_penalty, full, plain, tall_and_very_wide, twins

pytestmark = pytest.mark.usefixtures("x64")


@each_input
@each_penalty
@tall_and_very_wide
def test_fit(shape, rho, name):
    problem = full(shape, rho=rho)
    tangent = direction(problem, [name])
    outputs, derivative = forward(problem.inputs, tangent, **problem.options)
    assert_close(derivative, Differences(problem, outputs).of_outputs(tangent), floor=1e-8)


@pytest.mark.parametrize("mode", [jax.jacfwd, jax.jacrev], ids=["forward", "reverse"])
@pytest.mark.parametrize("problem", [twins(0.1, lam=0.01), plain(WIDE)], ids=["twins", "wide"])
def test_lasso_coefficients_in_lam(problem, mode):
    coef = oracles.solve_with_sklearn(problem).coef_
    support = coef != 0
    gram = np.cov(problem.X[:, support].T, bias=True)
    expected = np.zeros_like(coef)
    expected[support] = -np.linalg.solve(gram, np.sign(coef[support]))

    derivative = jax.jit(mode(lambda lam: jp.fit(problem.X, problem.y, lam).coef))(problem.lam)
    assert_close(derivative, expected)
    np.testing.assert_array_equal(np.asarray(derivative)[~support], 0)
