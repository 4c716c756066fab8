"""Rare levels, dependent unpenalized columns, and folds with nothing to train on."""

import numpy as np
import pytest
from sklearn.model_selection import TimeSeriesSplit

import jaxpen as jp
from tests.assertions import assert_close
from tests.problems import TALL, WIDE, plain

LAMS = np.array([1, 0.3, 0.1, 0.03, 0.01])


def with_a_level_in_one_row(shape):
    problem = plain(shape).with_entry("X", np.s_[:, 4], 0).with_entry("X", (0, 4), 1)
    return problem.with_entry("y", 0, problem.y[0] + 5)


@pytest.mark.parametrize("shape", [TALL, WIDE], ids=["tall", "wide"])
def test_ridge_leave_one_out_refits_a_row_of_leverage_one(shape):
    problem = with_a_level_in_one_row(shape)
    arguments = (problem.X, problem.y, LAMS, 0.0)
    refits = jp.cv(*arguments, folds=np.arange(shape[0]), unpenalized=[4])
    assert_close(jp.cv(*arguments, folds="loo", unpenalized=[4]).mean, refits.mean)


def test_alo_refits_a_row_of_leverage_one():
    problem = with_a_level_in_one_row(TALL)
    refits = jp.cv(problem.X, problem.y, LAMS, folds="loo")
    approximate = jp.cv(problem.X, problem.y, LAMS, folds="alo")
    np.testing.assert_allclose(approximate.mean, refits.mean, rtol=0.05)


@pytest.mark.parametrize("seed", range(20))
def test_ridge_with_every_level_of_a_factor_unpenalized(seed):
    problem = plain(TALL)
    X = problem.X.copy()
    X[:, 3:] = np.eye(3)[np.random.default_rng(seed).integers(3, size=len(X))]
    path = jp.path(X, problem.y, LAMS, 0.0, unpenalized=[3, 4, 5])

    # The factor's levels span the intercept, so without one the system is regular.
    for lam, fitted in zip(LAMS, path.predict(X), strict=True):
        hessian = X.T @ X + len(X) * lam * np.diag([1, 1, 1, 0, 0, 0])
        assert_close(fitted, X @ np.linalg.solve(hessian, X.T @ problem.y))
    assert np.abs(path.coef).max() < 5


def test_a_fold_with_nothing_to_train_on_is_left_out():
    problem = plain(TALL).with_entry("y", np.s_[:12], np.nan)
    pairs = list(TimeSeriesSplit(4).split(problem.X))
    with pytest.warns(UserWarning, match="leave out fold 0"):
        result = jp.cv(problem.X, problem.y, LAMS, folds=pairs, missing="drop")
    assert np.isnan(result.fold_errors[0]).all()
    later = jp.cv(problem.X, problem.y, LAMS, folds=pairs[1:], missing="drop")
    assert_close(result.mean, later.mean)


def test_each_response_ignores_its_own_rows_of_weight_zero():
    problem = plain(TALL)
    Y, weights = np.tile(problem.y, (2, 1)).T, np.ones((len(problem.y), 2))
    weights[:10, 0] = 0
    clean = jp.fit(problem.X, Y, 0.1, weights=weights)
    Y[:10, 0] = 1e20
    assert_close(jp.fit(problem.X, Y, 0.1, weights=weights).coef, clean.coef)


def test_a_deferred_path_does_not_follow_the_callers_arrays(monkeypatch):
    monkeypatch.setattr("jaxpen.api.validation._LARGEST_EAGER_PATH", 0)
    problem = plain(WIDE)
    weights = np.ones(len(problem.y))
    result = jp.cv(problem.X, problem.y, n_lams=40, weights=weights, folds=3)
    weights[:25] = 0
    assert_close(result.path[result.mean.argmin()].coef, result.fit.coef)
