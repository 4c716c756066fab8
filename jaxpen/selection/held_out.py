"""Predictions for rows that a fit has not seen. A fold is a weight vector, never a copy of X."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxpen.derivative import solution
from jaxpen.inputs.folds import Splits
from jaxpen.numerics.batching import lanes_at_once
from jaxpen.numerics.chunks import HostLoop, map_lanes
from jaxpen.numerics.compiling import compiled
from jaxpen.problem import Problem
from jaxpen.responses import side_by_side, solve_each_response
from jaxpen.selection.relaxed import unpenalize
from jaxpen.solvers.choose import Plan
from jaxpen.solvers.controls import Controls
from jaxpen.solvers.driver import Solution


class HeldOut(NamedTuple):
    """For F folds, any responses and K lambdas."""

    prediction: Array
    """(F, ..., K, m), in the problem's shifted coordinates."""
    relaxed: Array | None
    """Likewise, from the unpenalized refits."""
    gap: Array
    """(F, ..., K)."""
    status: Array


def map_refits[Output](
    refit: Callable[[Any], Output],
    items: Any,
    problem: Problem,
    n_lams: int,
    loop: HostLoop | None = None,
    label: str = "",
) -> Output:
    """Batch many small refits. On a CPU a few run as fast one by one, with nothing to compile."""
    n, p = problem.X.shape
    n_bytes = problem.y.nbytes // n * (n_lams * (n + p) + min(n, p) ** 2)
    most = lanes_at_once(len(jax.tree.leaves(items)[0]), n_bytes // 4, fewest=32)
    return map_lanes(refit, items, most, side_by_side(loop, problem, 4 * most * n_bytes), label)


def reweighted(problem: Problem, counts: Array | np.ndarray) -> Problem:
    """The problem with each row taken `counts` times."""
    weights: Any = counts.astype(problem.y.dtype)
    if problem.weights is not None:
        weights = weights * problem.weights
    return dataclasses.replace(problem, weights=weights)


def training_problem(problem: Problem, split: Splits) -> Problem:
    n = problem.X.shape[0]
    if split.training is None:
        return reweighted(problem, _all_but(n, split.held_out))
    return reweighted(problem, jnp.pad(split.training, (0, n - len(split.training))))


@compiled(0)
def _all_but(n: int, rows: Any) -> Array:
    return jnp.ones(n, bool).at[rows].set(False, mode="drop")


@compiled()
def predict_rows(problem: Problem, found: Solution, rows: Array) -> Array:
    prediction = found.level[..., None] + problem.X.combine_at(found.coef, rows)
    return prediction + problem.offsets.at[rows].get(mode="clip")


def refit_folds(
    plan: Plan,
    problem: Problem,
    lams: Array,
    controls: Controls,
    splits: Splits,
    relax: bool,
    loop: HostLoop | None,
    observe: Callable[[Problem, Solution, Array], Array] = predict_rows,
) -> HeldOut:
    n_lams = np.shape(lams)[-1]

    def one_fold(split: Splits) -> HeldOut:
        def one_response(training: Problem, lams: Array) -> HeldOut:
            found = solution(plan, training, lams, controls)
            prediction = observe(training, found, split.held_out)
            if not relax:
                return HeldOut(prediction, None, found.gap, found.status)
            refit = unpenalize(plan, training, found, controls)
            worst = jax.tree.map(jnp.maximum, (found.gap, found.status), (refit.gap, refit.status))
            return HeldOut(prediction, observe(training, refit, split.held_out), *worst)

        fold = training_problem(problem, split)
        return solve_each_response(one_response, plan, fold, (lams, 1), n_lams=n_lams, loop=loop)

    return map_refits(one_fold, splits, problem, n_lams, loop, "folds")
