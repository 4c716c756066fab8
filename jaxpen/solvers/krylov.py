"""What a factorization would tell about a design, found from products with it instead."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxpen.designs.centred import Centred
from jaxpen.numerics.control_flow import fori_loop
from jaxpen.numerics.products import dot
from jaxpen.numerics.rounding import epsilon, largest, positive_or_one
from jaxpen.solvers.conjugate import Conjugate, Operator, conjugate_gradients
from jaxpen.solvers.lanczos import ritz_values

_MOST_STEPS = 20_000
_LANCZOS_STEPS = 64


def solve_in_columns(design: Centred, l2: Array, is_free: Array, rhs: Array) -> Array:
    """`pinv(design.T @ design + diag(l2)) @ rhs` in the free columns, or NaN after too long."""
    multiply, preconditioner = _hessian(design, l2, is_free), is_free / (1 + l2)

    def solve(_: int, vector: Array) -> Array:
        return _solve(multiply, vector, preconditioner)

    # The first pass drops what dependent columns cannot balance, on which the second would diverge.
    solution: Array = fori_loop(0, 2, solve, multiply(is_free * rhs))
    return solution


def are_independent(design: Centred, is_chosen: Array) -> Array:
    """They are if nothing is lost of a generic vector that goes through their Gram matrix."""
    multiply = _hessian(design, jnp.zeros_like(design.scale), is_chosen)
    probe = is_chosen * generic_values(is_chosen.shape, design.scale.dtype)
    recovered = _solve(multiply, multiply(probe), is_chosen.astype(probe.dtype))
    return largest(recovered - probe) < epsilon(probe) ** 0.3


def shortest_fit(design: Centred, target: Array, prior: Array) -> Array:
    """Steps that start from zero, with `prior` as their metric, never leave the shortest fits."""

    def correct(_: int, coef: Array) -> Array:
        def goes_on(state: Conjugate) -> Array:
            noise = 4 * epsilon(coef) * (1 + jnp.linalg.norm(coef + state.solution))
            return (largest(state.residual) > noise) & (state.steps < _MOST_STEPS)

        def multiply(vector: Array) -> Array:
            return design.correlate(design.combine(vector))

        correlation = design.correlate(target - design.combine(coef))
        return coef + conjugate_gradients(multiply, correlation, prior, goes_on).solution

    shortest: Array = fori_loop(0, 2, correct, jnp.zeros_like(prior))
    return shortest


def outer_eigenvalues(design: Centred, prior: Array) -> Array:
    """Estimates for the kernel, from a start in its range, so that its zeros stay zero."""

    def multiply(vector: Array) -> Array:
        return design.combine(prior * design.correlate(vector))

    start = design.combine(jnp.sqrt(prior) * generic_values(prior.shape, prior.dtype))
    return ritz_values(multiply, start, _LANCZOS_STEPS)


def generic_values(shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """Always the same, and orthogonal to no structure in the data."""
    return jax.random.normal(jax.random.key(0), shape, dtype)


def _hessian(design: Centred, l2: Array, is_free: Array) -> Operator:
    p = len(is_free)
    (index,) = jnp.nonzero(is_free, size=p, fill_value=p)
    chosen = design.subset(index)

    def multiply(vector: Array) -> Array:
        product = chosen.correlate(chosen.combine(vector.at[index].get(mode="clip")))
        return (is_free * l2 * vector).at[index].add(product, mode="drop")

    return multiply


def _solve(multiply: Operator, rhs: Array, preconditioner: Array) -> Array:
    """It stops short of rounding, whose errors a singular system would magnify without end."""
    tolerance = max(epsilon(rhs) ** 0.8, 32 * epsilon(rhs))
    # Scaling keeps the squares of a tiny tangent from underflowing.
    unit = positive_or_one(largest(rhs))
    rhs /= unit
    energy = dot(rhs, preconditioner * rhs)

    def is_inexact(state: Conjugate) -> Array:
        size = energy + jnp.sum(state.solution**2 / positive_or_one(preconditioner))
        return ~(state.energy <= tolerance**2 * size)

    end = conjugate_gradients(
        multiply, rhs, preconditioner, lambda state: is_inexact(state) & (state.steps < _MOST_STEPS)
    )
    return jnp.where(is_inexact(end), jnp.nan, unit * end.solution)
