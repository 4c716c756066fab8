"""What each family accepts as y, and the offset or exposure beside it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import jaxpen as jp
from tests import calls
from tests.families.oracles import assert_exact
from tests.families.problems import TWEEDIE, full

CLASSES = full("binomial")
COUNTS = full("poisson")


def labelled(*labels):
    return np.array(labels)[CLASSES.y.astype(int)]


@pytest.mark.parametrize(
    "labels",
    [(False, True), (0, 1), (-1, 1), (1, 2), (3.5, 7.0), ("no", "yes"), ("0", "1")],
    ids=str,
)
@pytest.mark.parametrize("container", [np.asarray, list, pd.Series, pl.Series, pd.Categorical])
def test_any_two_labels(labels, container):
    y = labelled(*labels)
    problem = CLASSES.replace(y=container(y.tolist()))
    fit = calls.fit(problem)
    assert_exact(fit, CLASSES)
    is_second = fit.intercept + CLASSES.X @ fit.coef + CLASSES.offset > 0
    predicted = fit.predict(CLASSES.X, offset=CLASSES.offset, scale="class")
    np.testing.assert_array_equal(predicted, np.where(is_second, labels[1], labels[0]))
    assert predicted.dtype.kind == y.dtype.kind


@pytest.mark.parametrize("dtype", ["boolean", "Int8", "Float64", "bool[pyarrow]", object])
def test_nullable_labels(dtype):
    if dtype == "bool[pyarrow]":
        pytest.importorskip("pyarrow")
    y = pd.Series(labelled(False, True)).astype(dtype)
    assert_exact(calls.fit(CLASSES.replace(y=y)), CLASSES)


def test_proportions_with_weights():
    rng = np.random.default_rng(0)
    trials = rng.integers(1, 9, 40)
    problem = CLASSES.replace(y=rng.binomial(trials, 0.4) / trials, weights=trials)
    assert_exact(calls.fit(problem), problem)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_missing_label_names_its_row(dtype):
    y = pd.Series(labelled("no", "yes"), dtype=dtype).mask(np.arange(40) == 17)
    with pytest.raises(ValueError, match=r"\by\b.*17"):
        calls.fit(CLASSES.replace(y=y))


def test_a_third_label_is_shown():
    y = labelled("no", "yes")
    y[17] = "Yes"
    with pytest.raises(ValueError, match="Yes"):
        calls.fit(CLASSES.replace(y=y))


@pytest.mark.parametrize(
    ("family", "value"),
    [
        ("binomial", 2),
        ("binomial", -0.1),
        ("binomial", np.nan),
        ("poisson", -1),
        ("poisson", np.inf),
        ("gamma", 0),
        (TWEEDIE, -1e-9),
    ],
)
def test_a_response_out_of_range_names_its_row(family, value):
    with pytest.raises(ValueError, match=r"\by\b.*17"):
        calls.fit(full(family).with_entry("y", 17, value))


def test_an_unknown_family_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"binomial.*logistic"):
        calls.fit(CLASSES.replace(family="logistic"))


@pytest.mark.parametrize("power", [0.5, 2.5, np.nan])
def test_a_tweedie_power_out_of_range(power):
    with pytest.raises(ValueError, match="power"):
        jp.tweedie(power)


def test_exposure_is_a_log_offset():
    assert_exact(calls.fit(COUNTS.replace(offset=None), exposure=np.exp(COUNTS.offset)), COUNTS)


def test_exposure_adds_to_an_offset():
    half = COUNTS.offset / 2
    assert_exact(calls.fit(COUNTS.replace(offset=half), exposure=np.exp(half)), COUNTS)


@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf])
def test_a_bad_exposure_names_its_row(value):
    with pytest.raises(ValueError, match=r"exposure.*17"):
        calls.fit(COUNTS, exposure=np.where(np.arange(40) == 17, value, 1.0))


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_exposure_needs_a_log_link(family):
    with pytest.raises(ValueError, match="log link"):
        calls.fit(CLASSES.replace(family=family), exposure=np.ones(40))
