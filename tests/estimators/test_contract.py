"""scikit-learn's estimator contract, and what its meta-estimators rely on."""

import importlib
import pickle
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_estimator

import jaxpen as jp
import jaxpen.sklearn as estimators
from tests.assertions import assert_close
from tests.estimators.samples import COUNTS, LABELS, X, Y


@pytest.mark.parametrize("name", ["Ridge", "Lasso", "LassoCV", "ElasticNetClassifier"])
def test_check_estimator(name):
    check_estimator(getattr(estimators, name)(), on_skip=None)


@pytest.mark.parametrize("name", estimators.__all__)
def test_sparse_input_is_declared(name):
    assert get_tags(getattr(estimators, name)()).input_tags.sparse


@pytest.mark.parametrize("name", ["LassoCV", "RidgeCV"])
def test_sparse_input_gives_the_dense_answer(name):
    thinned = X * (X > 2.3)
    dense, found = (
        getattr(estimators, name)().fit(each, Y) for each in (thinned, sparse.coo_array(thinned))
    )
    assert_close(found.alpha_, dense.alpha_)
    assert_close(found.predict(sparse.coo_array(thinned)), dense.predict(thinned))


def test_classifier_search_matches_refits():
    search = estimators.ElasticNetClassifierCV(metric="auc").fit(X, LABELS)
    refit = estimators.ElasticNetClassifier(search.alpha_)
    scores = cross_val_score(refit, X, LABELS, scoring="roc_auc")
    np.testing.assert_allclose(search.metric_path_[search.alphas_ == search.alpha_], [scores])
    assert search.metric_path_.mean(axis=1).max() == pytest.approx(scores.mean())
    np.testing.assert_allclose(search.coef_, refit.fit(X, LABELS).coef_, atol=1e-7)


def test_glm_search_pickles_as_plain_arrays():
    search = estimators.ElasticNetGLMCV(l1_ratio=[0.5, 0.9], family="tweedie").fit(X, COUNTS)
    assert search.metric_path_.shape == (2, 100, 5)
    saved = pickle.dumps(search)
    assert b"jax." not in saved
    np.testing.assert_array_equal(pickle.loads(saved).predict(X), search.predict(X))


@pytest.mark.parametrize("category", [ConvergenceWarning, jp.ConvergenceWarning])
def test_either_library_names_the_convergence_warning(category):
    with pytest.warns(category, match="max_iter"):
        estimators.Lasso(1e-3, max_iter=1).fit(X.cumsum(axis=1), Y)


def test_missing_scikit_learn_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    monkeypatch.delitem(sys.modules, "jaxpen.sklearn")
    with pytest.raises(ModuleNotFoundError, match="pip install scikit-learn"):
        importlib.import_module("jaxpen.sklearn")
