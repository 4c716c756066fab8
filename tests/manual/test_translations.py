"""The table in docs/coming-from.md that maps scikit-learn's estimators to jaxpen's functions."""

import numpy as np
from sklearn import linear_model
from sklearn.model_selection import KFold

import jaxpen as jp
from tests.assertions import assert_close
from tests.families.oracles import logistic_regression
from tests.families.problems import full
from tests.problems import TALL, plain

EXACTLY = {"tol": 1e-12, "max_iter": 100_000}


def test_logistic_regression():
    problem = full("binomial")
    X, y, C = problem.X, problem.y, 0.7
    theirs = logistic_regression(1 / C, l1_ratio=0.5, solver="saga", **EXACTLY)
    ours = jp.fit(X, y, 1 / (C * len(y)), 0.5, family="binomial")
    assert_close(ours.coef, theirs.fit(X, y).coef_[0])


def test_poisson_regressor():
    problem = full("poisson")
    theirs = linear_model.PoissonRegressor(alpha=0.3, solver="newton-cholesky", **EXACTLY)
    ours = jp.fit(problem.X, problem.y, 0.3, 0, family="poisson")
    assert_close(ours.coef, theirs.fit(problem.X, problem.y).coef_)


def test_lasso_cv():
    problem = plain(TALL)
    theirs = linear_model.LassoCV(**EXACTLY).fit(problem.X, problem.y)
    ours = jp.cv(problem.X, problem.y, folds=KFold(5), min_ratio=1e-3)
    assert_close(ours.lams, theirs.alphas_)
    assert_close(ours.fit.coef, theirs.coef_)


def test_ridge_cv():
    problem, alphas = plain(TALL), np.geomspace(100, 0.01, 8)
    theirs = linear_model.RidgeCV(alphas, store_cv_results=True).fit(problem.X, problem.y)
    ours = jp.cv(problem.X, problem.y, alphas, 0, folds="loo", convention="sum")
    assert_close(ours.mean, theirs.cv_results_.mean(axis=0))
    assert_close(ours.fit.coef, theirs.coef_)
