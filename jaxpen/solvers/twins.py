"""Repeated columns, found without their Gram matrix. Rare words and rare levels make many."""

import jax.numpy as jnp
from jax import Array

from jaxpen.generalized import Generalized, StandardForm
from jaxpen.numerics.rounding import positive_or_one
from jaxpen.solvers.krylov import generic_values


def later_twins(problem: StandardForm) -> Array:
    """The columns that seem to repeat an earlier one up to sign, under the same L1 penalty alone.

    Left in, they would share each effect evenly, which is a minimizer but not the sparse one.
    """
    design, penalty = problem.design, problem.penalty
    n, p = design.shape
    if isinstance(problem, Generalized):
        design = design.weighted(jnp.sqrt(problem.weights / problem.weights.sum()))
    is_lasso = (penalty.l1 > 0) & (penalty.l2 == 0) & ~penalty.is_pinned
    unit = is_lasso / positive_or_one(penalty.l1)
    # Twins agree in their products with any vector. One sorts them, and another confirms.
    prints = jnp.abs(design.correlate(generic_values((2, n), unit.dtype))) * unit
    order = jnp.argsort(prints[0])
    differs = jnp.abs(jnp.diff(prints[:, order])) > 256 * problem.rounding * unit[order[1:]]
    group = jnp.cumulative_sum(differs.any(axis=0), dtype=order.dtype, include_initial=True)
    earliest = jnp.full(p, p, order.dtype).at[group].min(order)
    return is_lasso & jnp.zeros(p, bool).at[order].set(order != earliest[group])
