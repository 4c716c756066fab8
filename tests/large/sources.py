"""Seeded data, and the places to keep it."""

import functools

import numpy as np

from tests.assertions import assert_close

WIDE = (41, 601)
TALL = (1201, 6)
LAMS = np.array([0.5, 0.2, 0.08])

SAME = 1e-9
"""Both answers are exact, so they differ by rounding only."""


@functools.cache
def genotypes(shape):
    """int8 X with a constant column and one that is constant but for a row, y, and weights."""
    rng = np.random.default_rng(0)
    X = rng.binomial(2, 0.4, shape).astype(np.int8)
    X[:, 3], X[:, 4] = 2, 1 + (np.arange(shape[0]) == 7)
    y = X[:, :3] @ [2.0, -1.0, 0.5] + X[:, -1] + rng.normal(size=shape[0])
    weights = rng.uniform(0.5, 2, shape[0]) * (np.arange(shape[0]) % 9 > 0)
    return _read_only(X, y, weights)


@functools.cache
def measurements(shape):
    """The same as floats, with a timestamp, and with wild values in a row of weight zero."""
    X, y, weights = genotypes(shape)
    X = 0.1 * X
    X[:, :3] = 10 * X[:, :3] + 0.1 * np.random.default_rng(1).normal(size=(len(X), 3))
    X[:, 1] += 1.7e9
    X[0, [0, 2]] = 1e12
    return _read_only(X, y, weights)


def _read_only(*arrays):
    for array in arrays:
        array.flags.writeable = False
    return arrays


def memmap(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


class Counting:
    """Offers no more than a source must, and counts how often all of it has been read."""

    def __init__(self, X, **attributes):
        self._X, self.shape, self.dtype = X, X.shape, X.dtype
        self.entries_read = 0
        vars(self).update(attributes)

    def __getitem__(self, place):
        assert [(type(each), each.step) for each in place] == [(slice, None)] * 2
        block = self._X[place].copy()
        self.entries_read += block.size
        return block

    @property
    def passes(self):
        return self.entries_read / self._X.size


def assert_same_fits(found, expected, accuracy=SAME):
    assert np.all(found.converged)
    assert_close(found.coef, expected.coef, accuracy)
    assert_close(found.intercept, expected.intercept, accuracy)


def assert_same_cv(found, expected):
    assert np.all(found.converged)
    for name in ("lams", "mean", "se", "lam_min", "lam_1se"):
        assert_close(getattr(found, name), getattr(expected, name), SAME)
    for name in ("fold_errors", "predictions"):
        found_values, expected_values = getattr(found, name), getattr(expected, name)
        np.testing.assert_array_equal(np.isnan(found_values), np.isnan(expected_values))
        np.testing.assert_allclose(found_values, expected_values, rtol=100 * SAME, atol=100 * SAME)
    assert_same_fits(found.path, expected.path)


def densely(call, X, *arguments, **options):
    return call(np.array(X, float), *arguments, **options)
