"""`proximal` in a user's own training loop."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jaxpen as jp
from tests import oracles
from tests.assertions import assert_close
from tests.problems import TALL, plain

TARGET = np.array([2.0, 0.25], np.float32)
TREE = {"layer": {"kernel": TARGET, "bias": TARGET}, "head": [-TARGET]}
STEPS = 2000
DECAY = optax.cosine_decay_schedule(0.05, STEPS)


def train(optimizer, loss, params, batches):
    def step(carry, batch):
        params, state = carry
        updates, state = optimizer.update(jax.grad(loss)(params, batch), state, params)
        return (optax.apply_updates(params, updates), state), None

    return jax.lax.scan(step, (params, optimizer.init(params)), batches)[0][0]


def approach(optimizer, target=TARGET, n_steps=STEPS):
    """Minimize half the squared distance to `target`, whose answer is its proximal point."""

    def loss(params, _):
        return optax.tree.norm(optax.tree.sub(params, target), squared=True) / 2

    return train(optimizer, loss, jax.tree.map(jnp.ones_like, target), jnp.arange(n_steps))


def assert_lands_on(actual, expected, accuracy=1e-4):
    assert_close(actual, expected, accuracy)
    np.testing.assert_array_equal(np.asarray(actual) == 0, np.asarray(expected) == 0)


@pytest.mark.parametrize(
    "optimizer",
    [
        pytest.param(optax.sgd(0.1, momentum=0.9), id="momentum"),
        pytest.param(optax.sgd(0.1, momentum=0.9, nesterov=True), id="nesterov"),
        pytest.param(optax.adam(DECAY), id="adam"),
        pytest.param(optax.rmsprop(DECAY), id="rmsprop"),
        pytest.param(optax.adagrad(0.5), id="adagrad"),
    ],
)
def test_thresholds_in_the_metric_of_the_optimizer(optimizer):
    assert_lands_on(approach(jp.proximal(optimizer, 0.5)), [1.5, 0])


def test_elastic_net():
    assert_lands_on(approach(jp.proximal(optax.adam(DECAY), 1.0, 0.5)), [1, 0])


def test_every_leaf_of_a_pytree_is_penalized():
    params = approach(jp.proximal(optax.adam(DECAY), 0.5), TREE)
    assert_lands_on(jax.tree.leaves(params), [[-1.5, 0], [1.5, 0], [1.5, 0]])


@pytest.mark.parametrize(
    "mask",
    [
        pytest.param({"layer": {"kernel": True, "bias": False}, "head": False}, id="prefix"),
        pytest.param(
            lambda params: jax.tree.map_with_path(lambda path, _: "kernel" in str(path), params),
            id="function",
        ),
    ],
)
def test_a_mask_leaves_the_rest_unpenalized(mask):
    params = approach(jp.proximal(optax.sgd(0.5), 0.5, mask=mask), TREE)
    assert_lands_on(params["layer"]["kernel"], [1.5, 0])
    assert_lands_on(params["layer"]["bias"], TARGET)
    assert_lands_on(params["head"][0], -TARGET)


def test_a_mask_can_hold_penalty_factors():
    optimizer = jp.proximal(optax.sgd(0.5), 0.5, mask=np.array([2.0, 0.1]))
    assert_lands_on(approach(optimizer), [1, 0.2])


@pytest.mark.parametrize(("n_steps", "expected"), [(1, [2, 0.25]), (2, [1.5, 0]), (3, [1, 0])])
def test_a_schedule_for_lam_counts_from_zero(n_steps, expected):
    optimizer = jp.proximal(optax.sgd(1.0), optax.linear_schedule(0.0, 1.0, 2))
    assert_lands_on(approach(optimizer, n_steps=n_steps), expected)


def test_a_schedule_for_rho():
    optimizer = jp.proximal(optax.sgd(0.5), 1.0, optax.linear_schedule(1.0, 0.0, 10))
    assert_lands_on(approach(optimizer), TARGET / 2)


def test_last_in_a_chain():
    optimizer = optax.chain(optax.zero_nans(), jp.proximal(optax.adam(DECAY), 0.5))
    assert_lands_on(approach(optimizer), [1.5, 0])


@pytest.mark.parametrize(
    "first", [optax.scale(0.2), optax.clip_by_global_norm(0.1)], ids=["scale", "clip"]
)
def test_a_chain_inside_rescales_the_threshold_too(first):
    optimizer = jp.proximal(optax.chain(first, optax.sgd(0.5)), 0.5)
    assert_lands_on(approach(optimizer), [1.5, 0])


def test_minibatches_reach_the_lasso():
    problem = plain(TALL, lam=0.3)
    X, y = jnp.asarray(problem.X), jnp.asarray(problem.y)
    epochs = np.random.default_rng(0).permuted(np.tile(np.arange(40), (STEPS // 4, 1)), axis=1)

    def loss(params, rows):
        return jnp.mean((y[rows] - params["intercept"] - X[rows] @ params["coef"]) ** 2) / 2

    optimizer = jp.proximal(optax.adam(DECAY), 0.3, mask={"coef": True, "intercept": False})
    start = {"coef": jnp.zeros(6), "intercept": jnp.zeros(())}
    params = train(optimizer, loss, start, epochs.reshape(STEPS, 10))
    expected = oracles.solve_with_sklearn(problem)
    assert_lands_on(params["coef"], expected.coef_, 0.01)
    assert_close(params["intercept"], expected.intercept_, 0, floor=0.01)


@pytest.mark.parametrize(("name", "value"), [("lam", -1), ("rho", 2), ("mask", -np.ones(2))])
def test_a_bad_value_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        jp.proximal(optax.sgd(0.1), **{"lam": 0.1, name: value}).init(TARGET)


def test_an_update_needs_the_parameters():
    optimizer = jp.proximal(optax.sgd(0.1), 0.1)
    with pytest.raises(ValueError, match="params"):
        optimizer.update(TARGET, optimizer.init(TARGET))
