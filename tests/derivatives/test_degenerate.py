"""Derivatives where a factorization or a norm would give NaN."""

import numpy as np
import pytest

from tests.assertions import assert_close
from tests.derivatives.differences import PREDICTED_ROWS, Differences, direction
from tests.derivatives.programs import assert_gradient, forward, reverse
from tests.problems import (
    NUMERIC_INPUTS,
    TALL,
    each_penalty,
    full,
    neutral_keywords,
    orthogonal_design,
    tall_and_very_wide,
    with_duplicate,
)

pytestmark = pytest.mark.usefixtures("x64")


def finite_gradient(problem):
    """The gradient and the outputs, after checking that both modes are finite in every input."""
    gradient, outputs = reverse(problem.inputs, **problem.options)
    _, derivative = forward(problem.inputs, direction(problem, NUMERIC_INPUTS), **problem.options)
    assert [name for name, value in gradient.items() if not np.all(np.isfinite(value))] == []
    assert np.all(np.isfinite(derivative))
    return gradient, outputs


@each_penalty
@tall_and_very_wide
@pytest.mark.parametrize(
    ("name", "index", "value"),
    [
        pytest.param("weights", np.s_[:5], 0.0, id="zero_weights"),
        pytest.param("penalty_factor", 2, 0.0, id="unpenalized_column"),
        pytest.param("penalty_factor", 2, np.inf, id="excluded_column"),
        pytest.param("upper", np.s_[:], np.inf, id="infinite_bounds"),
        pytest.param("lower", 3, 0.7, id="bound_that_excludes_zero"),
        pytest.param("lam", (), 100.0, id="empty_support"),
    ],
)
def test_is_exact(shape, rho, name, index, value):
    problem = full(shape, rho=rho).with_entry(name, index, value)
    assert_gradient(*finite_gradient(problem), problem)


@each_penalty
def test_tied_singular_values(rho):
    problem = full(rho=rho, X=orthogonal_design(TALL), **neutral_keywords(TALL))
    assert_gradient(*finite_gradient(problem), problem)


def test_lam_zero():
    problem = full(lam=0.0)
    assert_gradient(*finite_gradient(problem), problem)


@each_penalty
@tall_and_very_wide
@pytest.mark.parametrize("value", [0.0, 0.1])
def test_constant_column(shape, rho, value):
    problem = full(shape, rho=rho).with_entry("X", np.s_[:, -1], value)
    assert_gradient(*finite_gradient(problem), problem, ["y", "lam", "weights"])


@each_penalty
def test_constant_response(rho):
    n, p = TALL
    _, outputs = finite_gradient(full(rho=rho, y=np.ones(n), offset=np.zeros(n)))
    assert_close(outputs[:p], np.zeros(p), floor=1e-15)


@tall_and_very_wide
def test_lasso_predictions_ignore_a_duplicate_column(shape):
    """The coefficients are not unique, but the predictions and their derivatives are."""
    problem = with_duplicate(full(shape, **neutral_keywords(shape)))
    finite_gradient(problem)
    tangent = direction(problem, ["y", "lam"])
    _, derivative = forward(problem.inputs, tangent, **problem.options)

    single = problem.with_entry("penalty_factor", -1, np.inf)
    outputs, _ = forward(single.inputs, tangent, **single.options)
    expected = Differences(single, outputs).of_outputs(tangent)
    assert_close(derivative[-PREDICTED_ROWS:], expected[-PREDICTED_ROWS:])
