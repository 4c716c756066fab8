"""Few-shot regression: a network learns features for a head that is refitted on every task."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jaxpen as jp
from tests.problems import LASSO, RIDGE

TASKS, SHOTS, QUERIES = 16, 10, 10
OPTIMIZER = optax.adam(1e-2)


def sine_tasks(rng):
    """Sine waves of random amplitude and phase, each seen at a few points."""
    x = rng.uniform(-3, 3, (TASKS, SHOTS + QUERIES))
    amplitude, phase = rng.uniform(0.5, 2, (TASKS, 1)), rng.uniform(0, 2 * np.pi, (TASKS, 1))
    return x[..., None].astype(np.float32), (amplitude * np.sin(x + phase)).astype(np.float32)


def query_loss(network, tasks, rho):
    def task_loss(x, y):
        features = jax.vmap(network)(x)
        head = jp.fit(features[:SHOTS], y[:SHOTS], 0.01, rho)
        return jnp.mean((head.predict(features[SHOTS:]) - y[SHOTS:]) ** 2)

    return jax.vmap(task_loss)(*tasks).mean()


@eqx.filter_jit
def train_step(network, state, tasks, rho):
    loss, gradient = eqx.filter_value_and_grad(query_loss)(network, tasks, rho)
    updates, state = OPTIMIZER.update(gradient, state)
    return eqx.apply_updates(network, updates), state, loss


@pytest.mark.parametrize("rho", [RIDGE, LASSO], ids=["ridge", "lasso"])
def test_loss_on_unseen_tasks_falls(rho):
    rng = np.random.default_rng(0)
    unseen = sine_tasks(rng)
    network = eqx.nn.MLP(1, 6, 32, 2, activation=jnp.tanh, key=jax.random.key(0))
    state = OPTIMIZER.init(eqx.filter(network, eqx.is_array))

    # A step whose update is dropped gives the loss without compiling a second program.
    *_, before = train_step(network, state, unseen, rho)
    for _ in range(150):
        network, state, _ = train_step(network, state, sine_tasks(rng), rho)
    *_, after = train_step(network, state, unseen, rho)
    assert after < before / 4
