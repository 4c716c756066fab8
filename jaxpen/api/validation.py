"""`cv`."""

import dataclasses
import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxpen.api.entry import entry_point
from jaxpen.api.job import Job
from jaxpen.api.limits import count_lams, require_room
from jaxpen.conventions import Convention
from jaxpen.families.family import Family
from jaxpen.inputs.arrays import ArrayLike
from jaxpen.inputs.folds import Folds, Splits
from jaxpen.inputs.frames import Names
from jaxpen.inputs.reduction import Reduction
from jaxpen.inputs.request import Request
from jaxpen.inputs.shapes import read_candidates, read_flag
from jaxpen.inputs.solving import Solver, read_gamma, read_grid
from jaxpen.inputs.values import concrete, require_valid
from jaxpen.numerics.compiling import compiled
from jaxpen.numerics.memory import require_memory
from jaxpen.numerics.meshes import to_host
from jaxpen.problem import Missing, Problem
from jaxpen.responses import ALWAYS, first_response, for_each_response, in_blocks, shares_rows
from jaxpen.results.fits import Path
from jaxpen.results.validation import CrossValidation, Deferred
from jaxpen.selection.leave_one_out import factorize
from jaxpen.selection.metrics import Metric, get_metric_name, get_metric_sign, read_metric
from jaxpen.selection.reduced_search import SQUARED_ERRORS, RealRows, ReducedSearch
from jaxpen.selection.search import Choice, Search, choose
from jaxpen.solvers.driver import Solution
from jaxpen.status import CODES, warn

_GAMMAS = (0.0, 0.25, 0.5, 0.75, 1.0)
_LARGEST_EAGER_PATH = 2**27


@entry_point
def cv(
    X: ArrayLike,
    y: ArrayLike,
    lams: ArrayLike = None,
    rho: ArrayLike = 1.0,
    *,
    n_lams: int = 100,
    min_ratio: float | None = None,
    folds: Folds = 10,
    groups: ArrayLike = None,
    metric: Metric = None,
    greater_is_better: bool | None = None,
    seed: int = 0,
    paired: bool = False,
    relax: bool = False,
    gamma: ArrayLike = None,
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
) -> CrossValidation:
    """Choose `lam` by cross-validation, for each response. Other keywords are those of `path`.

    Args:
        lams: If None, the default grid, stretched downwards while its low end is the best.
        rho: A number, or a list of them to compare on the same folds.
        folds: A count, a label for each row, a scikit-learn splitter, (train, test) index pairs,
            "loo" (equal to n refits) or "alo" (its approximation from one path).
        groups: A label for each row. Rows with the same label stay in one fold.
        metric: "deviance" (the default), "mse", "mae", or a function of `(y, prediction)` that
            gives a value for each row or for the fold. For binomial also "misclassification" and
            "auc".
        greater_is_better: The direction of a function given as `metric`. By default it is inferred
            from the function's values on a perfect and a poor prediction.
        seed: For dealing the rows into a count of folds.
        paired: Whether `lam_1se` uses the standard error of the difference from `lam_min`.
        relax: Whether to search relaxed fits too.
        gamma: The blends to compare, by default 0, 0.25, 0.5, 0.75 and 1.
        progress: Whether long work shows a bar, on a terminal or in a notebook.

    Examples:
        >>> import numpy as np, jaxpen as jp
        >>> X = np.random.default_rng(0).normal(size=(50, 4))
        >>> jp.cv(X, 3 * X[:, 0], folds=5).fit.coef.round(2)
        array([3., 0., 0., 0.])
    """
    arguments = dict(locals())
    rhos = read_candidates("rho", rho)
    gammas = read_gamma(relax, gamma, default=_GAMMAS)
    gammas = None if gammas is None else read_candidates("gamma", gammas)
    request = Request.read(arguments | {"rho": rhos[0]})
    request = request.including(**read_grid(arguments, request.batch), rhos=rhos, gammas=gammas)
    shortcut = folds if isinstance(folds, str) and groups is None else None
    if shortcut == "alo" and gammas is not None:
        raise ValueError('"alo" has no formula for relaxed fits. Use "loo" or a count of folds.')
    splits = request.splits(arguments)
    require_valid({"rho": rhos})
    scorer = read_metric(metric, greater_is_better, request)
    if scorer == "auc" and splits.held_out.shape[1] < 2:
        raise ValueError('"auc" compares rows within a fold, so the folds need more than one row.')

    reduction = Reduction.of(request, splits) if request.placement.on_host else None
    keeps_rows = reduction is None or scorer not in SQUARED_ERRORS
    _require_room(request, splits, count_lams(request, n_lams), keeps_rows)
    with Job.start(request, arguments, reduction, may_pad=shortcut is None) as job:
        search = Search(
            splits=splits,
            shortcut=shortcut,
            metric=scorer,
            paired=read_flag("paired", paired),
            gammas=job.placement.cast(gammas),
            n_lams=n_lams,
            min_ratio=jax.tree.map(job.placement.cast, request.given["min_ratio"]),
            controls=job.controls,
            loop=job.loop,
        )
        if reduction is not None:
            search = ReducedSearch.of(search, request, reduction)
        choice, job = _search(job, search)
        result = _conclude(job, search, choice, has_rho_list=np.ndim(rho) > 0)
        if job.loop is not None:
            _warn_of_untrainable_folds(request, splits, choice.score.is_untrainable, groups)
        return job.placement.deliver(result) if job.placement.is_upcast else result


def _require_room(request: Request, splits: Splits, n_lams: int, keeps_rows: bool) -> None:
    """Responses are searched in blocks, so only one's predictions have to fit at a time."""
    require_room(request, "coefficients of the two chosen fits", 2, request.n_columns)
    require_room(request, "errors of the folds", len(splits.held_out), n_lams)
    if keeps_rows:
        n_held_out = splits.held_out.size
        n_bytes = 2 * n_lams * n_held_out * request.placement.dtype.itemsize  # With their losses.
        require_memory(n_bytes, f"Scoring {n_held_out:,} held-out rows at {n_lams:,} lambdas")


def _search(job: Job, search: Search) -> tuple[Choice, Job]:
    """Also returns the job, which keeps any factorization that the refits can reuse."""
    given = job.request.given
    lams = job.placement.cast(given["lams"])
    candidates = [job.with_rho(rho) for rho in given["rhos"]]
    plans = [each.plan((given["lams"], 1)) for each in candidates]
    is_closed = len(plans) == 1 and search.is_in_closed_form(plans[0], job.problem)
    if is_closed:
        require_valid(given | {"X": None})
    if is_closed and shares_rows(job.problem):
        spectrum = factorize(plans[0].n_unpenalized, first_response(job.problem))
        job = dataclasses.replace(job, controls=job.controls._replace(spectrum=spectrum))
        search = dataclasses.replace(search, controls=job.controls)

    def one_block(problem: Problem, lams: Any, responses: Any) -> Choice:
        own = search.of_responses(responses) if job.request.batch else search
        scores = [
            own.score(plan, dataclasses.replace(problem, rho=candidate.problem.rho), lams)
            for plan, candidate in zip(plans, candidates, strict=True)
        ]
        return choose(
            [score for by_gamma in scores for score in by_gamma], get_metric_sign(search.metric)
        )

    n_lams = count_lams(job.request, search.n_lams)
    n_lams *= -(-search.values_per_lam() // job.problem.X.shape[0])
    ranked = (lams, 1), (np.arange(math.prod(job.request.batch)), 0)
    choice = in_blocks(
        one_block, job.problem, *ranked, n_lams=n_lams, loop=job.loop, holds_coef=not is_closed
    )
    job.announce(choice.score.status, choice.score.gap)
    if job.loop is not None and np.isnan(to_host(choice.score.curve.mean)).all(axis=-1).any():
        require_valid(given)
        raise ValueError(
            "Nothing could be scored: the metric is NaN at every lambda, or no fold has weight "
            "in both its training and its held-out rows."
        )
    xp = np if job.placement.on_host else jnp
    return jax.tree.map(xp.asarray, choice), job


def _conclude(job: Job, search: Search, choice: Choice, has_rho_list: bool) -> CrossValidation:
    xp = np if job.placement.on_host else jnp
    given, curve = job.request.given, choice.score.curve
    rhos, gammas = (job.placement.cast(given[name]) for name in ("rhos", "gammas"))
    n_gammas = 1 if gammas is None else len(gammas)
    if len(rhos) > 1:
        job = job.with_rho(xp.asarray(rhos)[choice.candidate // n_gammas])
    if gammas is not None:
        job = job.including(gamma=xp.asarray(gammas)[choice.candidate % n_gammas])
    chosen = xp.stack([curve.best, curve.within_one_se], axis=-1)
    chosen_lams = xp.take_along_axis(curve.lams, chosen, axis=-1)

    plan = dataclasses.replace(job.plan((given["lams"], 1)), has_one_lam=False)
    path_bytes = curve.lams.size * job.request.n_columns * curve.lams.dtype.itemsize
    path: Any
    if job.loop is not None and path_bytes > max(_LARGEST_EAGER_PATH, job.problem.X.nbytes):
        path = Deferred(functools.partial(_solve_path, job.detached(), plan, curve.lams))
        both = job.solve(plan, (chosen_lams, 1))
        converged = xp.all(xp.asarray(both.converged), axis=-1)
    else:
        found = job.solve(plan, (curve.lams, 1))
        found = jax.device_get(found) if job.placement.on_host else found
        path, converged = job.path(curve.lams, found), found.converged.all(axis=-1)
        both = jax.tree.map(lambda leaf: _along_lams(xp, leaf, chosen), found)
    fits: Path = job.path(chosen_lams, both)

    def by_candidate(name: str) -> Any:
        axes = (len(rhos),) * has_rho_list + (n_gammas,) * (gammas is not None)
        values = getattr(choice.surface or curve, name)
        own_shape = getattr(curve, name).shape[len(job.request.batch) :]
        return values.reshape(job.request.batch + axes + own_shape) if axes else None

    return CrossValidation(
        lams=curve.lams,
        mean=curve.mean,
        se=curve.se,
        paired_se=curve.paired_se,
        fold_errors=curve.fold_errors,
        fit=fits[0],
        stored_fit_1se=fits[1],
        converged=converged & (choice.score.status == CODES["converged"]),
        rhos=job.recorded(rhos, len(rhos)) if has_rho_list else None,
        gammas=job.recorded(gammas, n_gammas),
        surface=by_candidate("mean"),
        surface_lams=by_candidate("lams"),
        surface_fold_errors=by_candidate("fold_errors"),
        stored_path=path,
        stored_predictions=_out_of_fold(job, search, choice.score.predictions, both),
        metric=get_metric_name(search.metric),
        greater_is_better=get_metric_sign(search.metric) < 0,
    )


def _out_of_fold(job: Job, search: Search, kept: Any, both: Solution) -> Any:
    """The predictions, from what the search has kept for them."""
    if isinstance(search, ReducedSearch):
        second_pass = functools.partial(_read_predictions, job, search.real, kept)
        return Deferred(second_pass) if search.real.source.is_on_disk else second_pass()
    if search.shortcut and job.problem.weights is not None:
        # The formulas cannot see a row of weight zero, which the fit on all rows has not used.
        xp = np if job.placement.on_host else jnp
        unseen = for_each_response(_fitted_at_first, job.problem, (both, ALWAYS))
        kept = xp.where(xp.asarray(job.problem.weights) > 0, kept, unseen)
    predictions = kept.T[: len(job.request.given["y"])]  # Without the spare rows.
    exposure = job.placement.cast(job.request.exposure)
    return predictions if exposure is None else (predictions.T * exposure.T).T


def _read_predictions(job: Job, real: RealRows, points: np.ndarray) -> Any:
    with job.placement.scope():
        return job.placement.deliver(real.out_of_fold(job.problem, points)).T


@compiled()
def _fitted_at_first(problem: Problem, found: Solution) -> Any:
    # `problem.predictor` would blank a family's rows of weight zero, which are the ones wanted.
    eta = found.level[0] + problem.X.combine(found.coef[0]) + problem.offsets
    return problem.settings.family.mean(eta) + problem.y_origin


def _along_lams(xp: Any, values: Any, index: Any) -> Any:
    axis = index.ndim - 1
    return xp.take_along_axis(values, index[(...,) + (None,) * (values.ndim - index.ndim)], axis)


def _solve_path(job: Job, plan: Any, lams: Any) -> Path:
    require_room(job.request, "coefficients of the path", lams.shape[-1], job.request.n_columns)
    with job.request.scope(job.placement):
        return job.path(lams, job.solve(plan, (lams, 1)))


def _warn_of_untrainable_folds(
    request: Request, splits: Splits, is_untrainable: Any, groups: Any
) -> None:
    """Name the folds that are left out although they hold out rows of positive weight."""
    weights, n = concrete(request.given["weights"]), len(request.given["y"])
    is_untrainable = to_host(is_untrainable).reshape(-1, is_untrainable.shape[-1]).any(axis=0)
    names = []
    for fold in np.flatnonzero(is_untrainable):
        rows = splits.held_out[fold][splits.held_out[fold] < n]
        if weights is None or weights[rows].any():
            labels = [] if groups is None else list(groups)
            held_out = list(dict.fromkeys(str(labels[row]) for row in rows)) if labels else []
            names.append(f"fold {fold}" + f" (groups {', '.join(held_out[:5])})" * bool(held_out))
    if names:
        warn(
            f"The scores leave out {', '.join(names[:10])}{' and others' * (len(names) > 10)}: "
            "the training rows have no weight, only one class or only zero counts."
        )
