"""New rows are encoded as the training rows were, with columns matched by name."""

import pickle

import pandas as pd
import polars as pl
import pytest

import jaxpen as jp
from tests.assertions import assert_close
from tests.frames.patients import COLUMNS, Y, each_library, fit, frame, matrix, with_cell


@pytest.fixture(scope="module")
def model():
    return fit(frame())


@pytest.fixture(scope="module")
def expected(model):
    return model.intercept + matrix() @ model.coef


@each_library
def test_reordered_and_extra_columns(library, model, expected):
    X = frame(library, note=[None] * 40)[["note", *reversed(COLUMNS)]]
    assert_close(model.predict(X), expected)


@each_library
def test_one_row_shows_only_one_level(library, model, expected):
    assert_close(model.predict(frame(library)[2:3]), expected[2:3])


@each_library
def test_no_rows(library, model):
    assert model.predict(frame(library)[:0]).shape == (0,)


def test_categories_are_matched_by_label_and_not_by_code(model, expected):
    levels = ["south", "west", "north", "east"]
    assert_close(model.predict(frame(area=pd.Categorical(COLUMNS["area"], levels))), expected)
    assert_close(model.predict(frame(pl).cast({"area": pl.Enum(levels)})), expected)


@each_library
def test_integer_levels_may_come_back_as_floats(library):
    model = fit(frame(), categorical="band")
    X = frame(library, band=COLUMNS["band"].astype(float))
    assert_close(model.predict(X), model.predict(frame()))


def test_the_encoding_survives_pickling(model, expected):
    assert_close(pickle.loads(pickle.dumps(model)).predict(frame(pl)), expected)


def test_check_matches_columns_by_name(model):
    assert jp.check(model, frame()[list(reversed(COLUMNS))], Y).ok


@each_library
def test_a_missing_column_is_named(library, model):
    with pytest.raises(ValueError, match="smoker"):
        model.predict(frame(library)[["age", "area", "band", "sex"]])


@each_library
@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("area", "West", "area.*West"), ("area", None, "area.*17"), ("age", None, "age.*17")],
)
def test_an_unseen_level_or_missing_value_is_named(library, model, name, value, message):
    with pytest.raises(ValueError, match=message):
        model.predict(with_cell(library, name, 17, value))


@each_library
def test_numbers_that_have_become_text_are_named(library, model):
    with pytest.raises(ValueError, match="band"):
        model.predict(frame(library, band=COLUMNS["band"].astype(str).tolist()))


@each_library
def test_text_that_has_become_codes_is_named(library, model):
    with pytest.raises(ValueError, match="sex"):
        model.predict(frame(library, sex=[0, 1] * 20))
