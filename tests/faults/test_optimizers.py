"""`proximal` judges an optimizer by its whole schedule, on parameters of the right shape."""

import jax
import jax.numpy as jnp
import optax
import pytest

import jaxpen as jp
from tests.assertions import assert_close
from tests.faults.data import make_regression

X, Y = make_regression((64, 5))


def delay(value, step_count):
    schedules = [optax.constant_schedule(each) for each in (0.0, value)]
    return optax.join_schedules(schedules, [step_count])


@pytest.mark.parametrize(
    "optimizer",
    [
        optax.adamw(delay(0.01, 10)),
        optax.adamw(delay(0.01, 10**7)),
        optax.adamw(0.01, weight_decay=delay(0.1, 5000)),
        optax.inject_hyperparams(optax.adamw)(0.01, weight_decay=delay(0.1, 300)),
        optax.MultiSteps(optax.adamw(delay(0.01, 100)), 32).gradient_transformation(),
    ],
    ids=["learning_rate", "very_late", "decay", "injected", "accumulated"],
)
def test_weight_decay_is_refused_whenever_it_starts(optimizer):
    with pytest.raises(ValueError, match="weight decay"):
        jp.proximal(optimizer, 0.1).init(jnp.zeros(5))
    with pytest.raises(ValueError, match="weight decay"):
        jp.fit(X, Y, 0.1, solver=optimizer)


def test_a_sign_step_is_refused_whenever_it_starts():
    with pytest.raises(ValueError, match="not a momentum"):
        jp.proximal(optax.lion(delay(0.01, 100), weight_decay=0), 0.1).init(jnp.zeros(5))


@pytest.mark.parametrize(
    "optimizer",
    [
        optax.chain(optax.clip_by_global_norm(0.01), optax.sgd(1.0)),
        optax.chain(optax.clip_by_global_norm(1e-5), optax.sgd(1000.0)),
        optax.sgd(jnp.linspace(0.1, 0.5, 5)),
        optax.sgd(delay(0.1, 100), momentum=0.5),
    ],
    ids=["clipped", "tightly_clipped", "learning_rates", "delayed"],
)
def test_scaled_gradient_steps_reach_the_minimizer(optimizer):
    transformation, params = jp.proximal(optimizer, 0.1), jnp.zeros(5)

    def take_step(_, carry):
        params, state = carry
        gradient = (jnp.matmul(X, params, precision="highest") - Y)[:, None] * X
        updates, state = transformation.update(gradient.mean(axis=0), state, params)
        return optax.apply_updates(params, updates), state

    params, _ = jax.lax.fori_loop(0, 3000, take_step, (params, transformation.init(params)))
    assert_close(params, jp.fit(X, Y, 0.1, fit_intercept=False).coef, 1e-4)
