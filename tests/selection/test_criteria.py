"""Degrees of freedom, GCV, AIC and BIC, from an explicit hat matrix."""

import numpy as np
import pytest

import jaxpen as jp
from tests import calls, oracles
from tests.problems import RIDGE, TALL, WIDE, plain
from tests.selection import refits
from tests.selection.refits import LAMS


def explicit_criteria(problem, variance):
    form, (_, coef) = oracles.standard_form(problem), refits.minimizer(problem)
    X = form.X[:, coef != 0]
    gram = (X.T * form.w) @ X
    df = 1 + np.trace(np.linalg.solve(gram + np.diag(form.l2[coef != 0]), gram))
    n, mse = np.count_nonzero(form.w), form.w @ (form.y - form.X @ coef) ** 2
    misfit = n * np.log(mse) if variance is None else n * mse / variance
    return df, mse / (1 - df / n) ** 2, misfit + 2 * df, misfit + np.log(n) * df


@pytest.mark.parametrize(
    "problem",
    [
        pytest.param(plain(TALL, weights=np.arange(40.0) % 4), id="lasso_with_zero_weights"),
        pytest.param(plain(WIDE, rho=0.5), id="wide_elastic_net"),
        pytest.param(plain(WIDE, rho=RIDGE), id="wide_ridge"),
    ],
)
def test_criteria(problem):
    found = jp.criteria(calls.path(problem, LAMS), problem.X, problem.y, **problem.per_row_data)
    is_wide = problem.X.shape == WIDE
    variance = (
        jp.cv(problem.X, problem.y, rho=problem.rho, n_lams=30).mean.min() if is_wide else None
    )
    expected = np.transpose([explicit_criteria(problem.replace(lam=lam), variance) for lam in LAMS])
    np.testing.assert_allclose([found.df, found.gcv, found.aic, found.bic], expected, rtol=1e-6)


def test_criteria_need_the_path_and_its_own_data():
    problem = plain(TALL)
    path = calls.path(problem, LAMS)
    with pytest.raises(TypeError, match="Path"):
        jp.criteria(path[0], problem.X, problem.y)
    with pytest.raises(ValueError, match="shape"):
        jp.criteria(path, problem.X[:, :3], problem.y)
