"""A frame gives the fit of its encoded matrix, under the names of its columns."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import jaxpen as jp
from jaxpen.inputs.columns import Columns
from jaxpen.inputs.frames import encode, learn_encoding
from tests.assertions import assert_close, assert_exact
from tests.frames.patients import COLUMNS, NAMES, PROBLEM, Y, each_library, fit, frame, matrix

DECIMAL_AGES = [Decimal(str(age)) for age in COLUMNS["age"]]


def assert_fits_terms(result, names=NAMES):
    assert result.names == names
    assert_exact(result, PROBLEM.replace(X=matrix(names)))


@each_library
def test_text_columns_get_an_indicator_for_every_level(library):
    result = fit(frame(library), library.Series(Y))
    assert isinstance(result.coef, np.ndarray)
    assert_fits_terms(result)


@each_library
@pytest.mark.parametrize("categorical", ["band", ["band"], ("band", "sex"), pd.Index(["band"])])
def test_marked_integers_become_levels_in_numeric_order(library, categorical):
    names = [*NAMES[:5], "band=2", "band=10", "band=30", *NAMES[6:]]
    assert_fits_terms(fit(frame(library), categorical=categorical), names)


@pytest.mark.parametrize(
    "retype",
    [
        pytest.param(lambda X: X.convert_dtypes(), id="nullable"),
        pytest.param(lambda X: X.astype(object), id="object"),
        pytest.param(lambda X: X.astype({"area": "category", "band": "uint8"}), id="compact"),
        pytest.param(lambda X: X.assign(age=DECIMAL_AGES), id="decimal"),
        pytest.param(lambda X: X.astype({"band": pd.SparseDtype(int, 2)}), id="sparse"),
        pytest.param(lambda X: X.set_axis(np.arange(40) // 2), id="repeated_index"),
        pytest.param(lambda X: X.set_index(["area", "sex"], drop=False), id="multi_index"),
    ],
)
def test_how_pandas_stores_a_column_does_not_matter(retype):
    X = retype(frame())
    before = X.copy()
    assert_fits_terms(fit(X))
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize(
    "types",
    [{"area": pl.Categorical}, {"band": pl.UInt8}, {"age": pl.Decimal(9, 2)}, {"band": pl.Float32}],
    ids=str,
)
def test_how_polars_stores_a_column_does_not_matter(types):
    assert_fits_terms(fit(frame(pl).cast(types)))


def test_declared_levels_keep_their_order():
    order = ["west", "east", "north"]
    names = ["age", *(f"area={level}" for level in order), *NAMES[4:]]
    assert_fits_terms(fit(frame(area=pd.Categorical(COLUMNS["area"], order, ordered=True))), names)
    assert_fits_terms(fit(frame(pl).cast({"area": pl.Enum(order)})), names)


def test_bins_from_cut_keep_their_order_and_predict():
    codes = np.unique(COLUMNS["area"], return_inverse=True)[1]
    X = frame(area=pd.cut(np.array([1, 7, 50])[codes], [0, 5, 10, 100]))
    result = fit(X)
    assert result.names[1:4] == ["area=(0, 5]", "area=(5, 10]", "area=(10, 100]"]
    assert_close(result.predict(X), result.intercept + matrix() @ result.coef)


@each_library
def test_odd_levels_and_names(library):
    odd = {"east": "", "north": "a=b", "west": "Zürich <1>"}
    X = frame(library, area=[odd[level] for level in COLUMNS["area"]])
    result, plain = fit(X), fit(frame(library))
    assert set(result.names[1:4]) == {f"area={level}" for level in odd.values()}
    assert_close(result.predict(X), plain.predict(frame(library)))


def test_numbered_columns_are_matched_by_label():
    X = pd.DataFrame(matrix())
    result = fit(X)
    assert_exact(result, PROBLEM)
    assert_close(result.predict(X.iloc[:, ::-1]), result.predict(X))


@each_library
def test_names_reach_the_results_of_cross_validation(library):
    X = frame(library)
    result = jp.cv(X, Y, [0.1, 0.05], PROBLEM.rho, folds=X["sex"])
    assert result.fit.names == result.fit_1se.names == result.path.names == NAMES
    assert_fits_terms(result.path[1])
    assert_close(
        result.path.predict(X[["sex", "band", "smoker", "area", "age"]]),
        result.path.intercept[:, None] + result.path.coef @ matrix().T,
    )


@each_library
def test_columns_of_numbers_are_not_taken_out_one_by_one(library, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(9, 12))
    types = [np.float64, np.int8, bool, np.float32] * 3
    data = library.DataFrame({f"x{j}": X[:, j].astype(kind) for j, kind in enumerate(types)})
    monkeypatch.delattr(Columns, "column")
    encoding = learn_encoding(Columns(data), None)
    np.testing.assert_array_equal(encode(Columns(data[list(data.columns)[::-1]]), encoding), X)
