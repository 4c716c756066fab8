"""The minimum-norm fit in closed form, for its derivatives.

With no penalty and dependent columns the optimality conditions do not single out the answer,
so differentiating them is not enough.
"""

import dataclasses

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxpen.designs.centred import Centred
from jaxpen.least_squares import normalize
from jaxpen.numerics.batching import over_lanes
from jaxpen.numerics.control_flow import cond, fori_loop
from jaxpen.numerics.products import dot
from jaxpen.numerics.rounding import root
from jaxpen.problem import Problem
from jaxpen.solvers import krylov
from jaxpen.solvers.affordable import may_factorize
from jaxpen.solvers.conjugate import Operator
from jaxpen.solvers.min_norm import rank, rank_cut


def ridgeless_fit(problem: Problem, lams: Array, is_free: Array) -> tuple[Array, Array, Array]:
    """Levels (K,), coefficients (K, p), and the lambdas (K,) at which they are the fit."""
    penalty = problem.penalty()
    is_unpenalized = penalty.vanishes_at(lams)
    candidates = is_unpenalized & jnp.all(is_free | penalty.is_pinned, axis=-1)

    def closed_form() -> tuple[Array, Array, Array]:
        normalized, units = normalize(problem)
        design, prior = normalized.design, units.prior
        factorizes = may_factorize(problem.X)
        regress, is_deficient = (_regress_directly if factorizes else _regress_by_cg)(design, prior)
        point, transpose = jax.vjp(regress, normalized.target)
        (shrinkage,) = transpose(jax.grad(normalized.penalty.value)(point))
        coef = units.to_data(point - lams[:, None] * regress(shrinkage), normalized.penalty)
        return units.response_mean - dot(coef, units.column_mean), coef, candidates & is_deficient

    def nothing() -> tuple[Array, Array, Array]:
        return jnp.zeros_like(lams), jnp.zeros(is_free.shape, lams.dtype), candidates

    fit: tuple[Array, Array, Array] = cond(over_lanes(candidates.any()), closed_form, nothing)
    return fit


def _regress_directly(design: Centred, prior: Array) -> tuple[Operator, Array]:
    """Return the map from a target to its minimum-norm fit, and whether X is rank-deficient."""
    n, p = design.shape
    matrix = design.kernel(prior) if p > n else design.gram()
    scale = jnp.ones(n, prior.dtype) if p > n else root(prior)
    scales = scale * scale[:, None]
    cut = rank_cut(matrix, len(matrix))
    inverse = scales * jnp.linalg.pinv(scales * matrix, rtol=cut, hermitian=True)

    def regress(target: Array) -> Array:
        if p > n:
            return prior * design.correlate(dot(target, inverse))
        return dot(design.correlate(target), inverse)

    return regress, rank(lax.stop_gradient(matrix)) < design.is_present.sum()


def _regress_by_cg(design: Centred, prior: Array) -> tuple[Operator, Array]:
    """The matrix-free counterpart of `_regress_directly`.

    For the Gram matrix G and x in its range, `pinv(G) @ x` is `G @ w` for any w with
    `G @ G @ w == x`. So the null-space component of w, which `custom_linear_solve` does not
    differentiate, has no effect.
    """
    scale = root(prior / lax.stop_gradient(prior.max()))
    scaled = dataclasses.replace(design, scale=design.scale * scale)
    constant = lax.stop_gradient(scaled)

    def multiply(vector: Array) -> Array:
        return scaled.correlate(scaled.combine(vector))

    def solve(_: int, vector: Array) -> Array:
        return krylov.solve_in_columns(constant, jnp.zeros_like(vector), design.is_present, vector)

    def regress(target: Array) -> Array:
        preimage = lax.custom_linear_solve(
            lambda vector: multiply(multiply(vector)),
            scaled.correlate(target),
            lambda _, vector: fori_loop(0, 2, solve, vector),
            symmetric=True,
        )
        return scale * multiply(preimage)

    return regress, ~krylov.are_independent(lax.stop_gradient(design), design.is_present)
