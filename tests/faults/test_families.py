"""Exposure, class order, the levels of a factor, and derivatives without a penalty."""

import datetime
import json

import jax
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import jaxpen as jp
from jaxpen.solvers import affordable
from tests.assertions import assert_close
from tests.faults.data import make_classification, make_regression


@pytest.fixture(scope="module")
def claims():
    X, signal = make_regression((200, 4))
    rng = np.random.default_rng(1)
    exposure = rng.uniform(0.05, 1, 200)
    return X, rng.gamma(2, np.exp(0.2 * signal)), exposure


@pytest.mark.parametrize("family", ["gamma", "tweedie"])
def test_exposure_is_a_weighted_rate(claims, family):
    X, y, exposure = claims
    weights = np.linspace(1, 2, 200)
    result = jp.cv(X, y, [0.1, 0.01], family=family, exposure=exposure, weights=weights)
    rates = jp.cv(X, y / exposure, [0.1, 0.01], family=family, weights=weights * exposure)
    assert_close(result.mean, rates.mean, 1e-12)
    assert_close(result.predictions, rates.predictions * exposure, 1e-12)
    assert_close(result.fit.predict(X, exposure=exposure), rates.fit.predict(X) * exposure, 1e-12)
    assert jp.check(result.fit, X, y, exposure=exposure, weights=weights).ok


def test_a_file_without_the_exposure_key_keeps_the_offset_model(claims, tmp_path):
    X, y, exposure = claims
    fit = jp.fit(X, y, 0.01, family="gamma", offset=np.log(exposure))
    jp.save(fit, file := tmp_path / "fit.npz")
    entries = dict(np.load(file))
    header = json.loads(str(entries["header"]))
    del header["result"]["problem"]["exposure_is_weight"]
    header["result"]["problem"]["predict_needs"] = ["exposure"]
    np.savez(file, **entries | {"header": json.dumps(header)})
    loaded = jp.load(file)
    assert_close(loaded.predict(X, exposure=exposure), fit.predict(X, offset=np.log(exposure)), 0)
    assert jp.check(loaded, X, y, exposure=exposure).ok


@pytest.mark.parametrize("family", ["poisson", "gamma"])
def test_a_scalar_exposure_applies_to_every_row(claims, family):
    X, y, _ = claims
    fit = jp.fit(X, y, 0.01, family=family, exposure=0.5)
    expected = jp.fit(X, y, 0.01, family=family, exposure=np.full(200, 0.5))
    assert_close(fit.predict(X, exposure=2), expected.predict(X, exposure=np.full(200, 2)), 1e-14)


def test_tweedie_predicts_the_total_claim_cost_of_datacar(data_folder):
    frame = pd.read_csv(data_folder / "datacar.csv")
    X, cost, exposure = (
        frame[["veh_value", "area", "agecat"]],
        frame["claimcst0"],
        frame["exposure"],
    )
    fit = jp.fit(X, cost, 0, family="tweedie", exposure=exposure, categorical=["agecat"])
    assert fit.predict(X, exposure=exposure).sum() / cost.sum() == pytest.approx(1, abs=0.005)


LEVELS = ["control", "case"]
ORDERED = {
    "pandas": lambda labels: pd.Series(pd.Categorical(labels, LEVELS, ordered=True)),
    "categorical": lambda labels: pd.Categorical(labels, LEVELS, ordered=True),
    "polars": lambda labels: pl.Series(labels, dtype=pl.Enum(LEVELS)),
    "arrow": lambda labels: pa.array(pd.Categorical(labels, LEVELS, ordered=True)),
}


@pytest.mark.parametrize("kind", ORDERED)
def test_an_ordered_response_keeps_its_declared_order(kind):
    X, y = make_classification()
    fit = jp.fit(X, ORDERED[kind](np.where(y, "case", "control")), 0.01, family="binomial")
    assert fit.model.classes == ("control", "case")
    assert_close(fit.coef, jp.fit(X, y, 0.01, family="binomial").coef, 0)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([b"no", b"yes"]),
        np.array([b"no", b"yes"], object),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[ns]"),
        np.array([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)]),
    ],
    ids=["bytes", "bytes_objects", "datetime64", "dates"],
)
def test_bytes_and_dates_are_labels(labels, tmp_path):
    X, y = make_classification()
    fit = jp.fit(X, labels[y.astype(int)], 0.01, family="binomial")
    jp.save(fit, tmp_path / "fit.npz")
    loaded = jp.load(tmp_path / "fit.npz")
    expected = jp.fit(X, y, 0.01, family="binomial").predict(X, scale="class")
    np.testing.assert_array_equal(loaded.predict(X, scale="class"), labels[expected.astype(int)])
    assert jp.check(loaded, X, labels[y.astype(int)]).ok


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("as_array", [False, True], ids=["frame", "array"])
def test_fit_path_and_cv_give_the_same_levels_with_exact_zeros(family, as_array):
    rng = np.random.default_rng(0)
    codes = {
        "a": rng.integers(4, size=600),
        "b": rng.integers(2, size=600),
        "c": rng.integers(6, size=600),
    }
    y = rng.poisson(np.exp(0.3 * codes["a"] - 0.4 * codes["b"] + 0.2 * codes["c"] ** 0.5))
    X = pd.DataFrame(codes).astype("category")
    X = pd.get_dummies(X).to_numpy() if as_array else X
    result = jp.cv(X, y, family=family, n_lams=30, folds=3)
    path = jp.path(X, y, result.lams[::-3], family=family)
    assert_close(path.coef, result.path.coef[::-3], 1e-9)
    assert np.abs(result.path.coef[result.path.coef != 0]).min() > 1e-9
    for expected in path[:-1]:
        fit = jp.fit(X, y, expected.lam, family=family, init=rng.normal(size=12))
        assert_close(fit.coef, expected.coef, 1e-9)
        np.testing.assert_array_equal(fit.coef == 0, expected.coef == 0)
        assert jp.check(fit, X, y).ok


@pytest.mark.parametrize(
    "options",
    [
        {"lower": -0.1},
        {"penalty_factor": [1, 1, 1, np.inf]},
        {"penalty_factor": [0, 0, 0, 0]},
        {"fit_intercept": False},
        {"weights": np.arange(64) % 4 > 0},
    ],
    ids=["bounded", "excluded", "unpenalized", "no_intercept", "absent_level"],
)
def test_a_shifted_factor_is_still_a_minimizer(options):
    X = np.eye(4)[np.arange(64) % 4]
    y = X @ [3.0, -1.0, 2.0, 0.5] + make_regression()[1] / 10
    fit = jp.fit(X, y, 0.01, **options)
    assert jp.check(fit, X, y, weights=options.get("weights")).ok


@pytest.mark.parametrize("shape", [(60, 20), (20, 60)], ids=["tall", "wide"])
def test_the_matrix_free_derivative_at_lam_zero_is_that_of_the_minimum_norm(
    shape, x64, monkeypatch
):
    monkeypatch.setattr(affordable, "SMALL_WORK", 0)
    monkeypatch.setattr(affordable, "PRODUCTS_WORTH", 0)
    X, y = make_regression(shape)
    X = X * (np.abs(X) > 0.5) * np.linspace(0.5, 2, shape[1])
    direction, weights = np.cos(np.arange(shape[1])), np.linspace(1, 2, len(y))

    def compute_expected(y, weights):
        root, mean = jax.numpy.sqrt(weights), weights @ X / weights.sum()
        return direction @ jax.numpy.linalg.pinv(root[:, None] * (X - mean), 1e-10) @ (root * y)

    def compute_actual(y, weights):
        return direction @ jp.fit(scipy.sparse.csc_array(X), y, 0, weights=weights).coef

    actual, expected = (jax.grad(f, (0, 1))(y, weights) for f in (compute_actual, compute_expected))
    assert_close(np.concatenate(actual), np.concatenate(expected))
