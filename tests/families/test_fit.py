"""Every family reaches the exact minimizer, with every keyword of the gaussian."""

import glum
import jax.numpy as jnp
import numpy as np
import pytest

import jaxpen as jp
from tests import calls
from tests.assertions import FLOAT32_ACCURACY, assert_close
from tests.families import oracles
from tests.families.oracles import assert_exact
from tests.families.problems import TWEEDIE, TWEEDIE_POWER, each_family, full, neutral
from tests.problems import LASSO, RIDGE, VERY_WIDE


@each_family
@pytest.mark.parametrize("make", [full, neutral])
@pytest.mark.parametrize("lam", [10.0, 0.03, 1e-6])
def test_tall(family, make, lam):
    problem = make(family, lam=lam)
    assert_exact(calls.fit(problem), problem)


@pytest.mark.parametrize(
    ("family", "fit_intercept"),
    [("binomial", True), ("poisson", True), ("gamma", False), (TWEEDIE, True)],
)
@pytest.mark.parametrize("lam", [0.1, 1e-3])
def test_very_wide_lasso(family, fit_intercept, lam):
    problem = full(family, VERY_WIDE, lam=lam, rho=LASSO, fit_intercept=fit_intercept)
    assert_exact(calls.fit(problem), problem)


@pytest.mark.parametrize("lam", [1.0, 1e-4])
def test_very_wide_ridge(lam):
    problem = full("binomial", VERY_WIDE, lam=lam, rho=RIDGE, lower=None, upper=None)
    assert_exact(calls.fit(problem), problem)


@each_family
def test_unpenalized_and_excluded_columns(family):
    problem = neutral(family, lam=0.2).with_entry("penalty_factor", [2, 4], [np.inf, 0])
    fit = calls.fit(problem)
    assert_exact(fit, problem)
    assert fit.coef[2] == 0 != fit.coef[4]


def test_float32():
    problem = full("poisson")
    fit = calls.fit(problem.replace(X=problem.X.astype(np.float32)))
    assert fit.converged
    assert fit.coef.dtype == np.float32
    exact = oracles.minimizer_near(problem, fit.intercept, fit.coef)[1]
    assert_close(fit.coef, exact, FLOAT32_ACCURACY)


@pytest.mark.parametrize(
    ("family", "peer_family"),
    [("gamma", "gamma"), (TWEEDIE, glum.TweedieDistribution(TWEEDIE_POWER))],
    ids=["gamma", "tweedie"],
)
def test_agrees_with_glum(family, peer_family):
    problem = full(family, lower=np.full(6, -np.inf), upper=np.full(6, np.inf))
    problem = problem.replace(X=problem.X / oracles.deviations(problem))
    peer = glum.GeneralizedLinearRegressor(
        alpha=problem.lam,
        l1_ratio=problem.rho,
        P1=problem.penalty_factor,
        P2=problem.penalty_factor,
        family=peer_family,
        link="log",
        gradient_tol=1e-9,
    ).fit(problem.X, problem.y, sample_weight=problem.weights, offset=problem.offset)
    fit = calls.fit(problem)
    assert_close(fit.coef, peer.coef_)
    assert_close(fit.intercept, peer.intercept_)


def test_lam_max_allows_for_weights_and_offset():
    problem = full(TWEEDIE, lower=np.full(6, -np.inf), upper=np.full(6, np.inf))
    largest = calls.lam_max(problem)
    assert_close(largest, oracles.lam_max(problem), 1e-9)
    assert not calls.fit(problem.replace(lam=largest)).coef.any()
    assert calls.fit(problem.replace(lam=0.999 * largest)).coef.any()


def test_a_custom_family():
    """The negative binomial with dispersion 1 and a log link."""

    def loss(y, eta):
        saturated = y * jnp.log(jnp.maximum(y, 1)) - (y + 1) * jnp.log1p(y)
        return (y + 1) * jnp.logaddexp(eta, 0) - y * eta + saturated

    counts = full("poisson")
    fit = calls.fit(counts.replace(family=jp.Family("geometric", loss, jnp.exp, jnp.log)))
    # Up to a constant, that is y successes in y + 1 binomial trials.
    trials = counts.weights * (counts.y + 1)
    binomial = counts.replace(
        family="binomial", y=counts.y / (counts.y + 1), weights=trials, standardize=False
    )
    scale = oracles.deviations(counts)
    rescaled = binomial.replace(
        X=counts.X / scale,
        lower=counts.lower * scale,
        upper=counts.upper * scale,
        lam=counts.lam * counts.weights.sum() / trials.sum(),
    )
    exact = oracles.minimizer_near(rescaled, fit.intercept, fit.coef * scale)[1]
    assert fit.converged
    assert_close(fit.coef, exact / scale)
