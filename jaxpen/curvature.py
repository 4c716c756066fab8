"""The Hessian at a solution, in the balanced form that the support's linear algebra takes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxpen.designs.centred import Centred
from jaxpen.least_squares import balance
from jaxpen.numerics.rounding import epsilon
from jaxpen.problem import Problem


class Hessian(NamedTuple):
    """With the level eliminated it is `total * length * (design.T @ design + l2) * length`."""

    design: Centred
    length: Array
    total: Array
    """The loss's curvature in the level."""
    shares: Array
    """Each row's part in that."""
    l2: Array
    """(K, p)."""


def with_hessians(
    function: Callable[..., Any],
    problem: Problem,
    lams: Array,
    level: Array,
    coef: Array,
    *rest: Array,
) -> Any:
    """Call `function(hessian, *rest)`, where all arrays lead with an axis of lambdas.

    Least squares has one Hessian for them all. Any other family has one for each.
    """
    l2 = problem.penalty().times(lams).l2

    def hessian(weights: Array, l2: Array) -> Hessian:
        total = weights.sum()
        design, length, _ = balance(problem, weights / total)
        return Hessian(design, length, total, weights / total, l2 / (total * length**2))

    if problem.is_gaussian:
        return function(hessian(problem.shares, l2), *rest)

    def one_lam(arguments: Any) -> Any:
        level, coef, l2, *rest = arguments
        curvature = problem.settings.family.curvature(problem.y, problem.predictor(level, coef))
        curvature = jnp.maximum(curvature, epsilon(level) ** 2)
        results = function(
            hessian(problem.shares * curvature, l2[None]), *(row[None] for row in rest)
        )
        return jax.tree.map(lambda rows: rows[0], results)

    return lax.map(one_lam, (level, coef, l2, *rest))
