"""The other ways to call jaxpen for a path or a single fit."""

import jax
import jax.numpy as jnp
import numpy as np

import jaxpen as jp
from benchmarks.solvers.jax_calls import call_from_host
from benchmarks.tasks.base import Fits


def with_jax_arrays(task, tol):
    def solve(X, y):
        return _solve(jnp.asarray(X), jnp.asarray(y), task.lams, *_model(task))

    return Fits(*call_from_host(solve, task.X, task.y))


def under_jit(task, tol):
    return Fits(*call_from_host(_solve_jitted, task.X, task.y, task.lams, *_model(task)))


def as_estimator(task, tol):
    from jaxpen.sklearn import ElasticNet  # The other two run without scikit-learn.

    (lam,) = task.lams
    model = ElasticNet(float(lam), l1_ratio=task.rho).fit(task.X, task.y)
    return Fits(np.atleast_1d(model.intercept_), model.coef_[None])


def _model(task):
    return float(getattr(task, "rho", 1.0)), getattr(task, "family", "gaussian")


def _solve(X, y, lams, rho, family):
    result = jp.path(X, y, lams, rho, family=family)
    return result.intercept, result.coef


_solve_jitted = jax.jit(_solve, static_argnums=(3, 4))
