"""A messy frame gives an error that names the column, and never a quietly different model."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import jaxpen as jp
from tests.assertions import assert_exact
from tests.frames.patients import COLUMNS, PROBLEM, Y, each_library, fit, frame, with_cell

AGES = COLUMNS["age"]


@each_library
@pytest.mark.parametrize(
    ("name", "value"),
    [("age", None), ("age", np.nan), ("age", np.inf), ("area", None), ("smoker", None)],
)
def test_a_missing_value_names_its_column_and_row(library, name, value):
    with pytest.raises(ValueError, match=f"{name}.*17"):
        fit(with_cell(library, name, 17, value))


@pytest.mark.parametrize("name", ["age", "band", "smoker"])
@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_a_missing_value_of_a_nullable_type(name, backend):
    X = frame().convert_dtypes(dtype_backend=backend)
    X.loc[17, name] = pd.NA
    with pytest.raises(ValueError, match=f"{name}.*missing.*17"):
        fit(X)


@each_library
def test_nan_in_a_marked_column_is_missing_and_not_a_level(library):
    band = np.where(np.arange(40) == 17, np.nan, COLUMNS["band"])
    with pytest.raises(ValueError, match=r"band.*(missing|finite).*17"):
        fit(frame(library, band=band), categorical="band")


@each_library
def test_an_empty_column_is_named(library):
    with pytest.raises((ValueError, TypeError), match="notes"):
        fit(frame(library, notes=[None] * 40))


@each_library
@pytest.mark.parametrize(
    "texts",
    [
        pytest.param([str(age) for age in AGES], id="plain"),
        pytest.param([f" {age} " for age in AGES], id="padded"),
        pytest.param([f"${1000 * age:,.2f}" for age in AGES], id="money"),
        pytest.param([f"{age}%" for age in AGES], id="percent"),
        pytest.param([str(age).replace(".", ",") for age in AGES], id="decimal_comma"),
        pytest.param([f"{age:.0f}." for age in AGES], id="trailing_point"),
        pytest.param(["n/a", "?", *map(str, AGES[2:])], id="stray_words"),
        pytest.param(["?", *map(str, np.arange(39) % 3)], id="few_values_and_a_stray_word"),
    ],
)
def test_numbers_stored_as_text(library, texts):
    with pytest.raises(ValueError, match=r"age.*text"):
        fit(frame(library, age=texts))


def test_one_word_among_python_numbers():
    with pytest.raises(ValueError, match=r"age.*unknown"):
        fit(with_cell(pd, "age", 17, "unknown"))


@each_library
@pytest.mark.parametrize(
    "value",
    [datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 1), datetime.timedelta(1), [1, 2], 1j],
    ids=lambda value: type(value).__name__,
)
def test_a_column_of_another_type_is_named(library, value):
    with pytest.raises((TypeError, ValueError), match="visit"):
        fit(frame(library, visit=[value] * 40))


def test_two_columns_of_one_name():
    with pytest.raises(ValueError, match="age"):
        fit(pd.concat([frame(), frame()["age"]], axis=1))


def test_two_columns_whose_names_print_alike():
    X = frame().rename(columns={"age": 7, "band": "7"})
    with pytest.raises(ValueError, match="7"):
        fit(X)


def test_a_lazy_frame_says_what_to_do():
    with pytest.raises((TypeError, ValueError), match=r"collect|eager"):
        fit(frame(pl).lazy())


@each_library
def test_no_rows(library):
    with pytest.raises(ValueError, match="row"):
        fit(frame(library)[:0], Y[:0])


@pytest.mark.parametrize("name", ["y", "weights", "offset", "exposure", "groups", "folds"])
def test_an_index_that_disagrees_with_that_of_x(name):
    shuffled = pd.Series(1 + np.arange(40) % 4).sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match=f"index of {name}"):
        jp.cv(frame(), **{"y": abs(Y), name: shuffled}, family="poisson")


def test_an_index_that_disagrees_at_prediction():
    with pytest.raises(ValueError, match="index of offset"):
        fit(frame()).predict(frame(), offset=pd.Series(Y)[::-1])


def test_rows_shuffled_together_are_fine():
    table = frame(y=Y).sample(frac=1, random_state=0)
    assert_exact(fit(table.drop(columns="y"), table["y"]), PROBLEM)
