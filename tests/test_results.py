"""Results are immutable pytrees that predict and describe themselves."""

import dataclasses

import jax
import numpy as np
import pytest

from tests import calls
from tests.assertions import assert_close
from tests.problems import VERY_WIDE, full, plain


@pytest.fixture(params=["Fit", "Path", "Check"])
def result(request):
    problem = plain(VERY_WIDE)
    if request.param == "Path":
        return calls.path(problem)
    fit = calls.fit(problem)
    return fit if request.param == "Fit" else calls.check(fit, problem)


def test_is_immutable(result):
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.gap = 0.0


def test_is_a_pytree_of_numbers(result):
    copy = jax.tree.map(np.array, result)
    assert type(copy) is type(result)
    np.testing.assert_array_equal(copy.gap, result.gap)
    assert all(leaf.dtype.kind in "biuf" for leaf in jax.tree.leaves(copy))


def test_repr_is_short(result):
    assert type(result).__name__ in repr(result)
    assert len(repr(result)) < 600


def test_fit_reports_how_the_solve_ended():
    fit = calls.fit(plain())
    assert fit.converged
    assert fit.status == "converged"
    assert fit.status != "not_converged"
    assert fit.status.name == "converged"
    assert abs(fit.gap) < 1e-6
    assert fit.n_iter >= 0


def test_prediction_adds_the_offset_and_insists_on_one():
    problem = full()
    fit = calls.fit(problem)
    expected = problem.offset + fit.intercept + problem.X @ fit.coef
    assert_close(fit.predict(problem.X, offset=problem.offset), expected, 1e-12)
    with pytest.raises(ValueError, match="offset"):
        fit.predict(problem.X)


def test_prediction_refuses_the_wrong_number_of_columns():
    problem = plain()
    with pytest.raises(ValueError, match=r"\bX\b"):
        calls.fit(problem).predict(problem.X[:, :3])
