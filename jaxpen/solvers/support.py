"""Linear systems in the Hessian on the support, whose size is only known at run time."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxpen.designs.centred import Centred
from jaxpen.designs.gathered import Gathered
from jaxpen.numerics.batching import over_lanes
from jaxpen.numerics.control_flow import cond, fori_loop, switch
from jaxpen.numerics.factoring import cholesky, cholesky_solve
from jaxpen.numerics.memory import require_memory
from jaxpen.numerics.products import dot
from jaxpen.numerics.rounding import epsilon
from jaxpen.solvers import krylov
from jaxpen.solvers.affordable import may_factorize
from jaxpen.solvers.choose import Plan, affordable_sizes
from jaxpen.solvers.conjugate import Operator
from jaxpen.solvers.dual_newton import factor_kernel, lent_ridge
from jaxpen.solvers.working_set import take


class _Columns(NamedTuple):
    """The support's Hessian, from `size` slots that are enough to hold its columns."""

    design: Centred
    size: int
    gram: Array | None

    def solve(self, l2: Array, is_free: Array, rhs: Array) -> Array:
        index, chosen, hessian = self._gather(l2, is_free)
        used, l2 = take(is_free, index), take(l2, index)

        def multiply(vector: Array) -> Array:
            return used * (chosen.correlate(chosen.combine(vector)) + l2 * vector)

        def refined(solve: Operator) -> Array:
            return used * _refine(solve, multiply, used * take(rhs, index), n_passes=2)

        return jnp.zeros_like(rhs).at[index].set(_with_inverse(hessian, refined), mode="drop")

    def influence(self, l2: Array, is_free: Array, force: Array) -> tuple[Array, Array]:
        index, _, hessian = self._gather(l2, is_free)
        vectors = take(is_free, index)[:, None] * self.design.columns(index)
        responses = _with_inverse(hessian, lambda solve: solve(vectors))
        return jnp.sum(vectors * responses, axis=0), dot(take(force, index), responses)

    def _gather(self, l2: Array, is_free: Array) -> tuple[Array, Centred | Gathered, Array]:
        p = len(l2)
        chosen: Centred | Gathered
        if self.size == p:
            index, chosen = jnp.arange(p), self.design
        else:
            (index,) = jnp.nonzero(is_free, size=self.size, fill_value=p)
            chosen = Gathered(self.design.columns(index))
        used = take(is_free, index)
        gram = jnp.where(used & used[:, None], chosen.gram() if self.gram is None else self.gram, 0)
        return index, chosen, gram + jnp.diag(jnp.where(used, take(l2, index), 1))


class _Rows(NamedTuple):
    """Woodbury's identity, which needs only an n x n matrix."""

    design: Centred

    def solve(self, l2: Array, is_free: Array, rhs: Array) -> Array:
        design, prior = self.design, self._prior(l2, is_free)
        factor = factor_kernel(design, prior)

        def solve(vector: Array) -> Array:
            dual = cholesky_solve(factor, design.combine(prior * vector))
            return prior * (vector - design.correlate(dual))

        def multiply(vector: Array) -> Array:
            return design.correlate(design.combine(vector)) + l2 * vector

        return _refine(solve, multiply, rhs, n_passes=4)

    def influence(self, l2: Array, is_free: Array, force: Array) -> tuple[Array, Array]:
        prior = self._prior(l2, is_free)
        factor = factor_kernel(self.design, prior, skip_unused=False)
        inverse = cholesky_solve(factor, jnp.eye(self.design.shape[0], dtype=l2.dtype))
        return 1 - jnp.diagonal(inverse), dot(self.design.combine(prior * force), inverse)

    def _prior(self, l2: Array, is_free: Array) -> Array:
        l2 = is_free * l2
        return is_free / (l2 + lent_ridge(l2, self.design.root_weights))


def solve_on_support(plan: Plan, design: Centred, l2: Array, is_free: Array, rhs: Array) -> Array:
    """Solve `(design.T @ design + diag(l2)) x = rhs` in the free columns, for each of K rows."""
    solutions: Array
    if may_factorize(design.X):
        solutions = _for_each_support(plan, design, "solve", (l2, is_free, rhs))
    else:
        solutions = lax.map(
            lambda system: krylov.solve_in_columns(design, *system), (l2, is_free, rhs)
        )
    return solutions


def influence_on_support(
    plan: Plan, design: Centred, l2: Array, is_free: Array, force: Array
) -> tuple[Array, Array]:
    """Each row's leverage (K, n), and how far `force` on the coefficients moves its fit (K, n)."""
    n, p = design.shape
    side = min(n, p)
    what = f"The leverages of a {n:,} x {p:,} matrix, for leave-one-out or degrees of freedom,"
    require_memory(2 * side * (n + side) * l2.dtype.itemsize, what)
    leverage, shift = _for_each_support(plan, design, "influence", (l2, is_free, force))
    return leverage, shift


def _for_each_support(plan: Plan, design: Centred, task: str, systems: tuple[Array, ...]) -> Any:
    n, p = design.shape
    sizes = affordable_sizes(design.X, p)
    if not plan.may_be_sparse:
        sizes = [p] if p <= n else []
    elif sizes[0] > 192:
        sizes.insert(0, 128)
    gram = design.gram() if sizes == [p] else None
    forms: list[_Columns | _Rows] = [_Columns(design, size, gram) for size in sizes]
    if plan.may_have_l2 and p not in sizes:
        forms.append(_Rows(design))
    branches = [lambda *system, form=form: getattr(form, task)(*system) for form in forms]

    def one_system(system: tuple[Array, ...]) -> Any:
        n_outgrown = jnp.sum(system[1].sum() > jnp.array(sizes, int))
        return switch(over_lanes(n_outgrown), branches, *system)

    return lax.map(one_system, systems)


def _with_inverse(hessian: Array, use: Callable[[Operator], Array]) -> Array:
    """Dependent columns get the pseudo-inverse: they share a move instead of making it infinite."""
    cut = 16 * epsilon(hessian)
    is_singular = ~(jnp.min(jnp.diagonal(cholesky(lax.stop_gradient(hessian)))) ** 2 > cut)

    def by_cholesky() -> Array:
        return use(functools.partial(cholesky_solve, cholesky(hessian)))

    def by_eigenvectors() -> Array:
        scale = lax.rsqrt(jnp.maximum(jnp.diagonal(hessian), 1))
        scales = scale * scale[:, None]
        inverse = scales * jnp.linalg.pinv(scales * hessian, rtol=cut, hermitian=True)
        return use(functools.partial(dot, inverse))

    result: Array = cond(over_lanes(is_singular), by_eigenvectors, by_cholesky)
    return result


def _refine(solve: Operator, multiply: Operator, rhs: Array, n_passes: int) -> Array:
    def correct(_: int, solution: Array) -> Array:
        return solution + solve(rhs - multiply(solution))

    return fori_loop(0, n_passes, correct, jnp.zeros_like(rhs))
