"""A long-lived process that meets ever new shapes stays right, and its memory levels off."""

import gc

import jax
import jax.extend
import numpy as np
import psutil
import pytest

from jaxpen.numerics.compiling import MOST_PROGRAMS
from tests import calls
from tests.assertions import assert_close, assert_exact
from tests.families.problems import full
from tests.problems import ELASTIC_NET, plain

MB = 2**20


def shapes(n_calls, column_counts, most_rows):
    """The data keeps growing, so new programs are needed to the end."""
    rows = np.linspace(20, most_rows, n_calls, dtype=int)
    return zip(rows, np.random.default_rng(0).choice(column_counts, n_calls), strict=True)


def use(shape, seed):
    problem = plain(shape, seed, rho=ELASTIC_NET)
    fit = calls.fit(problem)
    assert_exact(fit, problem)
    assert_close(fit.predict(problem.X), fit.intercept + problem.X @ fit.coef)


def holdings():
    gc.collect()
    return {
        "programs": len(jax.extend.backend.get_backend().live_executables()),
        "arrays": len(jax.live_arrays()),
        "megabytes": psutil.Process().memory_info().rss // MB,
    }


def run(n_calls, column_counts, most_rows):
    """What the process holds at the start, and after each quarter of the calls."""
    history = [holdings()]
    for count, shape in enumerate(shapes(n_calls, column_counts, most_rows), start=1):
        use(shape, seed=count)
        if count % (n_calls // 4) == 0:
            history.append(holdings())
    print("", *history, sep="\n")
    return history


def test_calls_leave_nothing_behind():
    run(20, [6], most_rows=40)
    start, *_, end = run(400, [6], most_rows=40)
    assert end["programs"] <= start["programs"]
    assert end["arrays"] <= start["arrays"]
    assert end["megabytes"] <= start["megabytes"] + 10


def test_a_family_predicts_batches_of_any_size_without_compiling(compilations):
    problem = full("poisson")
    fit = calls.fit(problem)
    expected = np.exp(fit.intercept + problem.X @ fit.coef + problem.offset)
    fit.predict(problem.X, offset=problem.offset)
    compilations.clear()
    for m in range(1, len(expected)):
        assert_close(fit.predict(problem.X[:m], offset=problem.offset[:m]), expected[:m], 1e-12)
    assert compilations == []


def test_memory_levels_off_when_there_are_more_programs_than_are_kept(is_full_audit, compilations):
    if not is_full_audit:
        pytest.skip("needs --full-audit")
    start, *_, late, end = run(1000, [3, 6, 12, 25], most_rows=160)
    assert len(compilations) > 1.5 * MOST_PROGRAMS
    assert end["programs"] <= start["programs"] + MOST_PROGRAMS
    assert end["arrays"] <= late["arrays"]
    assert end["megabytes"] <= late["megabytes"] + 100
