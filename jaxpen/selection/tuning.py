"""Descend on the held-out loss in the penalty's own parameters."""

import dataclasses
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.scipy.special import logit

from jaxpen.derivative import solution
from jaxpen.inputs.folds import Splits
from jaxpen.numerics.compiling import compiled
from jaxpen.numerics.rounding import positive_or_one
from jaxpen.problem import Problem
from jaxpen.selection import scores
from jaxpen.selection.held_out import map_refits, predict_rows, training_problem
from jaxpen.selection.metrics import get_metric_sign
from jaxpen.solvers.choose import Plan
from jaxpen.solvers.controls import Controls


class Landscape(NamedTuple):
    """Everything that stays fixed during the descent."""

    problem: Problem
    lam: Array
    blocks: Array
    """(p,), the parameter that scales each column's penalty factor."""
    splits: Splits
    controls: Controls

    def at(self, params: dict[str, Array]) -> tuple[Problem, Array]:
        """The parameters are unbounded: logs of multipliers, and the logit of `rho`."""
        problem = self.problem
        if "rho" in params:
            problem = dataclasses.replace(problem, rho=jax.nn.sigmoid(params["rho"]))
        if "penalty_factor" in params:
            given = 1.0 if problem.penalty_factor is None else problem.penalty_factor
            is_excluded = given == jnp.inf
            scaled = (
                jnp.where(is_excluded, 1, given) * jnp.exp(params["penalty_factor"])[self.blocks]
            )
            factor = jnp.where(is_excluded, jnp.inf, scaled)
            problem = dataclasses.replace(problem, penalty_factor=factor)
        return problem, self.lam * jnp.exp(params.get("lam", 0.0))

    def start(self, names: list[str]) -> dict[str, Array]:
        zero = jnp.zeros_like(self.lam)
        factors = jnp.tile(zero, int(self.blocks.max()) + 1)
        params = {"lam": zero, "rho": logit(self.problem.rho), "penalty_factor": factors}
        return {name: params[name] for name in names}


def minimize(
    plan: Plan,
    metric: Any,
    landscape: Landscape,
    names: list[str],
    optimizer: optax.GradientTransformation,
    steps: Iterable[int],
) -> tuple[dict[str, Array], Array, Array, Array]:
    """The best parameters met, and each step's loss, status and gap."""
    best = params = landscape.start(names)
    state, least, history = optimizer.init(params), jnp.array(jnp.inf), []
    coef = jnp.zeros((len(landscape.splits.held_out), len(landscape.blocks)), landscape.lam.dtype)
    unit = None
    for _ in steps:
        gradient, evaluation = _evaluate(plan, metric, landscape, params, coef)
        loss, coef, status, gap = evaluation
        history.append(jax.device_get((get_metric_sign(metric) * loss, status, gap)))
        if loss < least:
            best, least = params, loss
        if unit is None:  # Dividing by it makes learning rates independent of the units of y.
            unit = positive_or_one(jnp.abs(loss))
        step = (params, state, gradient, evaluation, unit)
        params, state = _update(plan, metric, optimizer, landscape, *step)
    losses, status, gap = (jnp.asarray(np.stack(column)) for column in zip(*history, strict=True))
    return best, losses, status, gap


class Evaluation(NamedTuple):
    loss: Array
    coef: Array
    """(F, p), the next step's warm starts."""
    status: Array
    gap: Array


def _compute_loss(
    plan: Plan, metric: Any, landscape: Landscape, params: dict[str, Array], starts: Array
) -> tuple[Array, Evaluation]:
    """Return the held-out loss, which is minus the metric if greater is better."""
    splits = landscape.splits
    problem, lam = landscape.at(params)

    def one_fold(task: tuple[Splits, Array]) -> tuple[Array, Array, Array, Array]:
        split, start = task
        training = training_problem(problem, split)
        found = solution(plan, training, lam, landscape.controls._replace(init=start))
        return predict_rows(training, found, split.held_out), found.coef, found.status, found.gap

    prediction, coef, status, gap = map_refits(one_fold, (splits, starts), problem, 1)
    truth = scores.held_out_truth(problem, splits.held_out, jnp.array(True), False)
    errors = scores.fold_errors(metric, truth, prediction[:, None], on_host=False)
    loss = get_metric_sign(metric) * scores.summarize(lam[None], errors, truth, False, 1).mean[0]
    return loss, Evaluation(loss, coef, status, gap)


@compiled(0, 1)
def _evaluate(
    plan: Plan, metric: Any, landscape: Landscape, params: dict[str, Array], starts: Array
) -> tuple[optax.Updates, Evaluation]:
    differentiate = jax.grad(_compute_loss, argnums=3, has_aux=True)
    gradient, evaluation = differentiate(plan, metric, landscape, params, starts)
    return gradient, evaluation


@compiled(0, 1, 2)
def _update(
    plan: Plan,
    metric: Any,
    optimizer: optax.GradientTransformation,
    landscape: Landscape,
    params: dict[str, Array],
    state: optax.OptState,
    gradient: optax.Updates,
    evaluation: Evaluation,
    unit: Array,
) -> tuple[Any, optax.OptState]:
    """Take one optimizer step on the loss divided by `unit`."""

    def compute_value(params: dict[str, Array]) -> Array:
        loss, _ = _compute_loss(plan, metric, landscape, params, evaluation.coef)
        return jnp.where(jnp.isnan(loss), jnp.inf, loss / unit)

    gradient = optax.tree.scale(1 / unit, gradient)
    extra = {"value": evaluation.loss / unit, "grad": gradient, "value_fn": compute_value}
    updates, state = optax.with_extra_args_support(optimizer).update(
        gradient, state, params, **extra
    )
    return optax.apply_updates(params, updates), state
