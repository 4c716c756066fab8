"""`tune`."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
import optax

from jaxpen.api.entry import entry_point
from jaxpen.api.job import Job
from jaxpen.conventions import Convention
from jaxpen.families.family import Family
from jaxpen.inputs.arrays import ArrayLike
from jaxpen.inputs.by_column import order_by_column
from jaxpen.inputs.folds import Folds
from jaxpen.inputs.frames import Names
from jaxpen.inputs.labels import read_labels
from jaxpen.inputs.request import Request
from jaxpen.inputs.shapes import read_choice, read_count, read_shaped
from jaxpen.inputs.solving import Solver
from jaxpen.inputs.values import require, require_valid
from jaxpen.problem import Missing
from jaxpen.results.validation import Tuning
from jaxpen.selection.metrics import Metric, read_metric
from jaxpen.selection.search import Search
from jaxpen.selection.tuning import Landscape, minimize

_TUNABLE = ("lam", "rho", "penalty_factor")
_DEFAULT_OPTIMIZER = optax.adam(0.1)
_SURVEY_LAMS = 30
_RHO_MARGIN = 0.05  # A logit cannot start at 0 or 1.


@entry_point
def tune(
    X: ArrayLike,
    y: ArrayLike,
    lam: ArrayLike = None,
    rho: ArrayLike = 1.0,
    *,
    over: str | Sequence[str] | None = None,
    blocks: ArrayLike = None,
    optimizer: optax.GradientTransformation | None = None,
    n_steps: int = 60,
    folds: Folds = 5,
    groups: ArrayLike = None,
    metric: Metric = None,
    greater_is_better: bool | None = None,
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
) -> Tuning:
    """Choose the penalty by gradient descent on held-out loss. Other keywords are as in `cv`.

    Args:
        lam: Where to start. By default, the best of a coarse grid.
        rho: Its value, or where to start if it is tuned.
        over: Any of "lam", "rho" and "penalty_factor". By default "lam", and with `blocks` the
            penalty factors too.
        blocks: A label for each column. Columns with the same label share a penalty factor.
            Without it, each has its own.
        optimizer: By default `optax.adam(0.1)`. It acts on logarithms, and on the logit of `rho`.
            It also gets the `value`, `grad` and `value_fn` that line searches and schedules need.
        n_steps: Each one refits every fold, from its last solution.

    Examples:
        >>> import numpy as np, jaxpen as jp
        >>> X, noise = np.split(np.random.default_rng(0).normal(size=(50, 5)), [4], axis=1)
        >>> tuned = jp.tune(X, X[:, 0] + noise[:, 0], rho=0, blocks=[0, 1, 1, 1], n_steps=20)
        >>> print(tuned.penalty_factor[0] < tuned.penalty_factor[1])
        True
    """
    arguments = dict(locals())
    request = Request.read(arguments).including(lam=read_shaped("lam", lam, ()))
    if request.batch:
        raise ValueError(f"tune takes one response, but y has shape {request.given['y'].shape}.")
    require_valid(request.given)
    require("lam", request.given["lam"], lambda lam: lam > 0, "above zero to be tuned")
    names = _read_names(over, blocks)
    p = request.n_columns
    blocks = order_by_column("blocks", blocks, request.encoding)
    codes = np.arange(p) if blocks is None else read_labels("blocks", blocks, p)
    splits = request.splits(arguments)

    with Job.start(request, arguments) as job:
        if job.loop is None:
            raise TypeError("tune cannot be traced. Differentiate cv(...).mean in your own loop.")
        steps = job.loop.over(range(read_count("n_steps", n_steps)), "tuning")
        if "rho" in names:
            job = job.with_rho(np.clip(job.problem.rho, _RHO_MARGIN, 1 - _RHO_MARGIN))
        plan, scorer = job.plan((None, 0)), read_metric(metric, greater_is_better, request)
        if scorer in ("auc", "misclassification"):
            raise ValueError(f"{metric!r} is a step function, so it has no slope to descend.")
        if lam is None:
            search = Search(splits, scorer, job.controls, job.loop, n_lams=_SURVEY_LAMS)
            curve = search.score(plan, job.problem, None)[0].curve
            lam = curve.lams[curve.best]
        lam = job.placement.cast(lam)
        landscape = Landscape(job.problem, lam, jnp.asarray(codes), splits, job.controls)
        optimizer = _DEFAULT_OPTIMIZER if optimizer is None else optimizer
        best, losses, status, gap = minimize(plan, scorer, landscape, names, optimizer, steps)
        job.announce(status, gap)

        problem, lam = landscape.at(best)
        job = dataclasses.replace(job, problem=problem)
        job = job.including(rho=problem.rho, penalty_factor=problem.penalty_factor)
        fit = job.fit(lam, job.solve(plan, (lam, 0)))
        return job.placement.deliver(Tuning(fit, losses))


def _read_names(over: Any, blocks: Any) -> list[str]:
    if over is None:
        over = ["lam"] if blocks is None else ["lam", "penalty_factor"]
    names = [
        read_choice("over", name, _TUNABLE) for name in ([over] if isinstance(over, str) else over)
    ]
    if not names or (blocks is not None and "penalty_factor" not in names):
        raise ValueError(
            'over must name something to tune, and "penalty_factor" if there are blocks.'
        )
    return names
