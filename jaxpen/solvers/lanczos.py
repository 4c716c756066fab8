"""Lanczos's recurrence, in which one sequence of products serves every multiple of the identity."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxpen.numerics.control_flow import scan, while_loop
from jaxpen.numerics.products import dot
from jaxpen.numerics.rounding import epsilon, positive_or_one
from jaxpen.solvers.conjugate import Operator


class _Basis(NamedTuple):
    vector: Array
    """The latest, of length one."""
    remainder: Array
    """Along the next."""
    diagonal: Array
    coupling: Array
    """The latest row of the tridiagonal matrix, on and before its diagonal."""

    @staticmethod
    def towards(start: Array) -> _Basis:
        zero = jnp.zeros((), start.dtype)
        return _Basis(jnp.zeros_like(start), start, zero, zero)

    def extended(self, multiply: Operator) -> _Basis:
        coupling = jnp.linalg.norm(self.remainder)
        vector = self.remainder / positive_or_one(coupling)
        product = multiply(vector) - coupling * self.vector
        diagonal = dot(vector, product)
        return _Basis(vector, product - diagonal * vector, diagonal, coupling)


def ritz_values(multiply: Operator, start: Array, n_steps: int) -> Array:
    """They close in on the spectrum's ends from inside. Those that `start` lacks come back as 0."""

    def step(basis: _Basis, _: None) -> tuple[_Basis, tuple[Array, Array]]:
        basis = basis.extended(multiply)
        return basis, (basis.diagonal, basis.coupling)

    _, rows = scan(step, _Basis.towards(start), length=n_steps)
    diagonal, couplings = rows
    lower = jnp.diag(diagonal) + jnp.diag(couplings[1:], k=-1)
    values, vectors = jnp.linalg.eigh(lower, UPLO="L", symmetrize_input=False)
    return jnp.where(vectors[0] ** 2 > epsilon(values), values, 0)


class _Shifted(NamedTuple):
    """Each shift's tridiagonal system is eliminated as it grows."""

    basis: _Basis
    pivots: Array
    lengths: Array
    directions: Array
    solutions: Array
    steps: Array


def solve_shifted(multiply: Operator, rhs: Array, shifts: Array, max_steps: Array) -> Array:
    """Conjugate gradients' solutions (K, m) for a semidefinite matrix plus each positive shift."""
    tolerance = epsilon(rhs) * jnp.linalg.norm(rhs)

    def unfinished(state: _Shifted) -> Array:
        residuals = jnp.abs(state.lengths) * jnp.linalg.norm(state.basis.remainder)
        return (residuals.max() > tolerance) & (state.steps < max_steps)

    def step(state: _Shifted) -> _Shifted:
        basis = state.basis.extended(multiply)
        ratios = basis.coupling / state.pivots
        pivots = jnp.maximum(basis.diagonal + shifts - ratios * basis.coupling, shifts)
        lengths = -basis.coupling * state.lengths / pivots
        directions = basis.vector - ratios[:, None] * state.directions
        solutions = state.solutions + lengths[:, None] * directions
        return _Shifted(basis, pivots, lengths, directions, solutions, state.steps + 1)

    ones, zeros = jnp.ones_like(shifts), jnp.zeros((len(shifts), len(rhs)), rhs.dtype)
    start = _Shifted(_Basis.towards(rhs), jnp.inf * ones, -ones, zeros, zeros, jnp.zeros((), int))
    return while_loop(unfinished, step, start).solutions
