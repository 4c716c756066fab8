"""From a `Problem` to its certified solutions: normalize, run the stages, report."""

import dataclasses
import functools
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxpen.certificate import (
    LOOSEST_FLOOR,
    Certificate,
    allowance,
    at_rounding_level,
    certify,
    compute_objective,
    select_start,
)
from jaxpen.designs.centred import Centred
from jaxpen.generalized import StandardForm, standard_form
from jaxpen.least_squares import LeastSquares, Units
from jaxpen.matrices.matrix import Matrix
from jaxpen.numerics.batching import over_lanes
from jaxpen.numerics.compiling import compiled
from jaxpen.numerics.control_flow import cond
from jaxpen.numerics.products import dot
from jaxpen.numerics.pytrees import is_traced, select
from jaxpen.numerics.rounding import epsilon
from jaxpen.problem import Problem
from jaxpen.solvers.choose import Plan, stages, wants_gram
from jaxpen.solvers.controls import Controls
from jaxpen.solvers.one_hot import canonicalize_factors
from jaxpen.solvers.precision import find_imprecise_fits
from jaxpen.solvers.progress import Progress
from jaxpen.solvers.stage import Stage
from jaxpen.status import CODES
from jaxpen.validity import RULES

_FINISHED = 2**31 - 1
"""Stands for the support of a lane that has no lambda pending."""


class Solution(NamedTuple):
    """Every field begins with the shape of the lambdas."""

    level: Array
    intercept: Array
    coef: Array
    gap: Array
    converged: Array
    status: Array
    n_iter: Array
    history: Array | None = None
    """For a single lambda: the objective and the gap after each step, then NaN."""


def solve(plan: Plan, problem: Problem, lams: Array, controls: Controls) -> Solution:
    """Eager and traced calls run the same stages. An eager one never compiles those it can skip."""
    if is_traced(problem.X):
        # XLA would try to fold a constant X through the solver, very slowly.
        problem = dataclasses.replace(problem, X=lax.optimization_barrier(problem.X))
    with_gram = problem.is_gaussian and wants_gram(plan, problem.X)
    normalized, units, progress, initial, fault = _prepare(
        with_gram, plan.history_length, problem, lams, controls
    )
    normalized = _with_data(normalized, problem.X)
    arguments = (normalized, units, controls._replace(init=None, factor_index=None))
    n_free: Any = 0
    is_rough: Any = False
    # Invalid data must not wait for the solvers to compile. Small data has been validated already.
    is_invalid = problem.X.n_stored > 2**17 and not is_traced(fault) and int(fault) != 0
    for stage in [] if is_invalid else stages(plan, problem.X, problem.is_gaussian):
        if not is_traced(n_free) and stage.is_outgrown_by(n_free):
            continue
        is_guarded = is_traced(n_free) or stage.is_conditional
        progress, n_free, is_rough = _run(stage, is_guarded, *arguments, progress)
        if not is_traced(n_free) and int(n_free) == _FINISHED:
            break
    if plan.may_be_unpenalized and not problem.is_gaussian:
        progress, _, is_rough = _run(Stage("shorten"), True, *arguments, progress)
    recertify = is_rough if is_traced(is_rough) or is_rough else None
    is_imprecise = None
    if lams.dtype == jnp.float32 and (plan.solver == "auto" or controls.tol is None):
        is_imprecise = find_imprecise_fits(plan, normalized, progress.lams, progress.coef)
    coef, progress = progress.coef, dataclasses.replace(progress, coef=cast(Array, None))
    outcome = (
        coef,
        progress,
        initial,
        recertify,
        fault,
        Controls(None, controls.tol, factor_index=controls.factor_index),
    )
    # The other families have a column for the intercept, so their result is narrower than `coef`.
    report = compiled(0, overwrites=4 if problem.is_gaussian else None)(_report)
    solution = report(lams.shape, problem, normalized, units, *outcome)
    return solution if is_imprecise is None else _mark_imprecise(solution, is_imprecise)


def _with_data(problem: StandardForm, X: Matrix | None) -> StandardForm:
    """Swap X out and in again, since returning it from a compiled program would copy it."""

    def holds_data(node: Any) -> bool:
        return isinstance(node, Centred)

    def swap(node: Any) -> Any:
        return dataclasses.replace(node, X=X) if holds_data(node) else node

    design = jax.tree.map(swap, problem.design, is_leaf=holds_data)
    return dataclasses.replace(problem, design=design)


@compiled(0, 1)
def _prepare(
    with_gram: bool, history_length: int, problem: Problem, lams: Array, controls: Controls
) -> tuple[StandardForm, Units, Progress, Array, Array]:
    normalized, units = standard_form(problem)
    if with_gram and isinstance(normalized, LeastSquares):
        normalized = normalized.with_gram()
    fault = _first_fault(problem, units, lams)
    lams = lams.ravel()
    start = normalized.penalty.rest
    if controls.init is not None:
        start = select_start(normalized, lams.max(), start, units.to_solver(controls.init))
    progress = Progress(
        lams=lams,
        order=jnp.argsort(jnp.where(lams == 0, jnp.inf, lams), descending=True),
        coef=jnp.zeros((len(lams), len(start)), start.dtype),
        excess=jnp.full_like(lams, jnp.inf),
        pending=jnp.full(len(lams), fault == 0),
        is_unbounded=jnp.zeros(len(lams), bool),
        n_iter=jnp.zeros(len(lams), jnp.int32),
        start=start,
        max_iter=controls.max_iter,
        history=jnp.full((history_length, 2), jnp.nan, lams.dtype) if history_length else None,
    )
    return _with_data(normalized, None), units, progress, start, fault


def _first_fault(problem: Problem, units: Units, lams: Array) -> Array:
    """The status code of the first bad argument, or zero."""
    # A bad entry of X shows in its column's length, which saves a pass over X.
    values = vars(problem) | {"X": units.column_length, "lam": lams}
    faults = [
        (rule.status, ~jnp.all(rule.allows(values[name])))
        for name, rule in RULES.items()
        if values[name] is not None
    ]
    faults.insert(0, ("bad_weights", jnp.asarray(problem.total_weight) == 0))
    faults.append(("bad_y", ~jnp.all(problem.settings.family.allows(problem.y))))
    if not problem.is_gaussian:
        highest = jnp.max(problem.y, where=problem.shares > 0, initial=-jnp.inf)
        lowest = jnp.min(problem.y, where=problem.shares > 0, initial=jnp.inf)
        is_at_edge = (lowest == highest) & ~jnp.isfinite(problem.settings.family.link(lowest))
        faults.append(("constant_y", is_at_edge & problem.settings.fit_intercept))
    faults.append(("bad_y", ~jnp.isfinite(units.response_length)))
    if problem.lower is not None and problem.upper is not None:
        faults.append(("bad_bounds", jnp.any(problem.lower > problem.upper)))
    code = jnp.zeros((), jnp.int32)
    for name, is_present in reversed(faults):
        code = jnp.where(is_present, CODES[name], code)
    return code


@compiled(0, 1, overwrites=5)
def _run(
    stage: Stage,
    is_guarded: bool,
    problem: StandardForm,
    units: Units,
    controls: Controls,
    progress: Progress,
) -> tuple[Progress, Array, Array]:
    """Also gives the least support left to go on from, and if any fit is short of the floor."""
    run = functools.partial(stage.run, problem, units, controls)
    if is_guarded:
        is_needed = over_lanes(stage.is_needed(problem, progress))
        progress = cond(is_needed, run, lambda progress: progress, progress)
    else:
        progress = run(progress)
    floor = allowance(problem, progress.coef[progress.order[-1]])
    is_rough = ~(jnp.all(progress.excess <= floor) & (floor < LOOSEST_FLOOR))
    n_free = jnp.where(progress.pending.any(), progress.n_free(problem.penalty), _FINISHED)
    return progress, -over_lanes(-n_free), over_lanes(is_rough)


def _report(
    shape: tuple[int, ...],
    problem: Problem,
    normalized: StandardForm,
    units: Units,
    coef: Array,
    progress: Progress,
    initial: Array,
    is_rough: Array | None,
    fault: Array,
    controls: Controls,
) -> Solution:
    def certify_cheaply() -> tuple[Array, Certificate]:
        return coef, at_rounding_level(coef, progress.excess)

    if is_rough is None:
        coef, certificate = certify_cheaply()
    else:
        certify_fully = functools.partial(_recertify, normalized, progress.lams, coef, initial)
        coef, certificate = cond(is_rough, certify_fully, certify_cheaply)

    spoiler = jnp.where(fault == 0, 0, jnp.nan)
    if controls.factor_index is not None:
        coef = canonicalize_factors(
            problem, normalized, units, controls.factor_index, progress.lams, coef
        )
    coef = units.to_data(_zero_rounding_errors(normalized, progress.lams, coef), normalized.penalty)
    coef += spoiler
    level = units.response_mean - dot(coef, units.column_mean)
    coef = coef[:, : problem.X.shape[1]]
    # Columns that separate the data in spite of one penalty do so in spite of any other.
    is_unbounded = progress.is_unbounded | jnp.any(progress.is_unbounded & (progress.lams > 0))
    converged = certificate.meets(controls.tol) & (fault == 0) & ~is_unbounded
    stalled = CODES["low_precision" if coef.dtype == jnp.float32 else "stalled"]
    status = jnp.where(progress.n_iter >= progress.max_iter, CODES["not_converged"], stalled)
    status = jnp.where(converged, CODES["converged"], status)
    status = jnp.where(is_unbounded, CODES["separation"], status)
    solution = Solution(
        level=level,
        intercept=problem.intercept(level, coef),
        coef=coef,
        gap=certificate.gap + spoiler,
        converged=converged,
        status=jnp.where(fault == 0, status, fault).astype(jnp.int32),
        n_iter=progress.n_iter,
    )
    solution = jax.tree.map(lambda leaf: leaf.reshape(shape + leaf.shape[1:]), solution)
    if progress.history is None:
        return solution
    objective_unit = problem.multipliers().total * units.response_length**2
    return solution._replace(history=progress.history.at[:, 0].multiply(objective_unit))


def _recertify(
    problem: StandardForm, lams: Array, coef: Array, initial: Array
) -> tuple[Array, Certificate]:
    """Certify `coef` (K, p) from the data. A row that is worse than `initial` is replaced by it."""
    correlation, initial_correlation = problem.correlation(coef), problem.correlation(initial)
    ceiling = compute_objective(problem, lams, initial, initial_correlation)
    # The objective's rounding error grows with the coefficients, and counts against them.
    error = epsilon(coef) * jnp.sum(coef**2, axis=-1) * (problem.noise(coef) > LOOSEST_FLOOR)
    objective = compute_objective(problem, lams, coef, correlation) + error
    is_worse = ~(objective <= ceiling + allowance(problem, initial))
    coef, correlation = select(
        is_worse[:, None], (initial, initial_correlation), (coef, correlation)
    )
    return coef, certify(problem, lams, coef, correlation)


def _zero_rounding_errors(problem: StandardForm, lams: Array, coef: Array) -> Array:
    """Set coefficients of rounding size to zero. They occur in columns tied with the support."""
    threshold, penalty = 64 * problem.rounding, problem.penalty
    has_kink = (lams[:, None] * penalty.l1 > 64 * threshold) & (penalty.rest == 0)
    return jnp.where(
        has_kink & (jnp.abs(coef) * (1 + lams[:, None] * penalty.l2) < threshold), 0, coef
    )


@compiled()
def _mark_imprecise(solution: Solution, is_imprecise: Array) -> Solution:
    is_imprecise = is_imprecise.reshape(solution.converged.shape) & solution.converged
    status = jnp.where(is_imprecise, CODES["low_precision"], solution.status)
    return solution._replace(converged=solution.converged & ~is_imprecise, status=status)
