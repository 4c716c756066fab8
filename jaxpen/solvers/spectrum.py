"""Ridge's linear system on the smaller side of X, diagonalized for all lambdas at once."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import solve_triangular

from jaxpen.designs.centred import Centred
from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.batching import over_lanes
from jaxpen.numerics.control_flow import cond
from jaxpen.numerics.factoring import cholesky, eigh
from jaxpen.numerics.order_statistics import find_spanning_scale
from jaxpen.numerics.products import dot, inner
from jaxpen.numerics.rounding import epsilon, positive_or_one, target_accuracy


class Spectrum(NamedTuple):
    """The inverse of `matrix + lam * diagonal` is `basis.T @ diag(1 / at(lam)) @ basis`."""

    basis: Array
    constant: Array
    """Exactly zero in the directions that X does not span."""
    slope: Array
    delicate: Array
    """Where `at(lam)` is below this, dividing by it magnifies rounding beyond repair."""

    def at(self, lam: Array) -> Array:
        return self.constant + lam[..., None] * self.slope

    def solve(self, lams: Array, rows: Array) -> Array:
        """A direction that X does not span adds nothing to a fit but its rounding error."""
        values = self.at(lams)
        is_noise = (self.constant == 0) & (values < self.delicate)
        return dot(jnp.where(is_noise, 0, inner(rows, self.basis) / values), self.basis)


class RidgeSystem(NamedTuple):
    """Tall X gives `gram + lam * l2` in the coefficients. Wide X gives `kernel + lam` in the dual.

    The kernel needs a ridge term on every column, so the unpenalized ones are projected out.
    """

    problem: LeastSquares[Centred]
    unpenalized: Array
    vectors: Array
    """(u, n), those columns."""
    regression: Array
    """(n, u), their pseudo-inverse."""

    @staticmethod
    def of(problem: LeastSquares[Centred], n_unpenalized: int) -> RidgeSystem:
        design = problem.design
        is_unpenalized = design.is_present & (problem.penalty.l2 == 0)
        (index,) = jnp.nonzero(is_unpenalized, size=n_unpenalized, fill_value=design.shape[1])
        vectors = design.columns(index)
        return RidgeSystem(problem, index, vectors, jnp.linalg.pinv(vectors))

    @property
    def is_wide(self) -> bool:
        n, p = self.problem.design.shape
        return p > n

    @property
    def prior(self) -> Array:
        l2 = self.problem.penalty.l2
        return (self.problem.design.is_present & (l2 > 0)) / positive_or_one(l2)

    @property
    def diagonal(self) -> Array:
        if self.is_wide:
            return jnp.ones_like(self.problem.target)
        return self.problem.design.is_present * self.problem.penalty.l2

    def project(self, rows: Array) -> Array:
        """Remove what the unpenalized columns can explain."""
        return rows - dot(dot(rows, self.regression), self.vectors) if len(self.vectors) else rows

    def matrix(self) -> Array:
        design = self.problem.design
        if self.is_wide:
            return self.project(self.project(design.kernel(self.prior)).T)
        gram = self.problem.with_gram().gram
        assert gram is not None
        # Where unpenalized columns depend on each other, any curvature picks one of the solutions.
        undetermined = jnp.eye(len(self.vectors), dtype=gram.dtype) - dot(
            self.vectors, self.regression
        )
        block = (self.unpenalized[:, None], self.unpenalized)
        return gram.at[block].add(undetermined, mode="drop") + jnp.diag(~design.is_present)

    def spectrum(self) -> Spectrum:
        if self.is_wide:
            return self._diagonalize_kernel()
        matrix, diagonal = self.matrix(), self.diagonal

        # Diagonalizing the pair together keeps its accuracy however uneven `diagonal` is.
        log_total = jnp.sum(jnp.log(positive_or_one(diagonal)))
        middle = 1e-2 / jnp.exp(log_total / positive_or_one(jnp.sum(diagonal > 0)))
        factor = cholesky(matrix + jnp.diag(middle * diagonal))
        whitener = solve_triangular(factor, jnp.eye(len(matrix), dtype=matrix.dtype), lower=True)
        _, vectors = eigh(inner(whitener * middle * diagonal, whitener))
        basis = dot(vectors.T, whitener)
        constant = jnp.sum(dot(basis, matrix) * basis, axis=1)
        return _with_exact_zeros(
            basis, constant, dot(basis**2, diagonal), jnp.sum(basis**2, axis=1)
        )

    def _diagonalize_kernel(self) -> Spectrum:
        design, prior = self.problem.design, self.prior

        def by_eigenvalues() -> Spectrum:
            values, vectors = eigh(self.matrix())
            return _with_exact_zeros(vectors.T, values, self.diagonal, values[-1])

        def by_singular_values() -> Spectrum:
            """Forming the kernel squares the ratio of the column scales. Its QR factor does not."""
            _, roots, basis = jnp.linalg.svd(self.project(design.kernel_factor(prior)))
            rounding_scale = 64 * len(basis) ** 0.5 * epsilon(roots) * roots[0] ** 2
            return _with_exact_zeros(basis, roots**2, self.diagonal, rounding_scale)

        bulk = jnp.minimum(prior, find_spanning_scale(prior, design.root_weights))
        is_graded = prior.max() * epsilon(prior) ** 0.25 > bulk.sum()
        return cond(over_lanes(is_graded), by_singular_values, by_eigenvalues)


def _with_exact_zeros(basis: Array, constant: Array, slope: Array, scale: Array) -> Spectrum:
    """`scale` is what rounding in `constant` is relative to."""
    rounding = 4 * len(basis) ** 0.5 * epsilon(basis) * scale
    constant = jnp.where(constant > rounding, constant, 0)
    return Spectrum(basis, constant, slope, rounding / target_accuracy(basis))
