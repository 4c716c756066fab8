"""Every way to give a sparse X, at a size that the dense methods solve."""

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from jax.experimental.sparse import BCOO, BCSR
from scipy import sparse

import jaxpen as jp
from jaxpen.inputs.columns import Columns
from jaxpen.inputs.frames import encode, learn_encoding
from tests.assertions import FLOAT32_ACCURACY, assert_close, assert_exact
from tests.families import oracles as family_oracles
from tests.problems import ELASTIC_NET
from tests.sparse.problems import DIRECT, TIMESTAMP, fit, scrambled, thinned, with_family

PROBLEM = thinned(DIRECT, rho=ELASTIC_NET)


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("name", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
def test_scipy_formats(name, kind):
    convert = getattr(sparse, f"{name}_{kind}")
    found = fit(PROBLEM, convert)
    assert_exact(found, PROBLEM)
    predictions = found.predict(convert(PROBLEM.X), offset=PROBLEM.offset)
    assert type(predictions) is np.ndarray
    assert_close(predictions, found.intercept + PROBLEM.X @ found.coef + PROBLEM.offset, 1e-14)


def test_unsorted_duplicate_and_zero_entries_are_read_but_not_changed():
    rows, columns, values = scrambled(PROBLEM.X)
    order = np.argsort(columns, stable=True)
    bounds = np.searchsorted(columns[order], np.arange(DIRECT[1] + 1))
    X = sparse.csc_array((values[order], rows[order], bounds), DIRECT)
    assert_exact(fit(PROBLEM, lambda _: X), PROBLEM)
    np.testing.assert_array_equal(X.data, values[order])
    np.testing.assert_array_equal(X.indices, rows[order])


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64])
def test_whole_numbers_are_solved_in_float64(dtype):
    X = np.ceil(np.abs(PROBLEM.X)).astype(dtype)
    found = fit(PROBLEM.replace(X=X))
    assert found.coef.dtype == np.float64
    assert_exact(found, PROBLEM.replace(X=X.astype(float)))


@pytest.mark.usefixtures("x64")
def test_a_timestamp_costs_no_digits():
    stamped = PROBLEM.with_entry("X", np.s_[:, 0], PROBLEM.X[:, 0] + TIMESTAMP)
    expected = fit(stamped.with_entry("X", np.s_[:, 0], stamped.X[:, 0] - TIMESTAMP))
    for convert in (sparse.csr_array, BCOO.fromdense):
        assert_close(fit(stamped, convert).coef, expected.coef, 1e-12)


@pytest.mark.usefixtures("x64")
def test_jax_formats():
    rows, columns, values = scrambled(PROBLEM.X)
    indices = np.vstack([np.column_stack([rows, columns]), [DIRECT]])  # The last is padding.
    messy = BCOO((jnp.append(values, jnp.nan), jnp.asarray(indices)), shape=DIRECT)
    for X in (messy, BCSR.fromdense(PROBLEM.X), BCOO.fromdense(PROBLEM.X, n_batch=1)):
        found = fit(PROBLEM, lambda _, X=X: X)
        assert_exact(found, PROBLEM)
        expected = found.predict(PROBLEM.X, offset=PROBLEM.offset)
        assert_close(found.predict(X, offset=PROBLEM.offset), expected, 1e-14)


def test_float32():
    found = fit(PROBLEM.replace(X=PROBLEM.X.astype(np.float32)))
    assert found.converged and found.coef.dtype == np.float32
    assert_close(found.coef, fit(PROBLEM).coef, FLOAT32_ACCURACY)


def test_a_column_that_is_constant_where_there_is_weight():
    problem = PROBLEM.with_entry("weights", np.s_[15:], 0).with_entry("X", np.s_[:, 4], 0)
    problem = problem.with_entry("X", np.s_[:15, 4], 0.1).with_entry("penalty_factor", 4, 1e-9)
    found = fit(problem)
    assert found.coef[4] == 0
    assert_close(found.coef, fit(problem.with_entry("X", np.s_[:, 4], 0)).coef)


def test_a_matrix_with_a_few_more_entries_compiles_nothing(compilations):
    fit(PROBLEM)
    compilations.clear()
    fit(PROBLEM.with_entry("X", np.s_[:9, 4], 1.0))
    assert not compilations


def test_no_entries():
    assert not fit(PROBLEM.replace(X=np.zeros(DIRECT))).coef.any()


def test_a_family():
    problem = with_family(PROBLEM, "poisson")
    family_oracles.assert_exact(fit(problem), problem)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("convert", [sparse.csr_array, BCOO.fromdense])
def test_the_first_bad_entry_is_named(convert):
    problem = PROBLEM.with_entry("X", (7, 9), np.nan).with_entry("X", (8, 2), np.inf)
    with pytest.raises(ValueError, match="X must be finite, but it is NaN at row 7, column 9"):
        fit(problem, convert)


def test_refusals():
    X = sparse.csr_array(PROBLEM.X)
    with pytest.raises(TypeError, match="y is a sparse matrix, which only X may be"):
        jp.fit(X, X[:, :1], 0.1)
    with pytest.raises(TypeError, match="X must hold real numbers"):
        jp.fit(X.astype(complex), PROBLEM.y, 0.1)


def test_many_levels_are_encoded_sparsely():
    rng = np.random.default_rng(0)
    codes, age = rng.permutation(np.arange(4000) % 2000), rng.normal(size=4000)
    frame = pd.DataFrame({"age": age, "town": codes, "smoker": age > 0})
    X = encode(Columns(frame), learn_encoding(Columns(frame), "town"))
    assert sparse.issparse(X)
    np.testing.assert_array_equal(X.toarray(), np.column_stack([age, np.eye(2000)[codes], age > 0]))
