"""Assertions at the accuracy that jaxpen promises."""

import numpy as np

from tests import oracles

FLOAT64_ACCURACY = 1e-6
FLOAT32_ACCURACY = 1e-3


def assert_close(actual, expected, accuracy=FLOAT64_ACCURACY, *, floor=0.0):
    """The shapes agree, and the error is at most `accuracy` times the largest expected entry."""
    actual, expected = np.asarray(actual, dtype=float), np.asarray(expected, dtype=float)
    assert actual.shape == expected.shape
    allowed = accuracy * np.abs(expected).max() + floor
    np.testing.assert_allclose(actual, expected, rtol=0, atol=allowed, equal_nan=False)


def assert_optimal(fit, problem):
    """The fit says that it converged, and is one of the minimizers."""
    coef = np.asarray(fit.coef, dtype=float)
    assert fit.converged
    assert oracles.kkt_violation(problem, coef) <= FLOAT64_ACCURACY

    form = oracles.standard_form(problem)
    size = abs(form.y_mean) + np.abs(form.X_mean) @ np.abs(coef)
    assert_close(fit.intercept, form.intercept(coef), 0, floor=1e-9 * size)


def assert_exact(fit, problem):
    """The fit is the unique minimizer: right zeros, right active bounds, right coefficients."""
    assert_optimal(fit, problem)
    exact = oracles.closed_form(problem, verified_active_set(problem, fit.coef))
    assert_close(fit.coef, exact)


def verified_active_set(problem, coef):
    """The active set of `coef`, after a proof that it is the minimizer's."""
    active = oracles.ActiveSet.of(problem, np.asarray(coef, dtype=float))
    assert oracles.kkt_violation(problem, oracles.closed_form(problem, active)) <= 1e-9
    return active
