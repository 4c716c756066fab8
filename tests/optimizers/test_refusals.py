"""An optimizer that would find the wrong point is refused, with the reason."""

import jax.numpy as jnp
import optax
import pytest

import jaxpen as jp
from tests import calls
from tests.problems import RIDGE, TALL, plain

each_unsuitable = pytest.mark.parametrize(
    ("optimizer", "reason"),
    [
        pytest.param(optax.adamw(0.01), "weight decay", id="adamw"),
        pytest.param(optax.lion(0.01), "weight decay", id="lion"),
        pytest.param(optax.rprop(0.01), "threshold", id="rprop"),
        pytest.param(optax.noisy_sgd(0.01, key=0), "noise", id="noisy_sgd"),
        pytest.param(optax.lbfgs(), "threshold", id="lbfgs"),
    ],
)


@each_unsuitable
def test_as_the_solver_of_a_lasso(optimizer, reason):
    with pytest.raises(ValueError, match=reason):
        calls.fit(plain(TALL), solver=optimizer)


@each_unsuitable
def test_inside_proximal(optimizer, reason):
    with pytest.raises(ValueError, match=reason):
        jp.proximal(optimizer, 0.1).init(jnp.ones(2))


def test_proximal_refuses_steps_that_are_only_signs():
    """They ignore the gradient's size, which biases the threshold on minibatches."""
    with pytest.raises(ValueError, match="threshold"):
        jp.proximal(optax.lion(0.01, weight_decay=0), 0.1).init(jnp.ones(2))


def test_lbfgs_is_refused_for_ridge_with_bounds():
    with pytest.raises(ValueError, match="smooth"):
        calls.fit(plain(TALL, rho=RIDGE, lower=0.0), solver=optax.lbfgs())


def test_an_optimizer_factory_is_not_a_solver():
    with pytest.raises((TypeError, ValueError), match="optax optimizer"):
        calls.fit(plain(TALL), solver=optax.adam)
