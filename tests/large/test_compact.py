"""Small integers stay small."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxpen as jp
from jaxpen.inputs.forms import reading
from jaxpen.matrices.dense import Dense
from jaxpen.matrices.store import Resident
from jaxpen.matrices.streamed import Streamed
from jaxpen.matrices.widened import Widened
from tests.assertions import FLOAT32_ACCURACY, assert_close
from tests.large.sources import (
    LAMS,
    SAME,
    WIDE,
    assert_same_fits,
    densely,
    genotypes,
)

X, y, weights = genotypes(WIDE)
OPTIONS = {"weights": weights, "standardize": True}


def placed(X):
    form = reading.read_matrix(X)
    return form, *form.place(weights, np.dtype(np.float64), True)


@pytest.fixture
def copied(monkeypatch):
    """X is then too large to widen, but small enough to copy."""
    monkeypatch.setattr(reading, "SMALL_BYTES", X.nbytes)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (X > 0, Resident),
        (np.asfortranarray(250 + X.astype(np.uint8)), Resident),
        (np.asfortranarray(X), Streamed),
        ((100 * X.astype(int)).astype(">i2")[::-1], Streamed),
    ],
    ids=["bool", "fortran_uint8", "fortran_int8", "reversed_big_endian_int16"],
)
def test_every_operation_agrees_with_the_dense_matrix(values, kind, monkeypatch, x64):
    monkeypatch.setattr(reading, "SMALL_BYTES", values.nbytes if kind is Resident else 0)
    _form, matrix, origin = placed(values)
    assert isinstance(matrix.store, kind) and matrix.nbytes == values.nbytes
    rng, (n, p) = np.random.default_rng(0), WIDE
    coef, residual = rng.normal(size=(2, p)), rng.normal(size=(2, n))
    other_weights = np.where(np.arange(n) == 7, 0, 1 / (n - 1))

    @jax.jit
    def operations(matrix):
        combined = jax.lax.map(matrix.combine, np.stack([coef, coef * (np.arange(p) % 50 == 0)]))
        moments = jax.lax.map(matrix.moments, np.stack([weights / weights.sum(), other_weights]))
        parts = matrix.columns(jnp.array([600, 0, 17])), matrix.rows(jnp.array(30), 11)
        return combined, matrix.correlate(residual), *parts, *moments

    found, expected = operations(matrix), operations(Dense(values - np.asarray(origin)))
    for own, dense in zip(found, expected, strict=True):
        assert_close(own, dense, 1e-13, floor=1e-13)
    np.testing.assert_array_equal(found[-1] == 0, expected[-1] == 0)


def test_a_path(copied):
    assert_same_fits(jp.path(X, y, LAMS, **OPTIONS), densely(jp.path, X, y, LAMS, **OPTIONS))


def test_a_jax_array_gives_jax_results_in_float32():
    found = jp.path(jnp.asarray(X), y, LAMS, **OPTIONS)
    assert isinstance(found.coef, jax.Array) and found.coef.dtype == np.float32
    expected = densely(jp.path, X, y, LAMS, **OPTIONS)
    assert_same_fits(found, expected, FLOAT32_ACCURACY)
    assert_close(found.predict(jnp.asarray(X)), densely(expected.predict, X), FLOAT32_ACCURACY)


def test_derivatives_reach_zero_coefficients_and_known_weights(x64):
    _form, matrix, origin = placed(X)

    @jax.jit
    def slopes(matrix, coef, weights):
        def total(coef, weights):
            mean, variance = matrix.moments(weights / weights.sum())
            return matrix.combine(coef) @ y + jnp.sum(mean + variance)

        return jax.grad(total, (0, 1))(coef, weights)

    found, expected = (slopes(each, 0.0 * X[0], weights) for each in (matrix, Dense(X - origin)))
    assert_close(found[0], expected[0], SAME)
    assert_close(found[1], expected[1], SAME)


def test_neither_products_nor_their_derivatives_widen_all_of_X(x64):
    def total(X, weights, coef):
        matrix = Widened.surveyed(Resident(X), weights, True)
        return matrix.correlate(matrix.combine(coef) ** 2).sum() + matrix.moments(weights)[1].sum()

    n, p = 2000, 3000
    arguments = jax.ShapeDtypeStruct((n, p), np.int8), np.ones(n), np.ones(p)
    program = jax.jit(jax.value_and_grad(total, (1, 2))).lower(*arguments).compile()
    assert program.memory_analysis().temp_size_in_bytes < n * p


def test_predictions():
    path = densely(jp.path, X, y, LAMS, **OPTIONS)
    assert_close(path.predict(X), densely(path.predict, X), SAME)
    assert_close(path[1].predict(np.asfortranarray(X)), densely(path[1].predict, X), SAME)


def test_small_input_is_widened_at_once(monkeypatch, x64):
    monkeypatch.undo()
    assert isinstance(placed(X)[1], Dense)
