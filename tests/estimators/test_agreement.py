"""Changing the import changes no fitted attribute, once scikit-learn is asked to converge."""

import numpy as np
import pytest
from sklearn import config_context, linear_model
from sklearn.model_selection import GroupKFold

import jaxpen.sklearn as estimators
from tests.estimators.samples import COUNTS, LABELS, TWO_TARGETS, WEIGHTS, X, Y
from tests.families.oracles import logistic_regression

TIGHT = {"tol": 1e-13, "max_iter": 100_000}
ALPHAS = np.geomspace(0.01, 1000, 100)
DIFFERENT = {"n_iter_", "solver_", "dual_gap_"}


def assert_same_attributes(ours, theirs):
    for name, expected in vars(theirs).items():
        if name.endswith("_") and name not in DIFFERENT:
            assert np.shape(getattr(ours, name)) == np.shape(expected), name
            np.testing.assert_allclose(getattr(ours, name), expected, 1e-6, 1e-8, err_msg=name)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), 1e-6, strict=True)


@pytest.mark.parametrize(
    ("name", "parameters", "y"),
    [
        ("Ridge", {"alpha": 7}, Y),
        ("Ridge", {"alpha": 7}, Y[:, None]),
        ("Ridge", {"alpha": np.array([1.0, 30.0])}, TWO_TARGETS),
        ("Lasso", {"alpha": 0.1}, Y),
        ("Lasso", {"alpha": 0.1}, Y[:, None]),
        ("ElasticNet", {"alpha": 0.1, "positive": True, "fit_intercept": False}, Y),
        ("LassoCV", {}, Y),
        ("ElasticNetCV", {"l1_ratio": [0.2, 0.9]}, Y),
        ("ElasticNetCV", {"l1_ratio": [0.2, 0.9], "alphas": ALPHAS}, Y),
    ],
)
def test_regressors(name, parameters, y):
    ours = getattr(estimators, name)(**parameters).fit(X, y, WEIGHTS)
    theirs = getattr(linear_model, name)(**parameters, **TIGHT).fit(X, y, WEIGHTS)
    assert_same_attributes(ours, theirs)


@pytest.mark.parametrize(
    ("parameters", "y"),
    [
        ({"store_cv_results": True}, Y),
        ({"store_cv_results": True, "scoring": "neg_mean_absolute_error"}, Y),
        ({"store_cv_results": True, "alpha_per_target": True}, TWO_TARGETS),
        ({"scoring": "r2"}, TWO_TARGETS),
        ({"cv": 2}, Y),
    ],
)
def test_ridge_cv(parameters, y):
    ours = estimators.RidgeCV(ALPHAS, **parameters).fit(X, y, WEIGHTS)
    assert_same_attributes(ours, linear_model.RidgeCV(ALPHAS, **parameters).fit(X, y, WEIGHTS))


def test_default_ridge_grid_follows_the_scale_of_the_data():
    plain, scaled = (estimators.RidgeCV().fit(scale * X, Y) for scale in (1, 1000))
    assert plain.alphas_.min() < plain.alpha_ < plain.alphas_.max()
    np.testing.assert_allclose(scaled.predict(1000 * X), plain.predict(X))


def test_groups_are_routed_to_the_splitter():
    groups = np.arange(len(X)) % 9
    with config_context(enable_metadata_routing=True):
        ours = estimators.LassoCV(cv=GroupKFold()).fit(X, Y, groups=groups)
        theirs = linear_model.LassoCV(cv=GroupKFold(), **TIGHT).fit(X, Y, groups=groups)
    assert_same_attributes(ours, theirs)


def test_poisson_ridge():
    ours = estimators.ElasticNetGLM(0.1, l1_ratio=0).fit(X, COUNTS, WEIGHTS)
    theirs = linear_model.PoissonRegressor(alpha=0.1, solver="newton-cholesky", tol=1e-12)
    assert_same_attributes(ours, theirs.fit(X, COUNTS, WEIGHTS))
    assert ours.score(X, COUNTS) == pytest.approx(theirs.score(X, COUNTS))


def test_logistic_elastic_net():
    shared = {"l1_ratio": 0.5, "class_weight": "balanced"}
    ours = estimators.ElasticNetClassifier(0.05, **shared).fit(X, LABELS)
    theirs = logistic_regression(
        0.05 * len(X), solver="saga", random_state=0, **shared, **TIGHT
    ).fit(X, LABELS)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-7, strict=True)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
