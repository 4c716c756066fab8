"""jaxopt's accelerated proximal gradient, differentiated implicitly."""

from functools import partial

import jax
import jax.numpy as jnp
import jaxopt

from benchmarks.solvers.jax_calls import call_from_host
from benchmarks.tasks.base import Fits
from benchmarks.tasks.gradient import Hypergradient


def problems(task, tol):
    return Fits(*call_from_host(_fit_each, task.X, task.y, task.lam, tol))


def gradient(task, tol):
    (_, fit), derivative = call_from_host(_loss_and_derivative, *task.arrays, task.lam, tol)
    return Hypergradient(*fit, derivative)


def _squared_loss(coef, X, y):
    return jnp.mean((y - X @ coef) ** 2) / 2


def _fit(X, y, lam, tol):
    settings = {} if tol is None else {"tol": tol, "maxiter": 10_000}
    solver = jaxopt.ProximalGradient(_squared_loss, jaxopt.prox.prox_lasso, **settings)
    start = jnp.zeros(X.shape[1], X.dtype)
    return y.mean(), solver.run(start, lam, X, y - y.mean()).params


@partial(jax.jit, static_argnames="tol")
def _fit_each(X, y, lam, tol):
    return jax.vmap(partial(_fit, lam=lam, tol=tol))(X, y)


@partial(jax.jit, static_argnames="tol")
def _loss_and_derivative(X, y, X_valid, y_valid, lam, tol):
    def validation_loss(lam):
        intercept, coef = _fit(X, y, lam, tol)
        return jnp.mean((y_valid - intercept - X_valid @ coef) ** 2), (intercept, coef)

    return jax.value_and_grad(validation_loss, has_aux=True)(lam)
