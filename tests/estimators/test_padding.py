"""Padding lets folds share compiled programs, and wastes little."""

import numpy as np
import pytest
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from jaxpen.sklearn import Lasso, LassoCV
from jaxpen.sklearn.padding import padded_shape
from tests.estimators.samples import X, Y


def test_grid_search_compiles_once(compilations):
    X = np.random.default_rng(0).normal(size=(103, 40))
    y = X[:, 0] - X[:, 1]
    pipeline = make_pipeline(StandardScaler(), Lasso()).fit(X[:80], y[:80])
    assert compilations
    compilations.clear()
    GridSearchCV(pipeline, {"lasso__alpha": [0.01, 0.1, 1]}, refit=False).fit(X, y)
    assert not compilations


def test_a_large_array_is_padded_only_by_the_fit(compilations, monkeypatch):
    monkeypatch.delattr("jaxpen.sklearn.data.pad_data")
    X = np.random.default_rng(0).normal(size=(2001, 40))
    y = X[:, 0] - X[:, 1]
    model = Lasso(0.1, warm_start=True).fit(X, y).fit(X, y)
    compilations.clear()
    expected = linear_model.Lasso(0.1, tol=1e-14).fit(X[1:], y[1:])
    np.testing.assert_allclose(model.fit(X[1:], y[1:]).coef_, expected.coef_, atol=1e-12)
    assert not compilations


def test_nested_cross_validation_compiles_once(compilations):
    LassoCV().fit(X[:50], Y[:50])
    compilations.clear()
    LassoCV().fit(X[:51], Y[:51])
    assert not compilations


@pytest.mark.parametrize("n", [512, 1000, 4096, 123_456, 10**7])
def test_large_data_grows_by_an_eighth_at_most(n):
    n_rows, n_columns = padded_shape(n, 20)
    assert n < n_rows <= 1.125 * n
    assert n_columns == 20


@pytest.mark.parametrize("shape", [(15, 30), (50, 50), (1000, 1001)])
def test_wide_data_stays_wide(shape):
    n_rows, n_columns = padded_shape(*shape)
    assert n_rows < n_columns
