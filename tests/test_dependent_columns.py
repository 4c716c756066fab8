"""Columns that depend on each other, at penalties too small to tell them apart."""

import numpy as np
import pytest

import jaxpen as jp
from tests.assertions import assert_close
from tests.problems import SMALL, WIDE, plain, with_duplicate


@pytest.mark.parametrize("lam", [1e-13, 1e-18, 1e-30])
@pytest.mark.parametrize("shape", [SMALL, WIDE], ids=["tall", "wide"])
def test_ridge_with_a_vanishing_lam_is_the_minimum_norm_fit(shape, lam):
    problem = with_duplicate(plain(shape))
    X, y = problem.X.copy(), problem.y
    X[-1] = X[0]  # With another y, so that no fit is perfect.
    X[:, -1] *= 3
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-10)[0]

    fit = jp.fit(X, y, lam, rho=0.0)
    assert fit.converged
    assert_close(fit.coef, expected)


def test_lasso_keeps_only_one_of_two_equal_columns():
    problem = with_duplicate(plain())
    assert np.count_nonzero(jp.fit(problem.X, problem.y, 0.1).coef[[0, -1]]) == 1
