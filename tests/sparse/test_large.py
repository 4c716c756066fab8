"""Matrices that could never be written out."""

import numpy as np
import pytest
from scipy import sparse

import jaxpen as jp

N = 300_000  # Dense, or as a Gram matrix, it would take 720 GB.
SCALES = np.random.default_rng(0).uniform(1, 2, N)
X = sparse.diags_array(SCALES, format="csr")
Y = np.cos(np.arange(N))


def test_a_support_of_most_columns():
    threshold = np.median(np.abs(SCALES * Y))
    found = jp.fit(X, Y, threshold, convention="sum", fit_intercept=False)
    expected = jp.soft_threshold(SCALES * Y, threshold / 2) / SCALES**2
    assert found.converged
    np.testing.assert_allclose(found.coef, expected, rtol=0, atol=1e-9)


def test_leverages_are_refused_with_their_size():
    with pytest.raises(MemoryError, match=r"300,000 x 300,000 .* would need 2.9 TB"):
        jp.cv(X, Y, [1.0], folds="alo")
