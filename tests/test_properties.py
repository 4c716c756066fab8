"""Properties that hold for every problem, on seeded random ones with every keyword."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests import calls
from tests.assertions import assert_close, assert_exact
from tests.problems import TALL, VERY_WIDE, full

seeds = st.integers(0, 2**32 - 1)
units = st.integers(-6, 6).map(lambda exponent: 1.3 * 10.0**exponent)


@st.composite
def problems(draw):
    shape = draw(st.sampled_from([TALL, VERY_WIDE]))
    lam = 10 ** draw(st.floats(-2.5, 0.5))
    rho = draw(st.sampled_from([1.0, 0.0]) | st.floats(0.01, 0.99))
    problem = full(shape, draw(seeds), lam=lam, rho=rho)

    shared_factor = np.random.default_rng(draw(seeds)).standard_normal((shape[0], 1))
    problem = problem.replace(X=problem.X + draw(st.sampled_from([0, 1, 5])) * shared_factor)

    columns = st.lists(st.integers(0, shape[1] - 1), max_size=2)
    rows = st.lists(st.integers(0, shape[0] - 1), max_size=5)
    problem = problem.with_entry("penalty_factor", draw(columns), 0.0)
    problem = problem.with_entry("penalty_factor", draw(columns), np.inf)
    problem = problem.with_entry("lower", draw(columns), 0.0)
    return problem.with_entry("weights", draw(rows), 0.0)


def select_rows(problem, rows):
    names = ("X", "y", "weights", "offset")
    return problem.replace(**{name: getattr(problem, name)[rows] for name in names})


@given(problems())
def test_optimality_conditions_hold(problem):
    fit = calls.fit(problem)
    assert_exact(fit, problem)
    assert calls.check(fit, problem).ok


@given(problems(), units)
def test_units_of_y(problem, unit):
    l1, l2 = unit * problem.lam * problem.rho, problem.lam * (1 - problem.rho)
    scaled = {name: unit * getattr(problem, name) for name in ("y", "offset", "lower", "upper")}
    fit = calls.fit(problem.replace(lam=l1 + l2, rho=l1 / (l1 + l2), **scaled))
    assert_close(fit.coef, unit * calls.fit(problem).coef)


@given(problems(), seeds)
def test_units_of_each_column_when_standardizing(problem, seed):
    unit = 10 ** np.random.default_rng(seed).uniform(-6, 6, problem.X.shape[1])
    scaled = problem.replace(
        X=problem.X * unit, lower=problem.lower / unit, upper=problem.upper / unit
    )
    assert_close(calls.fit(scaled).coef * unit, calls.fit(problem).coef)


@given(problems(), units)
def test_units_of_the_weights(problem, unit):
    scaled = problem.replace(weights=unit * problem.weights)
    assert_close(calls.fit(scaled).coef, calls.fit(problem).coef)


@given(problems(), st.floats(-1e4, 1e4), st.floats(-1e4, 1e4))
def test_shifts_move_only_the_intercept(problem, x_shift, y_shift):
    shifted = problem.replace(X=problem.X + x_shift, y=problem.y + y_shift)
    fit = calls.fit(shifted)
    assert_close(fit.coef, calls.fit(problem).coef)
    assert_exact(fit, shifted)


@given(problems())
def test_offset_is_a_shift_of_y(problem):
    moved = problem.replace(y=problem.y - problem.offset, offset=0 * problem.offset)
    assert_exact(calls.fit(moved), problem)


@given(problems(), seeds)
def test_order_of_rows(problem, seed):
    rows = np.random.default_rng(seed).permutation(len(problem.y))
    assert_close(calls.fit(select_rows(problem, rows)).coef, calls.fit(problem).coef)


@given(problems(), seeds)
def test_order_of_columns(problem, seed):
    columns = np.random.default_rng(seed).permutation(problem.X.shape[1])
    names = ("X", "penalty_factor", "lower", "upper")
    permuted = problem.replace(**{name: getattr(problem, name)[..., columns] for name in names})
    assert_close(calls.fit(permuted).coef, calls.fit(problem).coef[columns])


@given(problems(), seeds)
def test_integer_weights_are_repeated_rows(problem, seed):
    n = len(problem.y)
    rows = np.random.default_rng(seed).integers(n, size=n)
    repeated = select_rows(problem, rows).replace(weights=np.ones(n))
    weighted = problem.replace(weights=np.bincount(rows, minlength=n))
    assert_close(calls.fit(weighted).coef, calls.fit(repeated).coef)
