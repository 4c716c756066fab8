"""Inputs on which penalized-regression packages are known to go wrong, at default settings.

Those of one feature are with its tests: bad values in `test_errors`, and the rest in `families`,
`frames`, `selection`, `sparse` and `derivatives`.
"""

import jax
import numpy as np
import pytest

import jaxpen as jp
from tests import calls, longley, oracles
from tests.assertions import FLOAT32_ACCURACY, assert_close, assert_exact, assert_optimal
from tests.problems import (
    RIDGE,
    SMALL,
    VERY_WIDE,
    WIDE,
    each_penalty,
    full,
    plain,
    twins,
    with_duplicate,
)
from tests.selection import refits
from tests.selection.checks import cv

pytestmark = pytest.mark.optimized

N, P = SMALL


@pytest.mark.parametrize("unit", [1e-6, 1e12])
def test_extreme_units_of_y(unit):
    problem = plain()
    scaled = calls.fit(problem.replace(y=unit * problem.y, lam=unit * problem.lam))
    assert_close(scaled.coef, unit * calls.fit(problem).coef)


def test_tiny_units_of_x():
    problem = plain()
    scaled = calls.fit(problem.replace(X=1e-13 * problem.X, lam=1e-13 * problem.lam))
    assert_close(scaled.coef, calls.fit(problem).coef / 1e-13)


@each_penalty
@pytest.mark.parametrize("shape", [SMALL, VERY_WIDE], ids=["small", "very_wide"])
def test_column_scales_from_a_millionth_to_a_million(shape, rho):
    problem = plain(shape, rho=rho)
    scales = np.ones(shape[1])
    scales[:4] = np.geomspace(1e-6, 1e6, 4)
    problem = problem.replace(X=problem.X * scales)
    assert_exact(calls.fit(problem), problem)


def test_large_mean_in_float32():
    problem = plain()
    problem = problem.replace(X=(problem.X + 1e4).astype(np.float32))
    fit, model = calls.fit(problem), oracles.solve_with_sklearn(problem)
    assert fit.converged
    assert_close(fit.coef, model.coef_, FLOAT32_ACCURACY)
    assert_close(fit.intercept, model.intercept_, FLOAT32_ACCURACY)


@each_penalty
def test_timestamp_column_moves_only_the_intercept(rho):
    problem = plain(rho=rho)
    fit = calls.fit(problem)
    shifted = calls.fit(problem.replace(X=problem.X + np.array([1.7e9, 0, 0, 0])))
    assert_close(shifted.coef, fit.coef)
    assert_close(shifted.intercept, fit.intercept - 1.7e9 * fit.coef[0])


def test_nearly_equal_columns():
    problem = twins(0.03, lam=1e-3)
    assert_exact(calls.fit(problem), problem)


def test_noiseless_sparse_signal_at_a_tiny_lam():
    truth = np.zeros(WIDE[1])
    truth[:3] = [2.0, -1.0, 0.5]
    problem = plain(WIDE, lam=1e-5)
    problem = problem.replace(y=problem.X @ truth)
    fit = calls.fit(problem)
    assert_exact(fit, problem)
    assert_close(fit.coef, truth, 1e-4)


def test_elastic_net_shares_equally_between_duplicates():
    problem = with_duplicate(plain(lam=0.101, rho=0.1 / 0.101))
    fit = calls.fit(problem)
    assert_exact(fit, problem)
    assert_close(fit.coef[-1], fit.coef[0])


@pytest.mark.parametrize("shape", [SMALL, VERY_WIDE], ids=["small", "very_wide"])
def test_lasso_with_duplicates_gives_the_same_minimizer_each_time(shape):
    problem = with_duplicate(plain(shape))
    fit = calls.fit(problem)
    assert_optimal(fit, problem)
    np.testing.assert_array_equal(calls.fit(problem).coef, fit.coef)


def test_more_columns_than_rows_at_lam_zero():
    problem = plain((6, 12), lam=0.0)
    assert_close(calls.fit(problem).coef, oracles.minimum_norm(problem))


def test_longley_certified_values():
    fit = jp.fit(longley.X, longley.Y, 0.0)
    np.testing.assert_allclose(fit.intercept, longley.INTERCEPT, rtol=1e-9)
    np.testing.assert_allclose(fit.coef, longley.COEF, rtol=1e-9)


@each_penalty
@pytest.mark.parametrize("standardize", [False, True])
def test_constant_columns_get_zero_and_change_nothing(standardize, rho):
    problem = plain(rho=rho, standardize=standardize)
    padded = np.column_stack([problem.X, np.zeros(N), np.full(N, 0.1)])
    fit = calls.fit(problem.replace(X=padded))
    np.testing.assert_array_equal(fit.coef[P:], 0)
    assert_close(fit.coef[:P], oracles.solve_with_cvxpy(problem))


@each_penalty
def test_column_of_ones_without_an_intercept_is_an_ordinary_column(rho):
    problem = full(rho=rho, fit_intercept=False).with_entry("X", np.s_[:, -1], 1.0)
    fit = calls.fit(problem)
    assert fit.coef[-1] != 0
    assert_exact(fit, problem)


def test_one_predictor():
    problem = plain()
    x = problem.X[:, 0]
    fit = jp.fit(x, problem.y, problem.lam)
    assert_exact(fit, problem.replace(X=x[:, None]))
    assert_close(fit.predict(x), fit.intercept + fit.coef[0] * x)


def test_one_row():
    problem = plain((1, P))
    fit = calls.fit(problem)
    assert fit.converged
    np.testing.assert_array_equal(fit.coef, 0)
    assert_close(fit.intercept, problem.y[0])


@each_penalty
@pytest.mark.parametrize("value", [0.0, 0.1, 1e9 / 3])
def test_constant_response(value, rho):
    fit = calls.fit(plain(rho=rho, y=np.full(N, value)))
    assert fit.converged
    assert np.isfinite(fit.gap)
    assert_close(fit.coef, np.zeros(P), floor=1e-15 * value)
    assert_close(fit.intercept, value)


def test_small_integers_do_not_overflow():
    X = np.random.default_rng(0).integers(0, 256, SMALL, dtype=np.uint8)
    problem = plain(X=X, y=X @ np.array([2, -1, 1, 0]))
    fit = calls.fit(problem)
    assert fit.coef.dtype == np.float64
    assert_exact(fit, problem)


def test_unpenalized_column_is_fitted_by_least_squares_at_any_lam():
    problem = full(lam=1e6).with_entry("penalty_factor", 2, 0.0)
    fit = calls.fit(problem)
    slope, _ = np.polyfit(problem.X[:, 2], problem.y - problem.offset, 1, w=problem.weights**0.5)
    assert_close(fit.coef, [0, 0, slope, 0, 0, 0])


def test_integer_weights_give_the_grid_and_fits_of_repeated_rows():
    counts = np.random.default_rng(0).multinomial(N, np.full(N, 1 / N))
    problem = plain()
    repeated = problem.replace(X=problem.X.repeat(counts, axis=0), y=problem.y.repeat(counts))
    weighted = problem.replace(weights=counts).with_entry("y", counts == 0, 1e6)
    path, expected = calls.path(weighted), calls.path(repeated)
    assert_close(path.lams, expected.lams, 1e-9)
    assert_close(path.coef, expected.coef)
    assert_close(path.intercept, expected.intercept)


def test_too_few_iterations_warn():
    with pytest.warns(jp.ConvergenceWarning, match="gap"):
        fit = calls.fit(plain(VERY_WIDE, lam=1e-3), max_iter=1)
    assert not fit.converged
    assert fit.status == "not_converged"
    assert np.all(np.isfinite(fit.coef))


def check_and_predict(problem):
    fit = calls.fit(problem)
    return calls.check(fit, problem), fit.predict(problem.X, offset=problem.offset)


@each_penalty
@pytest.mark.parametrize("call", [calls.fit, calls.lam_max, check_and_predict, cv])
def test_inputs_are_left_untouched(call, rho):
    problem = full(rho=rho)
    before = {name: np.asarray(value).tobytes() for name, value in problem.inputs.items()}
    call(problem)
    assert {name: np.asarray(value).tobytes() for name, value in problem.inputs.items()} == before


@pytest.mark.parametrize(
    "lay_out",
    [np.array, np.asfortranarray, lambda array: array[::-1].repeat(2, axis=0)[::-2]],
    ids=["contiguous", "fortran", "strided"],
)
def test_read_only_arrays_in_any_layout(lay_out):
    problem = full()
    arrays = {name: lay_out(value) for name, value in problem.inputs.items() if np.ndim(value)}
    for array in arrays.values():
        array.setflags(write=False)
    assert_exact(calls.fit(problem.replace(**arrays)), problem)


def test_default_grid_ignores_the_means():
    problem = plain()
    path = calls.path(problem.replace(X=problem.X + 3, y=problem.y + 1000))
    centred = problem.X - problem.X.mean(axis=0)
    assert_close(path.lams[0], np.abs(problem.y @ centred).max() / N, 1e-9)
    assert not np.any(path.coef[0])
    assert np.any(path.coef[1])


def test_lam_outside_a_computed_path_is_solved_exactly():
    path = calls.path(plain(VERY_WIDE))
    problem = plain(VERY_WIDE, lam=path.lams[-1] / 10)
    assert_exact(calls.fit(problem, init=path[-1]), problem)


def test_ridge_on_faint_collinear_spectra_finds_a_minimum_inside_its_grid():
    """Like near-infrared absorbances: a grid such as (0.1, 1, 10) is far too high for them."""
    rng, (n, p) = np.random.default_rng(0), WIDE
    peaks = np.exp(-(((np.linspace(0, 1, p) - rng.random((8, 1))) / 0.15) ** 2))
    amounts = rng.standard_normal((n, 8))
    X = 0.5 + 0.01 * amounts @ peaks + 1e-4 * rng.standard_normal(WIDE)
    problem = plain(WIDE, rho=RIDGE, X=X, y=87 + amounts.sum(axis=1) + 0.2 * rng.standard_normal(n))
    result = cv(problem, None, n_lams=100)
    everywhere = refits.cross_validate(problem, lams=np.geomspace(1e2, 1e-12, 150))
    assert result.lams.min() < result.lam_min < result.lams.max()
    assert_close(result.mean.min(), everywhere.mean.min(), 0.01)


def test_tall_ridge_leave_one_out_forms_no_n_by_n_matrix():
    n = 20_011
    problem = plain((n, P), weights=np.linspace(1, 2, n))

    def curve(X, y, weights):
        return jp.cv(X, y, refits.LAMS, RIDGE, folds="loo", weights=weights).mean

    program = jax.jit(curve).lower(problem.X, problem.y, problem.weights).compile()
    assert program.memory_analysis().temp_size_in_bytes < n * n / 10
