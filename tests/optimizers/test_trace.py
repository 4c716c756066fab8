"""The objective and the gap by iteration."""

import numpy as np
import optax
import pytest

from tests import calls, oracles
from tests.assertions import assert_close, assert_exact
from tests.problems import TALL, plain


@pytest.mark.parametrize(
    ("solver", "problem"),
    [
        pytest.param("proximal", plain(TALL), id="proximal"),
        pytest.param(optax.adam(0.05), plain(TALL, lam=8.0, convention="sum"), id="adam_sum"),
    ],
)
def test_the_trace_falls_to_the_minimum_and_its_gap_bounds_the_excess(solver, problem):
    fit = calls.fit(problem, solver=solver, trace=True)
    assert_exact(fit, problem)
    objective, gap = fit.trace.objective, fit.trace.gap
    assert objective.shape == gap.shape == (fit.n_iter,)

    least = oracles.objective(problem, fit.coef)
    excess = (objective - least) / oracles.objective(problem, np.zeros(6))
    assert_close(objective[-1], least, 1e-9)
    assert excess[0] > 1e-4
    assert np.all((excess >= -1e-12) & (excess <= gap + 1e-12))
    assert gap[-1] < 1e-8


def test_there_is_no_trace_by_default():
    assert calls.fit(plain(TALL)).trace is None


def test_the_exact_solver_says_which_solvers_have_a_trace():
    with pytest.raises(ValueError, match="proximal"):
        calls.fit(plain(TALL), trace=True)
