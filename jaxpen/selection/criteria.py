"""Information criteria along a path."""

import dataclasses
import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxpen.inputs.folds import read_folds
from jaxpen.numerics.chunks import HostLoop
from jaxpen.numerics.compiling import compiled
from jaxpen.numerics.products import dot
from jaxpen.problem import Problem
from jaxpen.results.reports import Criteria
from jaxpen.selection.leave_one_out import Influence
from jaxpen.selection.search import Search
from jaxpen.solvers.choose import Plan
from jaxpen.solvers.controls import Controls

_FOLD_COUNT = 10
_LAM_COUNT = 30


def can_interpolate(row_count: int, column_count: int) -> bool:
    """Whether a path can leave too few degrees of freedom to estimate the noise from its fits."""
    return column_count >= 0.9 * row_count and row_count > 2


def estimate_noise_variance(plan: Plan, problem: Problem, loop: HostLoop | None) -> Array:
    """Return each response's least cross-validated mean deviance, over a default grid.

    It includes the estimation error, so it overestimates the variance and favors sparser fits.
    """
    n = problem.X.shape[0]
    splits = read_folds(min(_FOLD_COUNT, n), None, np.zeros(n), seed=0, stratify=False)
    settings = dataclasses.replace(problem.settings, convention="jaxpen")
    problem = dataclasses.replace(problem, settings=settings)
    search = Search(splits, "deviance", Controls(), loop, _LAM_COUNT)
    return jnp.nanmin(search.score(plan, problem, None)[0].curve.mean, axis=-1)


@compiled()
def compute_criteria(problem: Problem, rows: Influence, noise_variance: Array | None) -> Criteria:
    """Without a `noise_variance`, a family that needs one uses each fit's own mean deviance."""
    family = problem.settings.family
    n = jnp.count_nonzero(problem.shares).astype(problem.y.dtype)
    deviance = 2 * dot(family.loss(problem.y, rows.predictor), problem.shares)
    df = rows.leverage.sum(axis=-1)
    if family.has_unit_dispersion:
        misfit = problem.total_weight * deviance
    elif noise_variance is None:
        misfit = n * jnp.log(deviance)
    else:  # A constant response has no variance.
        misfit = n * deviance / jnp.maximum(noise_variance, jnp.finfo(n.dtype).tiny)
    bic = misfit + jnp.log(n) * df
    return Criteria(
        df=df,
        gcv=deviance / (1 - df / n) ** 2,
        aic=misfit + 2 * df,
        bic=bic,
        ebic=bic + math.log(problem.X.shape[1]) * (df - problem.settings.fit_intercept),
        noise_variance=noise_variance,
    )
