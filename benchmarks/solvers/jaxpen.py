"""jaxpen, always at its defaults."""

import jax
import jax.numpy as jnp
import numpy as np

import jaxpen as jp
from benchmarks.solvers.jax_calls import call_from_host
from benchmarks.tasks.base import Fits
from benchmarks.tasks.cross_validation import PathKey
from benchmarks.tasks.gradient import Hypergradient


def path(task, tol):
    result = jp.path(task.X, task.y, task.lams, task.rho)
    return Fits(result.intercept, result.coef)


def glm_path(task, tol):
    result = jp.path(task.X, task.y, task.lams, family=task.family, offset=task.offset)
    return Fits(result.intercept, result.coef)


def responses(task, tol):
    result = jp.fit(task.X, task.Y, task.lam)
    return Fits(result.intercept, result.coef)


def problems(task, tol):
    return Fits(*_fit_in_chunks(task.X, task.y, task.lam))


def problems_under_vmap(task, tol):
    return Fits(*call_from_host(_fit_each, task.X, task.y, task.lam))


def gradient(task, tol):
    (_, fit), derivative = call_from_host(_loss_and_derivative, *task.arrays, task.lam)
    return Hypergradient(*fit, derivative)


def gradient_fit_alone(task, tol):
    return Hypergradient(*call_from_host(_fit, task.X, task.y, task.lam), derivative=None)


def ridge_loo(task, tol):
    return jp.cv(task.X, task.Y, task.lams, rho=0.0, folds="loo").mean


def cv(task, tol):
    """The fold paths are not exposed, so the gap is that of the final paths."""
    result = jp.cv(task.X, task.Y, task.lams, rho=list(task.rhos), folds=task.folds)
    best_rhos = np.broadcast_to(result.fit.rho, task.Y.shape[1])
    paths = zip(best_rhos, result.path.intercept, result.path.coef, strict=True)
    return {
        PathKey(response, float(rho)): Fits(intercept, coef)
        for response, (rho, intercept, coef) in enumerate(paths)
    }


def glm_cv(task, tol):
    options = {"folds": task.folds, "family": task.family, "offset": task.offset}
    final = jp.cv(task.X, task.Y[:, 0], task.lams, **options).path
    return {PathKey(response=0, rho=1.0): Fits(final.intercept, final.coef)}


@jax.jit
def _fit(X, y, lam):
    result = jp.fit(X, y, lam)
    return result.intercept, result.coef


def _validation_loss(X, y, X_valid, y_valid, lam):
    intercept, coef = _fit(X, y, lam)
    return jnp.mean((y_valid - intercept - X_valid @ coef) ** 2), (intercept, coef)


_fit_in_chunks = jp.vmap_in_chunks(_fit, (0, 0, None), chunk_size=200)
_fit_each = jax.jit(jax.vmap(_fit, in_axes=(0, 0, None)))
_loss_and_derivative = jax.jit(jax.value_and_grad(_validation_loss, argnums=4, has_aux=True))
