"""Data as users have it: text, masks, sentinels, labeled tables, and other libraries' dtypes."""

import os
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import zarr
from sklearn.model_selection import GroupKFold

import jaxpen as jp
from jaxpen.inputs.forms import reading
from jaxpen.sklearn import Lasso
from tests.assertions import assert_close
from tests.faults.data import make_classification, make_regression

X, Y = make_regression()


@pytest.fixture(scope="module")
def expected():
    return jp.fit(X, Y, 0.1)


def fit_text(values, **options):
    return jp.fit(pd.DataFrame({"x": X[:, 0], "text": np.resize(values, 64)}), Y, 0.1, **options)


@pytest.mark.parametrize(
    "values",
    [
        ["3 449", "12 001"],
        ["3\N{NARROW NO-BREAK SPACE}449,5", "\N{MINUS SIGN}12,25"],
        ["1,50 €", "2,00\N{NO-BREAK SPACE}€"],
        ["CHF 1'234.50", "CHF 20.-"],
        ["R$ 3,10", "($1,200)"],
        ["12 kr", "15 zł"],
        ["1,23,456", "45 %"],
        ["\N{ARABIC-INDIC DIGIT THREE}", "\N{FULLWIDTH DIGIT FOUR}"],
        ["-", "\N{EM DASH}", "-", "7", "n/a", "1.5"],
        [f"{number}.5 kg" for number in range(32)],
        ["2020-01-01", "2020-02-01"],
        ["2020-01-01T10:00:00Z", "2020-01-01 11:30"],
        ["01/02/2020", "31.12.2020"],
        ["2020-01", "2020-12"],
        ["Rs. 5,200", "%50"],
        [f"${number}.2M" for number in range(32)],
        ["Jan 2020", "Feb-20"],
        ["5 Jan 20", "Wed Jan  5 10:00:00 2020"],
        ["5. März 2021", "1er janv. 2020"],
        ["3 de marzo de 2021", "01-Jan-20"],
        ["Jan 5, 2020", "Monday, March 2nd 2020"],
        ["2020年1月1日", "2020. 3. 4."],
    ],
    ids=lambda values: ascii(values[0]),
)
def test_numbers_and_dates_as_text_are_refused(values):
    for each in [[value] for value in values] if len(values) == 2 else [values]:
        with pytest.raises(ValueError, match=r"'text' holds .* categorical=\['text'\]"):
            fit_text(each)


@pytest.mark.parametrize(
    "values",
    [
        ["<25", "25-29", "30-34", "35+"],
        ["18\N{EN DASH}24", "25\N{EN DASH}34"],
        ["1990-1999", "2000-2009"],
        ["0 to 9", "10 to 19"],
        ["$0-$999", "$1,000-$4,999"],
        ["1.5-2.5", "2.5-3.5"],
        ["0", "1", "2", "3-5", "6+"],
        ["Model 2019", "Mark 2020"],
        ["A1", "B12"],
        ["36 months", "60 months"],
        ["Q1 2020", "Q2 2020"],
        ["-", "+"],
    ],
    ids=lambda values: ascii(values[0]),
)
def test_bands_and_codes_are_categories(values):
    assert fit_text(values).names == ["x", *(f"text={value}" for value in sorted(values))]


def test_an_identifier_column_is_refused_before_compiling(compilations):
    frame = pd.DataFrame({"id": [f"customer {row}" for row in range(30_000)]})
    with pytest.raises(ValueError, match="'id' has 30,000 distinct values"):
        jp.fit(frame, np.arange(30_000), 0.1)
    assert compilations == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jp.path(X, Y, n_lams=10**8), "at most 10,000,"),
        (lambda: jp.cv(X, Y, np.ones(10**6)), "at most 10,000,"),
        (lambda: jp.fit(X, Y, 1, solver="proximal", trace=True, max_iter=10**10), "10,000,000"),
        (lambda: jp.cv(np.ones((100, 1000)), np.full(100, np.nan)), "y must be finite"),
        (lambda: jp.fit(np.ones((99, 9000)), np.full(99, np.inf), 1), "y must be finite"),
        (lambda: jp.path(np.full((100, 1000), np.nan), np.arange(100)), "X must be finite"),
    ],
)
def test_invalid_input_is_refused_before_compiling(call, message, compilations):
    with pytest.raises(ValueError, match=message):
        call()
    assert compilations == []


class Sliceable:
    """A source that declares int16, as a packed netCDF variable does, whatever it returns."""

    dtype = np.dtype(np.int16)

    def __init__(self, values):
        self.values, self.shape = values, values.shape

    def __getitem__(self, index):
        return self.values[index]


@pytest.fixture(params=["small", "large"])
def size_class(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(reading, "SMALL_BYTES", 0)


@pytest.mark.usefixtures("size_class")
@pytest.mark.parametrize("convert", [np.asarray, Sliceable, scipy.sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize(("dtype", "code"), [(np.int8, -127), (np.int16, -9)])
def test_a_missing_genotype_code_names_its_cell(convert, dtype, code, expected):
    genotypes = np.digitize(X, [-0.5, 0.5]).astype(dtype)
    genotypes[5, 2] = code
    message = f"code {code} at row 5, column '?2"
    with pytest.raises(ValueError, match=message):
        jp.fit(convert(genotypes), Y, 0.1)
    with pytest.raises(ValueError, match=message):
        expected.predict(convert(genotypes))


def test_a_missing_code_is_found_beside_other_columns_of_a_frame():
    frame = pd.DataFrame({"age": np.arange(20, 84), "marker": np.resize([0, 1, 2, -9, -127], 64)})
    with pytest.raises(ValueError, match="code -127 at row 4, column 'marker'"):
        jp.fit(frame, Y, 0.1)


def test_a_small_integer_in_a_few_rows_is_data(expected):
    row = np.array([[-9, 1, 0, 0]])
    assert_close(expected.predict(row), expected.predict(row.astype(float)), 0)


def test_offsets_are_matched_to_the_responses_by_name_at_prediction():
    offsets = pd.DataFrame({"b": np.ones(64), "a": np.zeros(64)})
    fit = jp.fit(X, pd.DataFrame({"a": Y, "b": -Y}), 0.1, offset=offsets)
    assert_close(fit.predict(X, offset=offsets), fit.predict(X, offset=np.tile([0, 1], (64, 1))), 0)


def test_the_same_integer_is_data_among_other_values():
    values = np.round(20 * X).astype(np.int8)
    values[5, 2] = -127
    assert_close(jp.fit(values, Y, 0.1).coef, jp.fit(values.astype(float), Y, 0.1).coef, 0)


@pytest.mark.usefixtures("size_class")
def test_a_source_gives_the_values_that_slicing_returns(expected):
    fit = jp.fit(Sliceable(X), Y, 0.1)
    assert_close(fit.predict(Sliceable(X)), expected.predict(X), 1e-12)


def mask_row(values, row=3):
    return np.ma.array(values, mask=np.indices(np.shape(values))[0] == row)


@pytest.mark.parametrize("labels", [[False, True], ["no", "yes"], [0, 1], [1, 2]], ids=str)
def test_a_masked_binomial_response_is_missing(labels):
    X, y = make_classification()
    masked = mask_row(np.array(labels)[y.astype(int)])
    with pytest.raises(ValueError, match="row 3"):
        jp.fit(X, masked, 0.01, family="binomial")
    fit = jp.fit(X, masked, 0.01, family="binomial", missing="drop")
    assert_close(
        fit.coef, jp.fit(np.delete(X, 3, 0), np.delete(y, 3), 0.01, family="binomial").coef
    )


@pytest.mark.parametrize("name", ["X", "y", "weights", "offset", "groups", "folds"])
def test_a_mask_is_honored_in_every_argument(name):
    value = np.ones((64, 4), np.int8) if name == "X" else np.arange(64, dtype=np.int8) % 16
    with pytest.raises(ValueError, match=r"(row|position) 3"):
        jp.cv(**{"X": X, "y": Y, name: mask_row(value)})


def test_an_estimator_honors_a_mask():
    with pytest.raises(ValueError, match="masked at row 3"):
        Lasso().fit(X, mask_row(Y))


def test_an_empty_mask_changes_no_dtype():
    values = np.round(20 * X).astype(np.int8)
    assert_close(jp.fit(np.ma.array(values), Y, 0.1).coef, jp.fit(values, Y, 0.1).coef, 0)


@pytest.mark.parametrize(
    "factors", [pd.Series([np.inf, 1, 1, 1]), pl.DataFrame({"0": [np.inf]})], ids=["series", "row"]
)
def test_labeled_penalty_factors_are_matched_by_name(factors):
    frame = pd.DataFrame(X)[[3, 1, 0, 2]]
    fit = jp.fit(frame, Y, 0.001, penalty_factor=factors)
    np.testing.assert_array_equal(fit.coef == 0, [False, False, True, False])


def test_labeled_coefficients_and_weights_are_matched_by_name():
    frame, coef = pd.DataFrame(X)[[3, 1, 0, 2]], np.array([2.0, -1, 0, 0])
    expected = jp.objective(X, Y, 0, coef, 0.1).total
    assert_close(jp.objective(frame, Y, 0, pd.Series(coef), 0.1).total, expected, 1e-14)
    responses = pd.DataFrame({"a": Y, "b": -Y})
    weights = pd.DataFrame({"a": np.ones(64), "b": np.arange(64.0)})
    fits = [jp.fit(X, responses, 0.1, weights=each) for each in (weights, weights[["b", "a"]])]
    assert_close(fits[0].coef, fits[1].coef, 0)


class ArrowStream:
    def __init__(self, table):
        self.table = table

    def __arrow_c_stream__(self, requested_schema=None):
        return self.table.__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize(
    "convert",
    [
        pa.table,
        pa.record_batch,
        lambda x: pa.table(x).to_reader(),
        lambda x: ArrowStream(pa.table(x)),
    ],
    ids=["table", "record_batch", "reader", "stream"],
)
def test_arrow_tables_are_matched_by_name(convert, expected):
    columns = dict(zip("abcd", X.T, strict=True))
    fit = jp.fit(convert(columns), Y, 0.1)
    assert fit.names == list("abcd")
    assert_close(fit.predict(convert(dict(reversed(columns.items())))), expected.predict(X), 1e-12)


@pytest.mark.parametrize(
    "dtype", [pl.Int128, pl.UInt128, pl.Float16, pl.Decimal(10, 2), pl.UInt8], ids=str
)
def test_polars_number_types_are_accepted(dtype):
    values, y = np.round(8 * np.abs(X)), np.round(8 * np.abs(Y))
    frame = pl.DataFrame(values, orient="row").cast(dtype)
    frame = pl.concat([frame[:20], frame[20:]], rechunk=False)
    fit = jp.fit(frame, pl.Series(y).cast(dtype), 0.1, weights=pl.Series(y + 1).cast(dtype))
    assert_close(fit.coef, jp.fit(values, y, 0.1, weights=y + 1).coef, 1e-12)


@pytest.mark.usefixtures("size_class")
@pytest.mark.parametrize(
    "layout",
    [{"chunks": (7, 3)}, {"chunks": (8, 2), "shards": (32, 4)}, {"chunks": [[10, 54], [1, 3]]}],
    ids=["regular", "sharded", "rectilinear"],
)
def test_zarr_chunk_layouts_are_accepted(layout, expected):
    with zarr.config.set({"array.rectilinear_chunks": True}), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Rectilinear grids are experimental.
        stored = zarr.create_array({}, shape=X.shape, dtype=X.dtype, **layout)
        stored[:] = X
    assert_close(jp.fit(stored, Y, 0.1).coef, expected.coef, 1e-12)


@pytest.mark.parametrize("folds", [4, GroupKFold(4)], ids=["count", "splitter"])
@pytest.mark.parametrize("convert", [list, pd.Series, pd.MultiIndex.from_tuples])
def test_tuples_are_group_labels(folds, convert):
    codes = np.arange(64) // 8
    groups = convert([("site", code) for code in codes.tolist()])
    result = jp.cv(X, Y, [0.1], folds=folds, groups=groups)
    assert_close(result.mean, jp.cv(X, Y, [0.1], folds=folds, groups=codes).mean, 0)


def test_save_does_not_replace_a_fifo(expected, tmp_path):
    os.mkfifo(file := tmp_path / "pipe")
    with pytest.raises(ValueError, match="not a regular file"):
        jp.save(expected, file)
    assert file.is_fifo()
