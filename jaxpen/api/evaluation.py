"""`objective`, `check` and `criteria`."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxpen.api.entry import entry_point
from jaxpen.api.job import Job
from jaxpen.audit import audit, evaluate
from jaxpen.conventions import Convention
from jaxpen.families.family import Family
from jaxpen.inputs.arrays import ArrayLike, Placement, as_array
from jaxpen.inputs.by_column import order_by_column
from jaxpen.inputs.frames import Names
from jaxpen.inputs.reduction import ready_to_evaluate
from jaxpen.inputs.request import Request
from jaxpen.inputs.shapes import read_number, read_shaped
from jaxpen.inputs.values import concrete, require, require_valid
from jaxpen.numerics.ranges import is_finite, is_positive
from jaxpen.problem import Missing, Problem
from jaxpen.responses import ALWAYS, for_each_response
from jaxpen.results.fits import Fit, Path
from jaxpen.results.reports import Check, Criteria, Objective
from jaxpen.selection.criteria import can_interpolate, compute_criteria, estimate_noise_variance
from jaxpen.selection.leave_one_out import influence
from jaxpen.solvers.choose import LASSO

_TERMS = ("penalty_factor", "lower", "upper")


@entry_point
def objective(
    X: ArrayLike,
    y: ArrayLike,
    intercept: ArrayLike,
    coef: ArrayLike,
    lam: ArrayLike,
    rho: ArrayLike = 1.0,
    *,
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
) -> Objective:
    """The objective of `fit` at any point. The bounds do not change its value.

    Examples:
        >>> import jaxpen as jp
        >>> jp.objective([[0, 1], [1, 0], [2, 1]], [2, 3, 5], 2, [1, 0.5], lam=0.2)
        Objective(loss=0.08333, penalty=0.3, total=0.3833)
    """
    request = Request.read(locals())
    p = request.n_columns
    request = request.including(
        intercept=read_number("intercept", intercept, request.batch),
        coef=read_shaped(
            "coef", order_by_column("coef", coef, request.encoding), (p,), (*request.batch, p)
        ),
        lam=read_number("lam", lam, request.batch),
    )
    for name in ("intercept", "coef"):
        require(name, request.given[name], is_finite, "finite")
    request = ready_to_evaluate(request)
    placement = request.placement
    with request.scope(placement):
        ranks = {"intercept": 0, "coef": 1, "lam": 0}
        point = [(placement.cast(request.given[name]), rank) for name, rank in ranks.items()]
        return placement.deliver(for_each_response(evaluate, request.problem(placement), *point))


@entry_point
def check(
    fit: Fit,
    X: ArrayLike,
    y: ArrayLike,
    *,
    weights: ArrayLike = None,
    offset: ArrayLike = None,
    exposure: ArrayLike = None,
) -> Check:
    """Test from the data alone whether `fit` is a minimizer.

    The fit remembers its penalty and options. Pass the same per-row data that it was made with.

    Examples:
        >>> import jaxpen as jp
        >>> X, y = [[0, 1], [1, 0], [2, 1], [3, 3]], [2, 3, 5, 6]
        >>> print(jp.check(jp.fit(X, y, lam=0.1), X, y).ok)
        True
    """
    if not isinstance(fit, Fit):
        raise TypeError(f"check takes a Fit, such as path[k], not a {type(fit).__name__}.")

    def one_response(problem: Problem, fit: Fit) -> Check:
        found = audit(problem, fit.intercept, fit.coef, fit.lam, fit.model.tol)
        rows_per_row = request.given["X"].shape[0] / len(problem.y)  # Above one for pseudo-rows.
        return dataclasses.replace(found, residual_sum=rows_per_row * found.residual_sum)

    request = _read_again(fit, np.shape(fit.coef), X, y, weights, offset, exposure)
    return _revisit(one_response, fit, ready_to_evaluate(request))


@entry_point
def criteria(
    path: Path,
    X: ArrayLike,
    y: ArrayLike,
    *,
    weights: ArrayLike = None,
    offset: ArrayLike = None,
    exposure: ArrayLike = None,
    noise_variance: ArrayLike = None,
) -> Criteria:
    """Effective degrees of freedom, GCV, AIC, BIC and extended BIC along a path.

    Pass the data that the path was made with.

    Args:
        noise_variance: The variance or dispersion, a number or (T,). Binomial and Poisson have
            none. If p is at least 0.9 n, the default is the least cross-validated mean deviance.

    Examples:
        >>> import jaxpen as jp
        >>> X, y = [[0, 1], [1, 0], [2, 1], [3, 3]], [2, 3, 5, 6]
        >>> jp.criteria(jp.path(X, y, [5, 1, 0]), X, y).df.round(9)
        array([1., 2., 3.])
    """
    if not isinstance(path, Path):
        raise TypeError(f"criteria takes a Path, not a {type(path).__name__}.")
    rho, model = concrete(path.rho), path.model
    is_ridge = rho is not None and not rho.any() and model.lower is None and model.upper is None
    plan = dataclasses.replace(LASSO, may_be_sparse=not is_ridge, may_have_l2=True)

    shape = path.coef.shape[:-2] + path.coef.shape[-1:]
    request = _read_again(path, shape, X, y, weights, offset, exposure)
    variance = read_shaped("noise_variance", noise_variance, (), request.batch)
    require("noise_variance", variance, is_positive, "finite and above zero")
    has_dispersion = not model.settings.family.has_unit_dispersion
    if variance is not None and not has_dispersion:
        raise ValueError(f"The {model.settings.family.name} family has no noise_variance.")
    require_valid(request.given)
    if variance is None and has_dispersion and can_interpolate(_count_rows(request), shape[-1]):
        variance = _estimate_noise_variance(path, request)

    def one_response(problem: Problem, path: Path, variance: Any) -> Criteria:
        level = problem.level(path.intercept, path.coef)
        rows = influence(plan, problem, path.lams, level, path.coef)
        return compute_criteria(problem, rows, variance)

    variance = None if variance is None else variance * np.ones(request.batch, np.float32)
    return _revisit(one_response, path, request, variance)


def _count_rows(request: Request) -> int:
    """Return the fewest rows of positive weight in any response, as far as they are known."""
    weights = concrete(request.given["weights"])
    return (
        len(request.given["y"]) if weights is None else int(np.count_nonzero(weights, axis=0).min())
    )


def _estimate_noise_variance(path: Path, request: Request) -> Any:
    """Cross-validate the path's own model. The result does not depend on its lambdas."""
    terms = {name: getattr(path.model, name) for name in _TERMS}
    if request.batch:  # All responses share them.
        terms = jax.tree.map(lambda values: values[0], terms)
    request = request.including(rho=path.rho, **terms)
    with Job.start(request, {"solver": "auto", "tol": None, "max_iter": None}) as job:
        variance = estimate_noise_variance(job.plan((None, 1)), job.problem, job.loop)
        return job.placement.deliver(variance)


def _read_again(result: Fit | Path, shape: tuple[int, ...], *data: ArrayLike) -> Request:
    if result.model.gamma is not None:
        raise ValueError("A relaxed fit is a blend of two fits, and minimizes no objective itself.")
    arguments = dict(zip(("X", "y", "weights", "offset", "exposure"), data, strict=True), rho=1.0)
    model = result.model
    arguments |= dict.fromkeys((*_TERMS, "categorical", "unpenalized")) | vars(model.settings)
    request = Request.read(arguments, model.encoding, model.classes)
    if shape != (*request.batch, request.n_columns):
        expected = (*request.batch, request.n_columns)
        raise ValueError(f"This X and y need coef of shape {expected}, but the fit's is {shape}.")
    return request


def _revisit[Report](
    function: Callable[..., Report], result: Fit | Path, request: Request, *others: Any
) -> Report:
    """Call `function` with each response's result and the problem that it claims to solve."""
    coef = as_array("coef", result.coef)
    placement = Placement.of(coef, (request.given, result, others))

    def one_response(problem: Problem, result: Any, others: Any) -> Report:
        stated = {name: getattr(result.model, name) for name in _TERMS}
        return function(dataclasses.replace(problem, rho=result.rho, **stated), result, *others)

    with request.scope(placement):
        ranked = [(jax.tree.map(placement.cast, each), ALWAYS) for each in (result, others)]
        return placement.deliver(
            for_each_response(one_response, request.problem(placement), *ranked)
        )
