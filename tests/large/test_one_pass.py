"""Tall least squares reads X once."""

import pickle

import jax
import numpy as np
import pytest

import jaxpen as jp
from jaxpen import responses
from tests.assertions import FLOAT32_ACCURACY, assert_close
from tests.large.sources import (
    LAMS,
    SAME,
    TALL,
    Counting,
    assert_same_cv,
    assert_same_fits,
    genotypes,
    measurements,
)

X, y, weights = measurements(TALL)
OPTIONS = {"weights": weights, "standardize": True}
# Rows that are trained on twice, tested by two folds, and tested by none.
UNEVEN_FOLDS = [(np.r_[:500, :100], np.r_[500:900]), (np.r_[:700], np.r_[700:1100])]


def both(call, X, *arguments, **options):
    counting = Counting(X)
    found = call(counting, *arguments, **options)
    return found, call(np.array(X, float), *arguments, **options), counting


@pytest.mark.parametrize(
    "options",
    [{}, {"rho": 0, "convention": "sum", "standardize": False}, {"offset": np.cos(y) + 1e9}],
    ids=["lasso", "ridge", "offset"],
)
def test_a_default_path(options):
    found, expected, counting = both(jp.path, X, y, n_lams=3, **OPTIONS | options)
    assert counting.passes == 1
    assert_close(found.lams, expected.lams, 100 * SAME)
    assert_same_fits(found, expected, 100 * SAME if "offset" in options else SAME)


def test_no_intercept_and_float32():
    values = genotypes(TALL)[0].astype(np.float32)
    found, expected, counting = both(jp.fit, values, y, 0.05, fit_intercept=False)
    assert counting.passes == 1 and found.coef.dtype == np.float32 and found.intercept == 0
    assert_close(found.coef, expected.coef, FLOAT32_ACCURACY)


def test_nearly_and_exactly_dependent_columns_keep_their_digits():
    noise = np.random.default_rng(2).normal(size=TALL)
    values = noise.copy()
    values[:, 1], values[:, 5] = noise[:, 0] + 1e-7 * noise[:, 1], noise[:, 2] + noise[:, 3]
    found, expected, _ = both(jp.fit, values, values @ [1, 2, 3, 4, 5, 7], 0.0)
    assert_close(found.coef, expected.coef)
    assert_close(found.coef, [1, 2, 3, 4, 5, 7])  # The last is the sum of two, as is its coef.


def test_check_objective_and_lam_max():
    fit = jp.path(X, y, LAMS, **OPTIONS)[1]
    counting = Counting(X)
    assert jp.check(fit, counting, y, weights=weights).ok and counting.passes == 1
    wrong, expected = (jp.check(fit, each, y + 1, weights=weights) for each in (counting, X))
    assert not wrong.ok
    assert_close(wrong.residual_sum, expected.residual_sum)
    found, expected, counting = both(jp.objective, X, y, fit.intercept, fit.coef, 0.1, **OPTIONS)
    assert_close(found.total, expected.total, SAME)
    assert_close(jp.lam_max(counting, y, **OPTIONS), jp.lam_max(X, y, **OPTIONS), SAME)
    assert counting.passes == 2


@pytest.mark.parametrize("folds", [3, UNEVEN_FOLDS], ids=["count", "pairs"])
def test_cross_validation_reads_again_only_for_predictions(folds):
    found, expected, counting = both(jp.cv, X, y, LAMS, folds=folds, **OPTIONS)
    assert found.path.converged.all() and counting.passes == 1
    assert_same_cv(found, expected)
    assert found.predictions is found.predictions and counting.passes == 2


@pytest.mark.parametrize("metric", ["mae", lambda y, fitted: np.abs(y - fitted) / (1 + y**2)])
def test_another_metric_takes_a_second_pass(metric):
    found, expected, counting = both(jp.cv, X, y, LAMS, folds=3, metric=metric, **OPTIONS)
    assert counting.passes == 2
    assert_same_cv(found, expected)


def test_blocks_of_responses_with_offsets(monkeypatch):
    monkeypatch.setattr(responses, "_BLOCK_BYTES", 1)
    Y = np.stack([y, 100 - y**2], axis=1)
    options = {"folds": 3, "offset": np.sin(Y), "metric": "mae"}
    found, expected, _ = both(jp.cv, X, Y, LAMS, **options, **OPTIONS)
    assert_same_cv(found, expected)


def test_saving_and_pickling_fetch_the_predictions(tmp_path):
    found, expected, _ = both(jp.cv, X, y, LAMS, folds=3, **OPTIONS)
    assert_same_cv(pickle.loads(pickle.dumps(found)), expected)
    jp.save(jp.cv(Counting(X), y, LAMS, folds=3, **OPTIONS), tmp_path / "cv.npz")
    assert_same_cv(jp.load(tmp_path / "cv.npz"), expected)


def test_an_array_in_memory_may_change_afterwards():
    values = genotypes(TALL)[0].copy()
    found, expected = (jp.cv(each, y, LAMS, folds=3, **OPTIONS) for each in (values, 1.0 * values))
    values[:] = 0
    assert_same_cv(found, expected)


def test_a_traced_rho_still_takes_one_pass(x64):
    def slope(X):
        return jax.grad(lambda rho: jp.lam_max(X, y, rho, **OPTIONS))(0.5)

    found, expected, counting = both(slope, X)
    assert_close(found, expected, SAME)
    assert counting.passes == 1


def test_bad_values_are_named():
    spoilt = X.copy()
    spoilt[1197, 5] = np.nan
    with pytest.raises(ValueError, match="X must be finite, but it is NaN at row 1197, column 5"):
        jp.fit(Counting(spoilt), y, 0.1, **OPTIONS)
    counting = Counting(X)
    with pytest.raises(ValueError, match="y must be finite, but it is NaN at row 1197"):
        jp.cv(counting, spoilt[:, 5])
    assert counting.passes == 0
