"""Exact and approximate leave-one-out."""

import numpy as np
import pytest

from tests.assertions import assert_close
from tests.problems import RIDGE, TALL, WIDE, full, plain
from tests.selection import refits
from tests.selection.checks import assert_matches, cv, response, three_responses
from tests.selection.refits import LAMS

both_shapes = pytest.mark.parametrize("shape", [TALL, WIDE], ids=["tall", "wide"])


def assert_equals_refits(problem):
    assert_matches(cv(problem, folds="loo"), refits.leave_one_out(problem))


@both_shapes
def test_ridge(shape):
    assert_equals_refits(plain(shape, rho=RIDGE))


@both_shapes
def test_ridge_with_zero_weights_an_offset_and_an_unpenalized_column(shape):
    problem = full(shape, rho=RIDGE, lower=None, upper=None, standardize=False)
    problem = problem.with_entry("weights", [3, 11], 0).with_entry("penalty_factor", 1, 0)
    assert_equals_refits(problem)


@pytest.mark.parametrize(
    ("shape", "changes"),
    [
        pytest.param(WIDE, {"fit_intercept": False}, id="no_intercept"),
        pytest.param(TALL, {"convention": "sum", "weights": np.linspace(1, 3, 40)}, id="sum"),
        pytest.param(TALL, {"convention": "mean", "fit_intercept": False}, id="mean"),
        pytest.param(TALL, {"convention": "glmnet", "standardize": True}, id="glmnet"),
    ],
)
def test_ridge_options(shape, changes):
    assert_equals_refits(plain(shape, rho=RIDGE, **changes))


def test_ridge_with_several_responses():
    problem = three_responses(rho=RIDGE)
    result = cv(problem, folds="loo")
    for index, y in enumerate(problem.y.T):
        assert_matches(response(result, index), refits.leave_one_out(problem.replace(y=y)))


def test_lasso():
    assert_equals_refits(plain(TALL))


def test_alo_is_exact_for_the_lasso_where_no_refit_changes_a_sign():
    problem = plain(TALL)

    def keeps_signs(lam):
        subsets = [np.arange(40)] + [np.delete(np.arange(40), row) for row in range(40)]
        at_lam = problem.replace(lam=lam)
        signs = [np.sign(refits.minimizer(refits.on_rows(at_lam, rows))[1]) for rows in subsets]
        return not np.ptp(signs, axis=0).any()

    is_stable = np.array([keeps_signs(lam) for lam in LAMS])
    assert is_stable.any()
    result, expected = cv(problem, folds="alo"), refits.leave_one_out(problem)
    assert_close(result.mean[is_stable], expected.mean[is_stable])
    np.testing.assert_allclose(result.mean, expected.mean, rtol=0.1)


def test_alo_is_close_for_a_wide_elastic_net_while_the_support_is_small():
    problem = plain(WIDE, rho=0.5)
    result, expected = cv(problem, folds="alo"), refits.leave_one_out(problem)
    is_small = np.count_nonzero(result.path.coef, axis=1) <= len(problem.y) / 3
    assert is_small.sum() >= 3
    np.testing.assert_allclose(result.mean[is_small], expected.mean[is_small], rtol=0.15)
