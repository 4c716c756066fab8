"""Gradients inside and outside `vmap`, `scan` and `checkpoint`."""

import functools

import jax
import numpy as np
import pytest

from tests.derivatives.programs import assert_gradient, score_and_outputs
from tests.problems import ELASTIC_NET, LASSO, RIDGE, full

pytestmark = pytest.mark.usefixtures("x64")

one_score = functools.partial(score_and_outputs, standardize=True)


def vmap_of_grad(batch):
    return jax.vmap(jax.grad(one_score, has_aux=True))(batch)


def grad_of_vmap(batch):
    def total(batch):
        scores, outputs = jax.vmap(one_score)(batch)
        return scores.sum(), outputs

    return jax.grad(total, has_aux=True)(batch)


def grad_of_scan_of_checkpoint(batch):
    @jax.checkpoint
    def step(total, inputs):
        score, outputs = one_score(inputs)
        return total + score, outputs

    return jax.grad(lambda batch: jax.lax.scan(step, 0.0, batch), has_aux=True)(batch)


@pytest.mark.parametrize("nesting", [vmap_of_grad, grad_of_vmap, grad_of_scan_of_checkpoint])
def test_each_problem_of_a_batch_gets_its_own_gradient(nesting):
    problems = [full(seed=seed, rho=rho) for seed, rho in enumerate([RIDGE, ELASTIC_NET, LASSO])]
    batch = jax.tree.map(lambda *lanes: np.stack(lanes), *[each.inputs for each in problems])
    gradients, outputs = jax.device_get(jax.jit(nesting)(batch))
    for lane, problem in enumerate(problems):
        gradient = {name: value[lane] for name, value in gradients.items()}
        assert_gradient(gradient, outputs[lane], problem)
