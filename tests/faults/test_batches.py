"""A fit in a batch equals the same fit alone, and an invalid one does not delay the others."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxpen as jp
from jaxpen.solvers.progress import Progress
from tests import oracles
from tests.assertions import assert_close
from tests.faults.data import make_regression
from tests.problems import Problem

pytestmark = pytest.mark.optimized


def draw_counts(n, resample_count):
    """Return the row counts that `bootstrap` draws at its default seed."""
    return np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), resample_count)


@pytest.fixture(scope="module")
def correlated():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(71, 4088)) + rng.normal(size=(71, 5)) @ rng.normal(size=(5, 4088))
    return X, X[:, :5].sum(axis=1) + rng.normal(size=71)


@pytest.mark.parametrize("lam", [0.3, 0.03])
def test_every_resample_is_a_minimizer(correlated, lam):
    X, y = correlated
    result = jp.bootstrap(X, y, lam)
    assert result.converged.all()
    for coef, counts in zip(result.coef, draw_counts(71, 200), strict=True):
        assert oracles.kkt_violation(Problem(X, y, lam, weights=counts), coef) < 1e-9


def test_responses_with_their_own_weights_equal_their_single_fits(correlated):
    X, y = correlated
    counts = draw_counts(71, 48)
    batch = jp.fit(X, np.tile(y, (48, 1)).T, 0.3, weights=counts.T)
    for coef, weights in zip(batch.coef, counts, strict=True):
        assert_close(coef, jp.fit(X, y, 0.3, weights=weights).coef)


@pytest.mark.parametrize("solver", ["auto", "proximal"])
@pytest.mark.parametrize("max_iter", [1, 2, 7, 12, 30])
def test_an_interrupted_fit_is_no_worse_than_its_start(correlated, solver, max_iter):
    X, y = correlated
    start = jp.fit(X, y, 0.1)
    with pytest.warns(jp.ConvergenceWarning, match=f"reached max_iter={max_iter}"):
        fit = jp.fit(X, y, 0.003, init=start, solver=solver, max_iter=max_iter)
    problem = Problem(X, y, 0.003)
    assert oracles.objective(problem, fit.coef) <= oracles.objective(problem, start.coef) + 1e-12


def test_a_lambda_that_is_not_pending_has_no_step_budget():
    unused = dict.fromkeys(("lams", "order", "coef", "excess", "is_unbounded", "start", "history"))
    pending, spent = jnp.array([True, False]), jnp.array([3, 0])
    progress = Progress(pending=pending, n_iter=spent, max_iter=10, **unused)
    assert progress.steps_left(jnp.arange(2)).tolist() == [7, 0]


@pytest.fixture(scope="module")
def rare_class():
    X, y = make_regression()
    return X, np.isin(np.arange(64), np.argsort(y)[[-1, -5, -9, -20]])


def test_bootstrap_counts_and_leaves_out_resamples_with_one_class(rare_class):
    X, y = rare_class
    result = jp.bootstrap(X, y, 0.02, family="binomial")
    has_both = draw_counts(64, 200) @ y > 0
    assert result.n_failed == np.sum(~has_both) > 0
    np.testing.assert_array_equal(result.converged, has_both)
    assert_close(result.frequency, np.mean(result.coef[has_both] != 0, axis=0), 1e-15)
    assert np.isnan(result.coef[~has_both]).all()


def test_stability_selection_counts_and_leaves_out_halves_with_one_class(rare_class, tmp_path):
    X, y = rare_class
    result = jp.stability_selection(X, y, [1e-4], family="binomial")
    assert 0 < result.n_failed < 20
    counts = result.frequency * (100 - result.n_failed)
    assert_close(counts, np.round(counts), 1e-14)
    assert 0.9 < result.frequency.max() <= 1
    jp.save(result, tmp_path / "result.npz")
    assert jp.load(tmp_path / "result.npz").n_failed == result.n_failed


def test_an_invalid_batch_element_takes_no_steps(rare_class):
    X, y = rare_class
    Y = jnp.stack([y, 0 * y]).astype(float)
    fits = jax.vmap(lambda y: jp.fit(X, y, 0.02, family="binomial"))(Y)
    assert fits.status.name.tolist() == ["converged", "constant_y"]
    assert fits.n_iter[1] == 0


@pytest.mark.parametrize("name", ["riboflavin", "wheat", "gasoline"])
@pytest.mark.parametrize("ratio", [0.3, 0.1, 0.03])
def test_resamples_of_real_data_converge(data_folder, pytestconfig, name, ratio):
    with np.load(data_folder / f"{name}.npz") as arrays:
        X, y = arrays["X"].astype(float), arrays["y"]
    count = 2000 if pytestconfig.getoption("--full-audit") else 64
    lam = ratio * jp.lam_max(X, y)
    result = jp.bootstrap(X, y, lam, n_resamples=count)
    assert result.converged.all()
    for coef, counts in zip(result.coef, draw_counts(len(y), count), strict=True):
        assert oracles.kkt_violation(Problem(X, y, lam, weights=counts), coef) < 1e-9
