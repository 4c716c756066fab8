"""Work that cannot fit is refused, with its size."""

import numpy as np
import pytest

import jaxpen as jp
from jaxpen.numerics import memory
from tests.large.sources import LAMS, Counting


@pytest.fixture
def memory_of(monkeypatch):
    return lambda n_bytes: monkeypatch.setattr(memory, "memory_bytes", lambda on_host: n_bytes)


def test_the_machine_has_a_limit():
    memory.require_memory(10**8, "A little")
    with pytest.raises(MemoryError, match=r"^Too much would need 2\.5 PB of memory, but there is"):
        memory.require_memory(25 * 10**14, "Too much")


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        (jp.path, {}, "2 x 100 x 10,000,000 coefficients of the path would need 16.0 GB"),
        (jp.cv, {"n_lams": 10**6}, "Scoring 1,000 held-out rows at 1,000,000 lambdas .* 16.0 GB"),
        (jp.cv, {"n_lams": 10**6, "folds": "loo"}, "2 x 1,000 x 1,000,000 errors of the folds"),
        (jp.bootstrap, {"lam": 1}, "2 x 200 x 10,000,000 coefficients of the resamples .* 32.0 GB"),
        (jp.stability_selection, {}, "selections of the resamples would need 40.0 GB"),
        (jp.bootstrap, {"lam": 1, "n_resamples": 10**6}, "Drawing 1,000,000 resamples of 1,000"),
    ],
)
def test_a_result_is_refused_before_X_is_read(call, options, message, memory_of):
    memory_of(10**10)
    X = Counting(np.broadcast_to(np.int8(1), (1000, 10**7)))
    with pytest.raises(MemoryError, match=message):
        call(X, np.zeros((1000, 2)), **options)
    assert X.passes == 0


@pytest.mark.parametrize(
    ("call", "shape", "options", "message"),
    [
        (jp.path, (72, 90), {"rho": 0}, "the 72 x 72 kernel matrix would need 124.4 kB"),
        (jp.path, (90, 70), {"rho": 0}, "the 70 x 70 Gram matrix would need 117.6 kB"),
        (jp.path, (72, 900), {}, "A working set of 96 columns of 72 rows would need 276.5 kB"),
        (jp.cv, (400, 20), {"rho": 0, "folds": "loo"}, "leave-one-out on 400 rows .* 128.0 kB"),
    ],
)
def test_a_solver_is_refused_before_it_starts(call, shape, options, message, memory_of):
    memory_of(10**5)
    X = np.random.default_rng(0).normal(size=shape)
    with pytest.raises(MemoryError, match=message):
        call(X, X[:, 0], LAMS, **options)


def test_predictions_are_refused(memory_of):
    fit = jp.fit([0, 1, 2], [0, 2, 4], 0.1)
    memory_of(10**10)
    with pytest.raises(MemoryError, match=r"1,000,000,000 predictions would need 16\.0 GB"):
        fit.predict(Counting(np.broadcast_to(1.0, (10**9, 1))))
