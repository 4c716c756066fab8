"""Derivatives through a family's fit, against differences of the exact minimizer."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests import calls
from tests.assertions import assert_close
from tests.families.oracles import minimizer_near
from tests.families.problems import full

pytestmark = pytest.mark.usefixtures("x64")

PROBLEM = full("poisson")
ARGUMENTS = ("X", "y", "weights", "offset", "penalty_factor", "upper", "lam", "rho")


def summary(intercept, coef):
    return intercept + (coef + 1) ** 2 @ np.arange(1.0, 7.0)


def fitted_summary(changes):
    fit = calls.fit(PROBLEM.replace(**changes))
    return summary(fit.intercept, fit.coef), fit


def exact_summary(start, **changes):
    """Bounds that move carry their coefficients with them."""
    moved = PROBLEM.replace(**changes)
    coef = np.where(np.isclose(start.coef, PROBLEM.upper), moved.upper, start.coef)
    return summary(*minimizer_near(moved, start.intercept, coef))


def test_jit_of_vmap_of_grad_with_one_bad_lane():
    values = {name: np.asarray(getattr(PROBLEM, name)) for name in ARGUMENTS}
    lanes = {name: np.stack([value, value]) for name, value in values.items()}
    lanes["y"][1, 5] = -1
    gradients, fits = jax.jit(jax.vmap(jax.grad(fitted_summary, has_aux=True)))(lanes)
    assert list(fits.status.name) == ["converged", "bad_y"]
    assert np.isnan(fits.coef[1]).all()

    start, rng, step = calls.fit(PROBLEM), np.random.default_rng(0), 1e-5
    for name, value in values.items():
        direction = value * rng.standard_normal(value.shape)
        ends = [exact_summary(start, **{name: value + h * direction}) for h in (step, -step)]
        assert_close(np.sum(gradients[name][0] * direction), (ends[0] - ends[1]) / (2 * step))


def test_hessian_in_lam():
    hessian = jax.jit(jax.hessian(lambda lam: fitted_summary({"lam": lam})[0]))
    start, step = calls.fit(PROBLEM), 2e-4
    values = [exact_summary(start, lam=PROBLEM.lam + k * step) for k in range(-2, 3)]
    difference = np.dot(values, [-1, 16, -30, 16, -1]) / (12 * step**2)
    assert_close(hessian(jnp.asarray(PROBLEM.lam)), difference)
