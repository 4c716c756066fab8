"""The smallest case of each kind of fault that the random problems have found."""

import jax
import numpy as np

import jaxpen as jp
from tests import calls
from tests.assertions import FLOAT32_ACCURACY, assert_close
from tests.families.oracles import assert_exact
from tests.families.problems import neutral
from tests.problems import TALL, WIDE, plain


def test_several_numpy_responses_with_a_traced_lam():
    problem = plain(TALL)
    Y = np.column_stack([problem.y, -2 * problem.y])
    traced = jax.jit(lambda lam: jp.fit(problem.X, Y, lam).coef)(0.1)
    assert_close(traced, jp.fit(problem.X, Y, 0.1).coef, FLOAT32_ACCURACY)


def test_vmap_over_a_numpy_array_inside_jit():
    problem, lams = plain(TALL), np.float32([0.1, 0.5])

    @jax.jit
    def coefs(X):
        return jax.vmap(lambda lam: jp.fit(X, problem.y, lam).coef)(lams)

    assert_close(coefs(problem.X), calls.path(problem, lams).coef, FLOAT32_ACCURACY)


def test_a_long_step_in_the_intercept_is_not_separation():
    """In float32 and at a tiny lam, the gradient can be at rounding level before the steps are."""
    problem = neutral("binomial", WIDE, rho=1.0)
    problem = problem.replace(X=problem.X.astype(np.float32))
    for seed in range(20):
        y = np.random.default_rng(seed).random(len(problem.y)) < 0.2
        path = calls.path(problem.replace(y=y), [0.1, 1e-5, 3e-6, 1e-6])
        assert path.converged.all()


def test_nearly_separated_classes_in_float32():
    """The gradient is tiny long before the coefficients are right."""
    problem = neutral("binomial", WIDE, rho=1.0, lam=3e-5)
    narrow = problem.X.astype(np.float32)
    exact = calls.fit(problem.replace(X=narrow.astype(float)))
    assert_exact(exact, problem.replace(X=narrow.astype(float)))
    assert_close(calls.fit(problem.replace(X=narrow)).coef, exact.coef, FLOAT32_ACCURACY)


def test_an_unpenalized_family_stays_exactly_on_its_bound():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(12, 1))
        fit = jp.fit(X, rng.gamma(50, np.exp(2 * X[:, 0])), 0, family="gamma", upper=0.1)
        assert fit.converged
        assert fit.coef == 0.1
