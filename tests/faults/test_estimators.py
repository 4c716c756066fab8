"""Details in which the estimators follow scikit-learn."""

import ast
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import linear_model

import jaxpen.sklearn as estimators
from jaxpen.inputs.forms import reading
from tests.assertions import assert_close
from tests.faults.data import make_regression

X, Y = make_regression()


def test_ridge_cv_gives_its_scorer_the_frame():
    def score(model, frame, y):
        return -np.average((model.predict(frame) - y) ** 2, weights=frame["a"].abs())

    frame, y = pd.DataFrame(X, columns=list("abcd")), pd.Series(Y)
    actual, expected = (
        module.RidgeCV([0.1, 10], cv=3, scoring=score).fit(frame, y)
        for module in (estimators, linear_model)
    )
    assert_close(actual.best_score_, expected.best_score_)


def test_lasso_does_not_convert_int8_data_to_floats(monkeypatch):
    monkeypatch.setattr(reading, "SMALL_BYTES", 2**20)
    genotypes = np.random.default_rng(0).integers(3, size=(400_000, 100), dtype=np.int8)
    y = genotypes[:, 0] - 0.5 * genotypes[:, 1]
    estimators.Lasso(0.1).fit(genotypes[:9000], y[:9000])
    tracemalloc.start()
    model = estimators.Lasso(0.1).fit(genotypes, y)
    predictions = model.predict(genotypes)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * genotypes.nbytes
    assert_close(predictions[:50], genotypes[:50] @ model.coef_ + model.intercept_, 1e-12)


def test_alpha_is_a_value_of_the_given_grid_for_float32_data():
    alphas = [0.3, 0.1, 0.01]
    model = estimators.LassoCV(alphas=alphas).fit(X.astype(np.float32), Y)
    assert float(model.alpha_) in alphas
    assert model.alphas_.tolist() == alphas


@pytest.mark.parametrize("interface", ["spmatrix", "sparray"])
def test_sparse_coef_follows_the_configured_interface(interface):
    actual, expected = (module.Lasso(0.1).fit(X, Y) for module in (estimators, linear_model))
    with sklearn.config_context(sparse_interface=interface):
        assert type(actual.sparse_coef_) is type(expected.sparse_coef_)


@pytest.mark.parametrize("name", estimators.__all__)
def test_every_parameter_is_validated(name):
    for parameter in getattr(estimators, name)().get_params():
        with pytest.raises(ValueError, match=f"The '{parameter}' parameter of {name} must be"):
            getattr(estimators, name)(**{parameter: object()}).fit(X, Y > 0)


def test_no_private_name_of_scikit_learn_or_jax_is_imported():
    imported = {
        f"{node.module}.{alias.name}"
        for file in Path(estimators.__file__).parents[1].rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] in ("jax", "sklearn")
        for alias in node.names
    }
    # This one is in scikit-learn's API reference.
    assert {name for name in imported if "._" in name} == {"sklearn.utils._safe_indexing"}


def test_a_response_with_a_large_mean_keeps_its_digits_beside_float32_data():
    actual, expected = (estimators.Lasso(0.1).fit(X.astype("f4"), Y + mean) for mean in (1.7e9, 0))
    assert_close(actual.predict(X) - 1.7e9, expected.predict(X), 1e-5)
