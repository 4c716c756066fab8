"""Least squares without a penalty, from a QR factorization of the smaller side of X.

Unlike the Gram matrix, its triangular factor keeps every digit, so it reveals the true rank.
"""

import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import solve_triangular

from jaxpen.designs.centred import Centred
from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.batching import in_chunks
from jaxpen.numerics.control_flow import fori_loop
from jaxpen.numerics.products import dot, inner
from jaxpen.numerics.rounding import epsilon, positive_or_one
from jaxpen.solvers import krylov
from jaxpen.solvers.affordable import may_factorize
from jaxpen.solvers.progress import Progress

_PASSES = 4  # Each divides the error by the condition number's distance from 1 / epsilon.


def solve_min_norm(problem: LeastSquares[Centred], progress: Progress, prior: Array) -> Progress:
    """Where there is no penalty, offer the fit with the least `sum(coef**2 / prior)`."""
    design, penalty = problem.design, problem.penalty
    coef = jnp.where(design.is_present, shortest_fit(design, problem.target, prior), penalty.rest)
    is_unpenalized = penalty.vanishes_at(progress.lams)
    coefs = jnp.broadcast_to(coef, progress.coef.shape)
    return progress.propose(problem, coefs, problem.careful_correlation(coef), is_unpenalized)


def shortest_fit(design: Centred, target: Array, prior: Array) -> Array:
    if not may_factorize(design.X):
        return krylov.shortest_fit(design, target, prior)
    n, p = design.shape
    half = in_chunks(_half_inverse, design.X.nbytes)(design, prior)

    def correct(_: int, coef: Array) -> Array:
        residual = target - design.combine(coef)
        if p > n:
            return coef + prior * design.correlate(dot(inner(residual, half), half))
        return coef + dot(inner(design.correlate(residual), half), half)

    shortest: Array = fori_loop(0, _PASSES, correct, jnp.zeros_like(prior))
    return shortest


def rank_cut(like: Array, longer_side: int) -> float:
    """Singular values below this fraction of the largest are rounding errors."""
    return float(16 * longer_side**0.25 * epsilon(like))


def rank(matrix: Array) -> Array:
    singular_values = jnp.linalg.svd(matrix, full_matrices=False, compute_uv=False)
    return jnp.sum(singular_values > rank_cut(matrix, max(matrix.shape)) * singular_values[0])


def _half_inverse(design: Centred, prior: Array) -> Array:
    """H, where `H.T @ H` is the pseudo-inverse of the Gram matrix, or for wide X the kernel."""
    n, p = design.shape
    triangle = design.kernel_factor(prior) if p > n else design.gram_factor()
    _, singular_values, basis = jnp.linalg.svd(triangle, full_matrices=False)
    is_kept = singular_values > rank_cut(triangle, max(n, p)) * singular_values[0]
    if p <= n:
        # The rank was judged on columns of equal length, so that no units could hide one.
        is_determined = is_kept.sum() == design.is_present.sum()
        basis = jnp.where(is_determined, basis, _shortest(basis, is_kept, jnp.sqrt(prior)))
    return (is_kept / positive_or_one(singular_values))[:, None] * basis


def _shortest(basis: Array, is_kept: Array, spread: Array) -> Array:
    """For each kept row, the x with the least `norm(x / spread)` that `basis` maps to that row."""
    order = jnp.argsort(spread, descending=True)  # Householder QR wants the large rows first.
    orthonormal, triangle = jnp.linalg.qr((is_kept * basis.T * spread[:, None])[order])
    triangle += jnp.diag(~is_kept)
    return solve_triangular(triangle, orthonormal.T)[:, jnp.argsort(order)] * spread
