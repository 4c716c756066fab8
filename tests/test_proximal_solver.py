"""Plain accelerated proximal gradient, which promises a gap but has no exact finish."""

import numpy as np
import pytest

import jaxpen as jp
from tests import calls, oracles
from tests.assertions import assert_close
from tests.problems import WIDE, each_penalty, full, plain


def relative_excess(problem, coef, best):
    """What the gap bounds: the excess objective over that of the intercept-only model."""
    excess = oracles.objective(problem, coef) - oracles.objective(problem, best)
    return excess / oracles.objective(problem, np.zeros_like(coef))


@each_penalty
@pytest.mark.parametrize("problem", [full(), plain(WIDE)], ids=["every_keyword", "wide"])
def test_reaches_the_minimizer_with_exact_zeros(problem, rho):
    problem = problem.replace(rho=rho)
    fit = calls.fit(problem, solver="proximal", tol=1e-10, max_iter=100_000)
    best = oracles.solve_with_cvxpy(problem)
    assert fit.converged
    assert fit.gap <= 1e-10
    assert relative_excess(problem, fit.coef, best) <= 1e-9
    assert_close(fit.coef, best, 1e-3)
    np.testing.assert_array_equal(fit.coef == 0, np.abs(best) < 1e-7)


@each_penalty
def test_gap_bounds_the_error_of_an_unfinished_fit(rho):
    problem = plain(WIDE, lam=0.01, rho=rho)
    with pytest.warns(jp.ConvergenceWarning):
        fit = calls.fit(problem, solver="proximal", tol=1e-10, max_iter=3)
    assert not fit.converged
    assert 0 < relative_excess(problem, fit.coef, oracles.solve_with_cvxpy(problem)) <= fit.gap
