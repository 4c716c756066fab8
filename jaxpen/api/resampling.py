"""`bootstrap` and `stability_selection`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxpen.api.entry import entry_point
from jaxpen.api.job import Job
from jaxpen.api.limits import count_lams, require_room
from jaxpen.conventions import Convention
from jaxpen.derivative import solution
from jaxpen.families.family import Family
from jaxpen.inputs.arrays import ArrayLike
from jaxpen.inputs.frames import Names
from jaxpen.inputs.labels import read_labels
from jaxpen.inputs.request import Request
from jaxpen.inputs.shapes import read_count, read_lams, read_number
from jaxpen.inputs.solving import Solver
from jaxpen.inputs.values import require_valid
from jaxpen.numerics.memory import require_memory
from jaxpen.problem import Missing, Problem
from jaxpen.responses import Ranked, for_each_response
from jaxpen.results.resampling import Bootstrap, Stability
from jaxpen.selection.grids import grid_for_all
from jaxpen.selection.held_out import map_refits, reweighted
from jaxpen.solvers.choose import Plan
from jaxpen.solvers.driver import Solution
from jaxpen.status import is_degenerate

_STABILITY_LAMS = 20


@entry_point
def bootstrap(
    X: ArrayLike,
    y: ArrayLike,
    lam: ArrayLike,
    rho: ArrayLike = 1.0,
    *,
    n_resamples: int = 200,
    groups: ArrayLike = None,
    seed: int = 0,
    family: str | Family = "gaussian",
    weights: ArrayLike = None,
    offset: ArrayLike = None,
    exposure: ArrayLike = None,
    categorical: Names = None,
    penalty_factor: ArrayLike = None,
    unpenalized: Names = None,
    lower: ArrayLike = None,
    upper: ArrayLike = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    convention: Convention = "jaxpen",
    missing: Missing = "raise",
    solver: Solver = "auto",
    tol: float | None = None,
    max_iter: int | None = None,
    progress: bool = True,
) -> Bootstrap:
    """Refit on rows, or whole `groups`, drawn with replacement. Other keywords are as in `fit`.

    Examples:
        >>> import numpy as np, jaxpen as jp
        >>> X = np.random.default_rng(0).normal(size=(50, 4))
        >>> jp.bootstrap(X, 3 * X[:, 0], lam=0.5, n_resamples=20).frequency
        array([1., 0., 0., 0.])
    """
    arguments = dict(locals())
    request = Request.read(arguments)
    lam = read_number("lam", lam, request.batch)
    units = _read_units(groups, len(request.given["y"]))
    n_units, rng = units.max() + 1, np.random.default_rng(seed)
    n_resamples = _read_n_resamples(n_resamples, len(units))
    require_room(request, "coefficients of the resamples", n_resamples, request.n_columns)
    counts = rng.multinomial(n_units, np.full(n_units, 1 / n_units), n_resamples)
    with Job.start(request.including(lam=lam), arguments) as job:
        coef, intercept, converged = _refit(
            job, job.plan((lam, 0)), (lam, 0), counts[:, units], _keep_estimates
        )
        return job.placement.deliver(
            Bootstrap(job.recorded(lam), coef, intercept, converged, tuple(request.names))
        )


@entry_point
def stability_selection(
    X: ArrayLike,
    y: ArrayLike,
    lams: ArrayLike = None,
    rho: ArrayLike = 1.0,
    *,
    n_resamples: int = 100,
    groups: ArrayLike = None,
    seed: int = 0,
    family: str | Family = "gaussian",
    weights: ArrayLike = None,
    offset: ArrayLike = None,
    exposure: ArrayLike = None,
    categorical: Names = None,
    penalty_factor: ArrayLike = None,
    unpenalized: Names = None,
    lower: ArrayLike = None,
    upper: ArrayLike = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    convention: Convention = "jaxpen",
    missing: Missing = "raise",
    solver: Solver = "auto",
    tol: float | None = None,
    max_iter: int | None = None,
    progress: bool = True,
) -> Stability:
    """How often each column is selected on a random half of the rows, or of the `groups`.

    Args:
        lams: By default 20, from `lam_max` down to where all the rows select `sqrt(0.8 p)`
            columns. That is Meinshausen and Bühlmann's choice for about one false selection
            at a frequency of 0.9.

    Examples:
        >>> import numpy as np, jaxpen as jp
        >>> X = np.random.default_rng(0).normal(size=(50, 4))
        >>> jp.stability_selection(X, 3 * X[:, 0], n_resamples=20).frequency
        array([1., 0., 0., 0.])
    """
    arguments = dict(locals())
    request = Request.read(arguments)
    lams = None if lams is None else read_lams(lams, request.batch)
    units = _read_units(groups, len(request.given["y"]))
    n_units, rng = units.max() + 1, np.random.default_rng(seed)
    request, n_resamples = request.including(lams=lams), _read_n_resamples(n_resamples, len(units))
    shape = n_resamples, count_lams(request, _STABILITY_LAMS), request.n_columns
    require_room(request, "selections of the resamples", *shape, itemsize=1)
    half = np.tile(np.arange(n_units) < n_units // 2, (n_resamples, 1))
    with Job.start(request, arguments) as job:
        plan = job.plan((lams, 1))
        if not plan.may_be_sparse:
            raise ValueError("Ridge selects every column. Stability selection needs rho above 0.")
        lams = _sparse_grid(job, plan) if lams is None else lams
        counts = rng.permuted(half, axis=1)[:, units]
        is_selected, converged = _refit(job, plan, (lams, 1), counts, _keep_support)
        has_converged = converged.all(axis=-1)
        count = has_converged.sum(axis=-1).astype(job.placement.dtype)
        is_selected = is_selected & has_converged[..., None, None]
        stability = Stability(
            lams=job.recorded(lams, lams.shape[-1]),
            by_lam=_divide(is_selected.sum(axis=-3, dtype=count.dtype), count[..., None, None]),
            mean_selected=_divide(is_selected.any(axis=-2).sum((-2, -1), dtype=count.dtype), count),
            n_failed=(~has_converged).sum(axis=-1, dtype=np.int32),
            converged=converged.all(axis=(-2, -1)),
            names=tuple(request.names),
        )
        return job.placement.deliver(stability)


def _divide(total: Any, count: Any) -> Any:
    """The mean over the resamples that converged, which is NaN if none did."""
    with np.errstate(invalid="ignore"):
        return total / count


def _read_units(groups: ArrayLike, n: int) -> np.ndarray:
    units = np.arange(n) if groups is None else read_labels("groups", groups, n)
    if units.max() == 0:
        raise ValueError("Resampling needs at least two rows, or two groups.")
    return units


def _read_n_resamples(n_resamples: Any, n: int) -> int:
    count = read_count("n_resamples", n_resamples)
    require_memory(16 * count * n, f"Drawing {count:,} resamples of {n:,} rows", on_host=True)
    return count


def _keep_estimates(found: Solution) -> tuple[Array, ...]:
    return found.coef, found.intercept, found.converged


def _keep_support(found: Solution) -> tuple[Array, ...]:
    return found.coef != 0, found.converged


def _refit(
    job: Job, plan: Plan, lams: Ranked, counts: np.ndarray, keep: Callable[[Solution], Any]
) -> Any:
    """What `keep` takes from each refit, with the resamples' axis after the responses'."""

    def one_response(problem: Problem, lams: Array) -> tuple[Any, Array, Array]:
        found = solution(plan, problem, lams, job.controls)
        return keep(found), found.status, found.gap

    def one_resample(counts: Array) -> tuple[Any, Array, Array]:
        ranked = job.placement.cast(lams[0]), lams[1]
        return for_each_response(one_response, reweighted(job.problem, counts), ranked)

    n_lams = lams[0].shape[-1] if lams[1] else 1
    kept, status, gap = map_refits(one_resample, counts, job.problem, n_lams, job.loop, "resamples")
    is_excused = is_degenerate(status) & ~is_degenerate(status).all(axis=0)
    require_valid(job.request.given | {"X": None})
    job.announce(status * ~is_excused, gap)
    return jax.tree.map(lambda leaf: leaf.swapaxes(0, len(job.request.batch)), kept)


def _sparse_grid(job: Job, plan: Plan) -> Array:
    survey = grid_for_all(plan, job.problem, 2 * _STABILITY_LAMS, job.placement.cast(0.05))
    sizes = jnp.count_nonzero(job.solve(plan, (survey, 1)).coef, axis=-1)
    is_sparse = sizes - sizes[..., :1] <= max((0.8 * job.request.n_columns) ** 0.5, 1)
    lowest = jnp.min(survey, axis=-1, where=is_sparse.cumprod(-1) > 0, initial=jnp.inf)
    lowest = jnp.minimum(lowest, survey[..., 1])
    # A sum over half of the rows balances half of the penalty.
    share = 0.5 if job.request.settings.convention == "sum" else 1.0
    return share * jnp.geomspace(survey[..., 0], lowest, _STABILITY_LAMS, axis=-1)
