"""The one derivative rule: differentiate the optimality conditions, not the iterations.

On the support the objective is smooth and its gradient is zero, whatever the inputs. So the
solution's tangent is `-inv(Hessian) @ (the gradient's tangent)`. The rule calls `solution`
itself and is built from differentiable parts, which makes higher derivatives exact too.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_derivatives import zero_from_primal

from jaxpen.curvature import Hessian, with_hessians
from jaxpen.numerics.compiling import compiled
from jaxpen.numerics.context import cast_to_varying, with_tracing_context
from jaxpen.numerics.products import dot
from jaxpen.numerics.tangents import nonzero_leaves, partial_jvp
from jaxpen.problem import Problem
from jaxpen.ridgeless import ridgeless_fit
from jaxpen.solvers.choose import Plan
from jaxpen.solvers.controls import Controls
from jaxpen.solvers.driver import Solution, solve
from jaxpen.solvers.support import solve_on_support


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def solution(plan: Plan, problem: Problem, lams: Array, controls: Controls) -> Solution:
    return solve(plan, problem, lams, controls)


@functools.partial(solution.defjvp, symbolic_zeros=True)
@with_tracing_context
def _solution_jvp(plan: Plan, primals: Any, tangents: Any) -> tuple[Solution, Solution]:
    problem, lams, _ = primals
    found = solution(plan, *primals)
    moves = nonzero_leaves(tangents[:2])
    level, intercept, coef = _tangents(plan, problem, lams, found.level, found.coef, moves)
    still = zero_from_primal(found, symbolic_zeros=True)
    return found, still._replace(level=level, intercept=intercept, coef=coef)


@compiled(0)
def _tangents(
    plan: Plan, problem: Problem, lams: Array, level: Array, coef: Array, moves: list[Array | None]
) -> tuple[Array, Array, Array]:
    """The tangents of the level, the intercept and the coefficients."""
    problem, lams, moves = cast_to_varying((problem, lams, moves))
    point = _join(level.ravel(), coef.reshape(lams.size, -1))

    def tangent_of(function: Callable[[Problem, Array], Any]) -> Any:
        return partial_jvp(lambda p, lams: function(p, lams.ravel()), (problem, lams), moves)

    move = _point_tangent(plan, problem, lams.ravel(), point, tangent_of)
    level_move, coef_move = move[:, 0].reshape(level.shape), move[:, 1:].reshape(coef.shape)
    return level_move, level_move - dot(coef_move, problem.x_origin), coef_move


def _join(level: Array, coef: Array) -> Array:
    """Points (K, 1 + p), from levels (K,) and coefficients (K, p)."""
    return jnp.concatenate([level[:, None], coef], axis=1)


def _point_tangent(
    plan: Plan, problem: Problem, lams: Array, point: Array, tangent_of: Callable[..., Any]
) -> Array:
    level, coef = point[:, 0], point[:, 1:]
    penalty = problem.penalty()
    is_free = penalty.times(lams).is_free(coef)
    is_variable = _join(jnp.full(len(lams), problem.settings.fit_intercept), is_free)

    def held_at_bounds(problem: Problem, lams: Array) -> Array:
        bounds = problem.penalty()
        held = jnp.where(coef >= penalty.upper, bounds.upper, coef)
        return _join(level, jnp.where(coef <= penalty.lower, bounds.lower, held))

    def gradient(problem: Problem, lams: Array) -> Array:
        return jnp.where(is_variable, _gradient(problem, lams, held_at_bounds(problem, lams)), 0)

    def hessian_times(direction: Array) -> Array:
        along = jnp.where(is_variable, direction, 0)
        _, product = jax.jvp(functools.partial(_gradient, problem, lams), (point,), (along,))
        return jnp.where(is_variable, product, direction)

    solve_with = functools.partial(_solve_hessian, plan)

    def invert(_: Any, rhs: Array) -> Array:
        solved = with_hessians(solve_with, problem, lams, level, coef, is_free, is_variable * rhs)
        return jnp.where(is_variable, solved, rhs)

    _, push = tangent_of(gradient)
    _, dragged = tangent_of(held_at_bounds)
    move = dragged - lax.custom_linear_solve(hessian_times, push, invert, symmetric=True)
    if plan.may_be_unpenalized and problem.is_gaussian:
        ridgeless = jax.checkpoint(functools.partial(ridgeless_fit, is_free=is_free))
        (_, _, applies), (level_move, coef_move, _) = tangent_of(ridgeless)
        move = jnp.where(applies[:, None], _join(level_move, coef_move), move)
    return move


def _gradient(problem: Problem, lams: Array, point: Array) -> Array:
    def objective(point: Array) -> Array:
        level, coef = point[:, 0], point[:, 1:]
        return jnp.sum(problem.loss(level, coef) + problem.penalty().times(lams).value(coef))

    return jax.grad(objective)(point)


def _solve_hessian(plan: Plan, hessian: Hessian, is_free: Array, rhs: Array) -> Array:
    """Centring the columns eliminates the level, and scaling them balances the system."""
    design, length, rhs = hessian.design, hessian.length, rhs / hessian.total
    reduced = (rhs[:, 1:] - rhs[:, :1] * design.centre) / length
    coef = solve_on_support(plan, design, hessian.l2, is_free, reduced) / length
    return _join(rhs[:, 0] - dot(coef, design.centre), coef)
