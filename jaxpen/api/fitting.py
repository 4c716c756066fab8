"""`fit`, `path` and `lam_max`."""

import functools

import jax
from jax import Array

from jaxpen.api.entry import entry_point
from jaxpen.api.job import Job
from jaxpen.api.limits import count_lams, require_room
from jaxpen.conventions import Convention
from jaxpen.families.family import Family
from jaxpen.inputs.arrays import ArrayLike
from jaxpen.inputs.by_column import order_by_column
from jaxpen.inputs.frames import Names
from jaxpen.inputs.reduction import Reduction, ready_to_evaluate
from jaxpen.inputs.request import Request
from jaxpen.inputs.shapes import read_flag, read_number, read_shaped
from jaxpen.inputs.solving import Solver, make_plan, read_gamma, read_grid, with_history
from jaxpen.inputs.values import require
from jaxpen.numerics.ranges import is_finite
from jaxpen.problem import Missing
from jaxpen.responses import for_each_response
from jaxpen.results.fits import Fit, Path
from jaxpen.selection import grids


@entry_point
def fit(
    X: ArrayLike,
    y: ArrayLike,
    lam: ArrayLike,
    rho: ArrayLike = 1.0,
    *,
    init: Fit | ArrayLike = None,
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
    trace: bool = False,
) -> Fit:
    """Minimize the penalized objective at one `lam`.

        sum_i w_i loss(y_i, offset_i + b0 + x_i.b)
            + lam * sum_j v_j [ (1 - rho)/2 (s_j b_j)^2 + rho |s_j b_j| ]

    Args:
        X: (n, p), (n,) for one column, or a dataframe.
        y: (n,), or (n, T) for T independent fits.
        lam: The penalty's strength: a number, or (T,).
        rho: 0 is ridge and 1 is the lasso.
        init: An earlier fit or its coefficients. It changes the time taken, not the answer.
        relax: Whether to refit the selected columns without the penalty.
        gamma: For a relaxed fit, the penalized fit's share in the blend of the two. By default 0.
        family: "gaussian", "binomial", "poisson", "gamma", `tweedie(power)` or a `Family`.
        weights: (n,) or (n, T). They are scaled to sum to one, which gives `w`.
        offset: (n,) or (n, T), added to the linear predictor.
        exposure: A number, (n,) or (n, T). The mean of `y` is proportional to it. For gamma and
            Tweedie it fits `y / exposure` with weights `exposure`. For any other log link it is
            `offset=log(exposure)`.
        categorical: Numeric columns of a dataframe to treat as categories.
        penalty_factor: The `v` above: (p,), or a dict by column. 0 leaves a column unpenalized,
            and inf excludes it.
        unpenalized: Columns whose penalty factor is 0.
        lower: A bound on the coefficients in the data's units: a number, (p,), or a dict.
        upper: Likewise.
        fit_intercept: Whether there is a `b0`. It is never penalized.
        standardize: Whether `s_j` is column j's standard deviation, instead of 1.
        convention: What `lam` means: "jaxpen", "sum", "mean" or "glmnet".
        missing: "drop" leaves out each response's own NaN rows, which are otherwise an error.
        solver: "auto" is exact. "proximal" is plain accelerated proximal gradient. An optax
            optimizer runs with soft-thresholding in its own metric.
        tol: The relative duality gap that counts as converged.
        max_iter: The most steps for each lambda.
        progress: Whether a long batch of responses shows a bar, on a terminal or in a notebook.
        trace: Whether to keep the objective and the gap after each step, as `fit.trace`.

    Examples:
        >>> import jaxpen as jp
        >>> jp.fit([-1, 0, 1], [0, 2, 4], lam=2, rho=0, convention="sum").coef.round(12)
        array([1.])
    """
    arguments = dict(locals())
    request = Request.read(arguments)
    p, batch = request.n_columns, request.batch
    lam = read_number("lam", lam, batch)
    init = init.coef if isinstance(init, Fit) else order_by_column("init", init, request.encoding)
    request = request.including(
        lam=lam,
        init=read_shaped("init", init, (p,), (*batch, p)),
        gamma=read_shaped("gamma", read_gamma(relax, gamma, default=0.0), (), batch),
    )
    require("init", request.given["init"], is_finite, "finite")
    require_room(request, "coefficients", p)
    with Job.start(request, arguments, Reduction.of(request), may_pad=True) as job:
        plan = job.plan((lam, 0))
        if read_flag("trace", trace):
            plan = with_history(plan, job.controls.max_iter, job.problem.is_gaussian)
        return job.fit(lam, job.solve(plan, (lam, 0)))


@entry_point
def path(
    X: ArrayLike,
    y: ArrayLike,
    lams: ArrayLike = None,
    rho: ArrayLike = 1.0,
    *,
    n_lams: int = 100,
    min_ratio: float | None = None,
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
) -> Path:
    """Solve at every one of `lams`. The other keywords are those of `fit`.

    Args:
        lams: (K,) in any order, or (T, K). The default decreases from `lam_max` on a log scale,
            and for ridge it spans the spectrum of X.
        n_lams: The length of the default grid.
        min_ratio: Its last lambda over its first. The default is 0.01 if n < p, else 1e-4, and
            lower if the columns' scales differ widely.

    Examples:
        >>> import jaxpen as jp
        >>> jp.path([-1, 0, 1], [0, 3, 6], n_lams=3, min_ratio=0.25).coef.round(12).ravel()
        array([0.  , 1.5 , 2.25])
    """
    arguments = dict(locals())
    request = Request.read(arguments)
    gamma = read_shaped("gamma", read_gamma(relax, gamma, default=0.0), (), request.batch)
    request = request.including(gamma=gamma, **read_grid(arguments, request.batch))
    require_room(
        request, "coefficients of the path", count_lams(request, n_lams), request.n_columns
    )
    with Job.start(request, arguments, Reduction.of(request), may_pad=True) as job:
        lams, min_ratio = (
            request.given["lams"],
            jax.tree.map(job.placement.cast, request.given["min_ratio"]),
        )
        plan = job.plan((lams, 1))
        if lams is None:
            lams = grids.grid_for_all(plan, job.problem, n_lams, min_ratio)
        return job.path(lams, job.solve(plan, (lams, 1)))


@entry_point
def lam_max(
    X: ArrayLike,
    y: ArrayLike,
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
) -> Array:
    """The smallest `lam` at which every penalized coefficient is zero. It is inf for ridge.

    A coefficient whose bounds exclude zero counts as zero at the nearer bound.

    Examples:
        >>> import jaxpen as jp
        >>> print(jp.lam_max([-1, 0, 1], [0, 3, 6]).round(12))
        2.0
    """
    request = ready_to_evaluate(Request.read(locals()))
    plan, placement = make_plan(request, "auto", None, 0), request.placement
    with request.scope(placement):
        problem = request.problem(placement)
        return placement.deliver(for_each_response(functools.partial(grids.lam_max, plan), problem))
