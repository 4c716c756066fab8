"""The choice among a lasso's minimizers for the levels of a one-hot encoded factor.

The indicators sum to the intercept's column, so subtracting a constant from all their coefficients
changes only the penalty. The L1 norm is least when a weighted median of them is zero. If the median
is an interval, as for an even number of levels, every solver and start could pick another point.
"""

import jax
import jax.numpy as jnp
from jax import Array

from jaxpen.generalized import StandardForm
from jaxpen.least_squares import Units
from jaxpen.numerics.rounding import positive_or_one, target_accuracy
from jaxpen.problem import Problem


def canonicalize_factors(
    problem: Problem,
    normalized: StandardForm,
    units: Units,
    factor_index: Array,
    lams: Array,
    coef: Array,
) -> Array:
    """Shift each factor in `coef` (K, p) to the end of its median interval with the later level.

    An unpenalized factor gets a mean of zero, which is its minimum-norm solution. Coefficients
    are in the solvers' units, and stay within their bounds.
    """
    p = len(factor_index)
    penalty, length = jax.tree.map(lambda leaf: leaf[:p], (normalized.penalty, units.column_length))
    is_level = normalized.design.is_present[:p] & (factor_index < p)

    def reduce(operation: str, values: Array, where: Array | bool = True) -> Array:
        """Reduce over the levels of each column's factor, and broadcast back to (p,)."""
        segments = jnp.where(is_level & where, factor_index, p)
        reduced: Array = getattr(jax.ops, f"segment_{operation}")(values, segments, p)
        return reduced.at[factor_index].get(mode="clip")

    l1, position = penalty.l1 * length, jnp.arange(p)
    total = reduce("sum", l1)
    is_movable = is_level & (reduce("sum", penalty.l2) == 0)
    if problem.penalty_factor is not None:  # An excluded level fixes the shift at zero.
        excluded = (
            jnp.zeros(p, bool).at[factor_index].max(problem.penalty_factor == jnp.inf, mode="drop")
        )
        is_movable &= ~excluded.at[factor_index].get(mode="clip")

    def canonicalize(lam: Array, coef: Array) -> Array:
        values = jnp.where(jnp.abs(coef) < 64 * normalized.rounding, 0, coef) / length

        def is_half(where: Array) -> Array:
            return jnp.abs(2 * reduce("sum", l1, where) - total) <= target_accuracy(coef) * total

        is_above = jnp.where(is_half(values > 0), values > 0, values >= 0)
        low, high = reduce("max", values, ~is_above), reduce("min", values, is_above)
        is_low_later = reduce("max", position, values == low) > reduce(
            "max", position, values == high
        )
        shift = jnp.where(is_half(is_above), jnp.where(is_low_later, low, high), 0)
        mean = reduce("sum", values) / positive_or_one(reduce("sum", jnp.ones_like(values)))
        shift = jnp.where(total > 0, shift, mean)
        shift = jnp.clip(
            shift,
            reduce("max", values - penalty.upper / length),
            reduce("min", values - penalty.lower / length),
        )
        return jnp.where(is_movable & (shift != 0) & (lam > 0), (values - shift) * length, coef)

    return coef.at[:, :p].set(jax.vmap(canonicalize)(lams, coef[:, :p]))
