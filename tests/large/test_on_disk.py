"""Wide X, and any family, read in blocks by the compiled solvers."""

import gc
import weakref

import h5py
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import zarr

import jaxpen as jp
from jaxpen.inputs.forms import reading
from jaxpen.matrices.source import Source
from tests.assertions import FLOAT32_ACCURACY, assert_close
from tests.large.sources import (
    LAMS,
    SAME,
    TALL,
    WIDE,
    Counting,
    assert_same_cv,
    assert_same_fits,
    genotypes,
    measurements,
    memmap,
)

X, y, weights = measurements(WIDE)
OPTIONS = {"weights": weights, "standardize": True}
CHUNKS = (16, 50)


@pytest.fixture
def hdf5(tmp_path):
    with h5py.File(tmp_path / "X.h5", "w") as file:
        yield file.create_dataset("X", data=X, chunks=CHUNKS, compression="gzip")


def path(X):
    return jp.path(X, y, LAMS, **OPTIONS)


def test_memmap_with_cross_validation_check_and_predictions(tmp_path):
    mapped, options = memmap(X, tmp_path), OPTIONS | {"folds": 3, "n_lams": 3, "min_ratio": 0.1}
    found, expected = jp.cv(mapped, y, **options), jp.cv(X, y, **options)
    assert_same_cv(found, expected)
    assert_close(found.path.predict(mapped), found.path.predict(X), SAME)
    assert jp.check(found.fit, mapped, y, weights=weights).ok
    assert not jp.check(found.fit, mapped, y[::-1], weights=weights).ok


def test_hdf5_and_zarr(hdf5, tmp_path):
    assert_same_fits(path(hdf5), path(X))
    assert_same_fits(path(zarr.create_array(tmp_path / "X.zarr", data=X, chunks=CHUNKS)), path(X))


@pytest.mark.parametrize("layout", [{}, {"order": "F"}, {"chunks": CHUNKS}, {"chunks": (1, 601)}])
def test_a_pass_reads_each_entry_once_and_a_gather_no_more(layout):
    counting = Counting(X, **layout)
    source, seen = Source(counting), np.zeros(WIDE)
    for rows, columns, block in source.blocks():
        assert rows.start % source.layout.chunk[0] == columns.start % source.layout.chunk[1] == 0
        seen[rows, columns] += block
    assert counting.passes == 1 and np.array_equal(seen, X)
    index = np.array([600, 5, 601, 6, 5, 300])
    np.testing.assert_array_equal(source.gather(index), np.pad(X, [(0, 0), (0, 1)]).T[index])
    assert counting.passes < 2


def test_a_pass_checks_many_lambdas():
    counting = Counting(X, order="F")
    found = jp.path(counting, y, n_lams=60, min_ratio=0.1, **OPTIONS)
    assert found.converged.all() and counting.passes < 15


def test_ridge_and_least_squares_without_an_intercept():
    shifted = X - X[1]
    options = {"lams": [0.0, 0.3, 3.0], "rho": 0, "weights": weights, "fit_intercept": False}
    assert_same_fits(jp.path(Counting(shifted), y, **options), jp.path(shifted, y, **options))


def test_another_family_with_an_offset():
    X, y, weights = measurements(TALL)
    options = {"family": "poisson", "weights": weights, "offset": 0.1 * np.cos(y)}
    counts = np.round(np.abs(y))
    expected = jp.fit(X, counts, 0.02, **options)
    assert_same_fits(jp.fit(Counting(X), counts, 0.02, **options), expected, 1e-7)


def test_host_data_too_large_for_the_device_is_streamed(monkeypatch, tmp_path):
    expected = path(X)
    monkeypatch.setattr(reading, "memory_bytes", lambda: X.nbytes)
    monkeypatch.setattr(jax, "device_put", None)
    assert isinstance(reading.read_matrix(X), reading.BlockForm)
    assert_same_fits(path(X), expected)


def test_another_file_compiles_nothing_and_none_is_kept_alive(tmp_path, compilations):
    path(memmap(X, tmp_path))
    compilations.clear()
    (tmp_path / "other").mkdir()
    other = memmap(np.ascontiguousarray(X[:, ::-1]), tmp_path / "other")
    found, reference = path(other), weakref.ref(other)
    assert not compilations
    assert_close(found.coef[:, ::-1], path(X).coef, SAME)
    del other
    gc.collect()
    assert reference() is None


def test_a_derivative_under_jit_outlives_the_source(x64):
    small = 1.0 * genotypes(WIDE)[0][:, :3]

    def slope(make):
        def loss(weights):
            fit = jp.fit(make(small), y, 0.2, weights=weights, standardize=True)
            return jnp.sum(fit.predict(make(small)) ** 2)

        program = jax.jit(jax.grad(loss)).lower(weights).compile()
        gc.collect()
        return program(weights)[weights > 0]

    assert_close(slope(Counting), slope(np.array), SAME)


def test_float64_is_centred_before_a_jax_call_narrows_it():
    X, y, weights = measurements(TALL)
    found = jp.fit(Counting(X), jnp.asarray(y), 0.02, weights=weights)
    assert found.coef.dtype == np.float32
    assert_same_fits(found, jp.fit(X, y, 0.02, weights=weights), FLOAT32_ACCURACY)


@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_bad_value_is_named(value, tmp_path):
    spoilt = X.copy()
    spoilt[36, 555] = value  # In a row of weight zero.
    mapped, fit = memmap(spoilt, tmp_path), path(X)[0]
    for call in (path, fit.predict, lambda X: jp.lam_max(X, y)):
        with pytest.raises(ValueError, match=r"X must be finite.* at row 36, column 555"):
            call(mapped)


def test_a_failed_read_raises_its_own_error(hdf5):
    class Unplugged(Counting):
        def __getitem__(self, place):
            if self.passes > 1.5:
                raise OSError("The disk is gone.")
            return super().__getitem__(place)

    with pytest.raises(OSError, match="The disk is gone") as caught:
        path(Unplugged(X, chunks=CHUNKS))
    assert caught.value.__notes__[0].startswith("jaxpen was reading X[")
    assert_same_fits(path(hdf5), path(X))


def test_a_small_file_is_read_once(monkeypatch):
    monkeypatch.undo()
    counting = Counting(X)
    assert_same_fits(path(counting), path(X))
    assert counting.passes == 1
