"""The stored matrix against NumPy, at a size that takes several tiles."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse

from jaxpen.inputs.forms.sparse import SparseForm
from tests.assertions import assert_close

pytestmark = pytest.mark.usefixtures("x64")

N, P = 2000, 900
_rng = np.random.default_rng(0)
# Skewed like word counts, from a full column down to empty ones.
DENSE = _rng.normal(size=(N, P)) * (_rng.random((N, P)) < 20 / np.arange(1, P + 1) - 0.023)


def stored(X):
    return SparseForm(sparse.csc_array(X)).place(None, X.dtype, is_centred=False)[0]


def test_products_and_moments():
    X, coef, residual = stored(DENSE), _rng.normal(size=(3, P)), _rng.normal(size=(3, N))
    assert len(X.runs.rows) > 1
    weights = _rng.dirichlet(np.ones(N))
    operations = jax.jit(lambda X: (X.combine(coef), X.correlate(residual), X.moments(weights)))
    fitted, correlations, (mean, variance) = operations(X)
    assert_close(fitted, coef @ DENSE.T, 1e-14)
    assert_close(correlations, residual @ DENSE, 1e-14)
    assert_close(mean, weights @ DENSE, 1e-14)
    assert_close(variance, weights @ (DENSE - weights @ DENSE) ** 2, 1e-14)


@jax.jit
def written_out(X, index, top):
    return X.columns(index), X.rows(top, 50)


@pytest.mark.parametrize("top", [0, 777, N - 50])
def test_rows_and_columns(top):
    index = np.array([P - 1, 0, 300, 25])
    columns, rows = written_out(stored(DENSE), index, top)
    np.testing.assert_array_equal(columns, DENSE.T[index])
    np.testing.assert_array_equal(rows, DENSE[top : top + 50])


@jax.jit
def large_blocks(X, top):
    return X.columns(jnp.arange(100, 140)), X.rows(top, 400)


@pytest.mark.parametrize("longest_run", [0, 40, 55, 56, 57, 64, 400])
def test_large_blocks_are_whole_however_the_entries_cluster(longest_run):
    """A block is read in one of two sizes. Around 56 entries in 400 rows, the choice flips."""
    X = DENSE * (np.arange(P) > 400)
    X[:longest_run, 130] = 2.5
    X[700 : 700 + longest_run, 120] = 1.5
    columns, rows = large_blocks(stored(X), 700)
    np.testing.assert_array_equal(columns, X.T[100:140])
    np.testing.assert_array_equal(rows, X[700:1100])


def test_a_subset_keeps_nothing_of_its_spare():
    index, coef = np.arange(1, P, 2), _rng.normal(size=P // 2)

    @jax.jit
    def products(X):
        subset = X.subset(jnp.asarray(index), spare=X.subset(jnp.arange(P // 2)))
        return subset.correlate(subset.combine(coef))

    assert_close(products(stored(DENSE)), DENSE[:, index].T @ (DENSE[:, index] @ coef), 1e-14)


def test_skew_costs_little_padding():
    assert stored(DENSE).n_stored < 1.2 * np.count_nonzero(DENSE)


def test_a_long_column_is_summed_accurately_in_float32():
    n = 1_000_000
    X = stored(np.ones((n, 1), np.float32))
    total = jax.jit(lambda X: X.correlate(jnp.full(n, 1 / n, jnp.float32)))(X)
    assert_close(total, [1.0], 5e-5)
