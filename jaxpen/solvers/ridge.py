"""Ridge by one factorization of the smaller side of X, shared by all lambdas and responses."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxpen.certificate import allowance
from jaxpen.designs.centred import Centred
from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.control_flow import while_loop
from jaxpen.numerics.factoring import cholesky, cholesky_solve
from jaxpen.numerics.products import dot
from jaxpen.numerics.rounding import epsilon, largest, positive_or_one, target_accuracy
from jaxpen.solvers.progress import Progress
from jaxpen.solvers.spectrum import RidgeSystem, Spectrum

_MOST_REFINEMENTS = 6


def solve_ridge(
    problem: LeastSquares[Centred],
    progress: Progress,
    n_unpenalized: int,
    by_cholesky: bool,
    spectrum: Spectrum | None,
) -> Progress:
    """Solve without the bounds, and keep the answers that respect them."""
    lams = positive_or_one(progress.lams)
    system = RidgeSystem.of(problem, n_unpenalized)
    is_ridge = jnp.all(problem.penalty.l1 == 0) & (progress.lams > 0)
    if by_cholesky and spectrum is None:
        matrix = system.matrix()
        factor = cholesky(matrix + jnp.diag(lams[0] * system.diagonal))
        # A tiny pivot means that `lam` is lost in rounding, which only the spectrum can handle.
        least = epsilon(factor) / target_accuracy(factor) * jnp.diagonal(matrix)
        is_ridge &= jnp.all(jnp.diagonal(factor) ** 2 > least)

        def solve(rows: Array) -> Array:
            return cholesky_solve(factor, rows.T).T
    else:
        solve = functools.partial((spectrum or system.spectrum()).solve, lams)

    def correct_coef(state: _Estimate) -> tuple[Array, Array]:
        gradient = state.correlation - lams[:, None] * problem.penalty.l2 * state.coef
        return state.coef + problem.design.is_present * solve(gradient), state.dual

    def correct_dual(state: _Estimate) -> tuple[Array, Array]:
        step = system.project(solve(system.project(state.residual - lams[:, None] * state.dual)))
        coef = state.coef + system.prior * problem.design.correlate(step)
        if n_unpenalized:
            explained = dot(problem.residual(coef), system.regression)
            coef = coef.at[:, system.unpenalized].add(explained, mode="drop")
        return coef, state.dual + step

    coef, correlation = _refine(problem, lams, correct_dual if system.is_wide else correct_coef)
    return progress.propose(problem, coef, correlation, is_ridge)


class _Estimate(NamedTuple):
    coef: Array
    dual: Array
    residual: Array
    correlation: Array
    is_moving: Array
    passes: Array


def _refine(
    problem: LeastSquares[Centred], lams: Array, correct: Callable[[_Estimate], tuple[Array, Array]]
) -> tuple[Array, Array]:
    """Apply corrections, computed from the data itself, until they stop mattering."""

    def improve(state: _Estimate) -> _Estimate:
        coef, dual = correct(state)
        residual = problem.residual(coef)
        accuracy = target_accuracy(coef) * largest(coef)
        correlation = problem.design.correlate(residual)
        # The ridge term bounds the error that a gradient can hide, which often saves a pass.
        l2 = lams[:, None] * problem.penalty.l2
        gradient = problem.design.is_present * (correlation - l2 * coef)
        error = jnp.linalg.norm(gradient / jnp.where(problem.design.is_present, l2, 1), axis=-1)
        is_sure = (error <= accuracy) & (largest(gradient) <= allowance(problem, coef))
        is_moving = jnp.any((largest(coef - state.coef) > accuracy) & ~is_sure)
        return _Estimate(coef, dual, residual, correlation, is_moving, state.passes + 1)

    def for_each_lam(vector: Array) -> Array:
        return jnp.tile(vector, (len(lams), 1))

    coef = jnp.where(problem.design.is_present, 0, problem.penalty.rest)
    start = _Estimate(
        coef=for_each_lam(coef),
        dual=for_each_lam(jnp.zeros_like(problem.target)),
        residual=for_each_lam(problem.target),
        correlation=for_each_lam(problem.moment),
        is_moving=jnp.array(True),
        passes=jnp.zeros((), int),
    )
    end = while_loop(
        lambda state: state.is_moving & (state.passes < _MOST_REFINEMENTS), improve, start
    )
    return end.coef, end.correlation
