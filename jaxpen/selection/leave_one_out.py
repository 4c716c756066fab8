"""Leave-one-out without n refits: exact for plain ridge, and one Newton step elsewhere.

A refit without row i divides the loss by a total weight that is smaller by that row's share.
Unless the convention is "sum", that is the same as weakening the penalty by that share.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxpen.curvature import Hessian, with_hessians
from jaxpen.inputs.folds import Splits
from jaxpen.least_squares import normalize
from jaxpen.numerics.compiling import compiled
from jaxpen.numerics.context import with_tracing_context
from jaxpen.numerics.memory import require_memory
from jaxpen.numerics.products import dot
from jaxpen.numerics.rounding import epsilon, positive_or_one, target_accuracy
from jaxpen.numerics.tangents import nonzero_leaves, partial_jvp
from jaxpen.problem import Problem
from jaxpen.selection.held_out import refit_folds
from jaxpen.solvers.choose import Plan
from jaxpen.solvers.controls import Controls
from jaxpen.solvers.spectrum import RidgeSystem, Spectrum
from jaxpen.solvers.support import influence_on_support

_MAX_LEVERAGE = 0.95
_MAX_MEAN_ODDS = 1 / 80
"""Times the residual degrees of freedom. It allows a `df` of 10 for 40 rows, or 750 for 1,000."""


def has_closed_form(plan: Plan, problem: Problem) -> bool:
    """Standardizing, and glmnet's convention, rescale the penalty anew in each refit."""
    is_plain = not (problem.settings.standardize or problem.settings.convention == "glmnet")
    is_ridge = problem.is_gaussian and not plan.may_be_sparse
    return is_plain and is_ridge and plan.solver == "auto" and plan.knows_unpenalized


@compiled(0)
def factorize(n_unpenalized: int, problem: Problem) -> Spectrum:
    n, p = problem.X.shape
    n_bytes = 2 * min(n, p) * n * problem.y.dtype.itemsize  # The singular vectors, and squared.
    require_memory(n_bytes, f"Exact leave-one-out on {n:,} rows of {p:,} columns")
    normalized, _ = normalize(lax.stop_gradient(problem))
    return RidgeSystem.of(normalized, n_unpenalized).spectrum()


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def ridge_leave_one_out(plan: Plan, problem: Problem, lams: Array, spectrum: Spectrum) -> Array:
    """Each row's prediction (K, n) from the ridge fit without it, or NaN if it takes a refit."""
    return _closed_form(plan, problem, lams, spectrum)


@functools.partial(ridge_leave_one_out.defjvp, symbolic_zeros=True)
@with_tracing_context
def _ridge_leave_one_out_jvp(plan: Plan, primals: Any, tangents: Any) -> Any:
    """Eigenvectors have no derivative at ties, so a change in them goes through the refits."""

    def by_refits(problem: Problem, lams: Array, _: Spectrum) -> Array:
        splits = Splits(np.arange(len(problem.y))[:, None], None)
        return (
            refit_folds(plan, problem, lams, Controls(), splits, False, None).prediction[..., 0].T
        )

    moved = tangents[0]
    structure = nonzero_leaves((moved.X, moved.weights, moved.penalty_factor, moved.rho))
    is_same_spectrum = all(move is None for move in structure)
    function = functools.partial(_closed_form, plan) if is_same_spectrum else by_refits
    return partial_jvp(function, primals, nonzero_leaves(tangents))


@compiled(0)
def _closed_form(plan: Plan, problem: Problem, lams: Array, spectrum: Spectrum) -> Array:
    normalized, units = normalize(problem)
    system = RidgeSystem.of(normalized, plan.n_unpenalized)
    design, target = normalized.design, normalized.target
    mean_direction = design.root_weights * problem.settings.fit_intercept
    if system.is_wide:
        vectors = system.project(spectrum.basis)
        vectors -= dot(vectors, mean_direction)[:, None] * mean_direction
    else:
        vectors = design.combine(spectrum.basis)
    loadings, squares = dot(vectors, target), vectors**2
    weakening = _weakening(problem)

    def at_lam(lam: Array) -> Array:
        if np.ndim(weakening) == 0:
            shrinkage = 1 / spectrum.at(lam * (1 - weakening))
            explained, leverage = dot(shrinkage * loadings, vectors), dot(shrinkage, squares)
        else:
            shrinkage = 1 / spectrum.at(lam * (1 - weakening)).T
            explained, leverage = dot(loadings, shrinkage * vectors), (shrinkage * squares).sum(0)
        if system.is_wide:  # The dual gives the residual, and one minus the leverage, directly.
            return explained / jnp.where(_has_room(squares.sum(axis=0)), leverage, jnp.nan)
        room = 1 - mean_direction**2 - leverage
        return (target - explained) / jnp.where(_has_room(room), room, jnp.nan)

    residual = jax.vmap(at_lam)(lams) if np.ndim(weakening) == 0 else lax.map(at_lam, lams)
    return problem.y - units.response_length * residual / positive_or_one(design.root_weights)


def _has_room(room: Array) -> Array:
    """False for a row of leverage one: the fit follows it exactly, so no formula can undo it."""
    return room > epsilon(room) / target_accuracy(room)


def _weakening(problem: Problem) -> Any:
    if problem.settings.convention == "sum":
        return 0.0
    return 1 / len(problem.y) if problem.weights is None else problem.shares


class Influence(NamedTuple):
    """At each of K lambdas, for each of n rows."""

    predictor: Array
    leverage: Array
    shrinkage: Array
    """How far the predictor would move if the penalty were lifted from the support."""


@compiled(0)
def influence(plan: Plan, problem: Problem, lams: Array, level: Array, coef: Array) -> Influence:
    penalty = problem.penalty().times(lams)

    def measure(hessian: Hessian, is_free: Array, force: Array) -> tuple[Array, Array]:
        design = hessian.design
        force /= hessian.total * hessian.length
        leverage, shift = influence_on_support(
            plan, design, hessian.l2, is_free & design.is_present, force
        )
        leverage += problem.settings.fit_intercept * hessian.shares
        return leverage, shift / positive_or_one(design.root_weights)

    force = penalty.l1 * jnp.sign(coef) + penalty.l2 * coef
    measured = with_hessians(measure, problem, lams, level, coef, penalty.is_free(coef), force)
    return Influence(problem.predictor(level, coef), *measured)


@compiled()
def approximate_leave_one_out(problem: Problem, rows: Influence) -> Array:
    """Return linear predictors (K, n), with NaN where one Newton step is too inaccurate.

    The step ignores that the support and the curvature change when a row is left out. Their effect
    grows with the odds `leverage / (1 - leverage)`, and averages out over the residual degrees of
    freedom.
    """
    family, eta = problem.settings.family, rows.predictor
    pull = family.slope(problem.y, eta) / positive_or_one(family.curvature(problem.y, eta))
    df = rows.leverage.sum(axis=-1, keepdims=True)
    residual_df = jnp.maximum(jnp.count_nonzero(problem.shares) - df, 0)
    max_odds, room = _MAX_MEAN_ODDS * residual_df, 1 - rows.leverage
    is_moderate = rows.leverage <= _MAX_LEVERAGE
    is_accurate = (
        (df <= max_odds * residual_df) & (rows.leverage <= 4 * max_odds * room) & is_moderate
    )
    if not problem.is_bounded:  # Then the support of a ridge fit cannot change.
        is_accurate |= (problem.rho == 0) & (problem.is_gaussian | is_moderate)
    is_accurate &= _has_room(room)
    step = rows.leverage * pull + _weakening(problem) * rows.shrinkage
    return jnp.where(is_accurate, eta + step / jnp.where(is_accurate, room, 1), jnp.nan)
