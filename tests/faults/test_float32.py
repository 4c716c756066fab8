"""A float32 result is accurate or says that it is not, and float64 data is not narrowed."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse

import jaxpen as jp
from jaxpen.api import job
from tests.assertions import FLOAT32_ACCURACY, assert_close
from tests.faults.data import make_regression
from tests.problems import twins

pytestmark = pytest.mark.optimized


def make_case(name, size):
    """Return float32 arrays, `lam` and the other keywords."""
    if name == "separable":
        X, y = make_regression()
        X, y, lam, options = X, X[:, 0] > 0.5 * X[:, 1], size, {"family": "binomial"}
    else:
        problem = twins(size)
        X, y, lam, options = problem.X, problem.y, 0.0 if name == "twins" else size**3, {}
    return X.astype(np.float32), y.astype(np.float32), lam, options


HARD_CASES = [
    *[("separable", lam) for lam in (1e-4, 1e-6, 1e-8)],
    *[(name, distance) for name in ("twins", "penalized_twins") for distance in (1e-3, 1e-4, 1e-5)],
]


@pytest.mark.parametrize(("name", "size"), HARD_CASES)
@pytest.mark.parametrize("convert", [np.asarray, jnp.asarray], ids=["numpy", "jax"])
@pytest.mark.parametrize("starts_in_float32", [False, True])
def test_an_eager_call_finishes_in_float64(name, size, convert, starts_in_float32, monkeypatch):
    if starts_in_float32:
        monkeypatch.setattr(job, "MAX_SMALL_SIZE", 0)
    X, y, lam, options = make_case(name, size)
    fit = jp.fit(convert(X), convert(y), lam, **options)
    assert fit.converged
    assert fit.coef.dtype == np.float32
    assert isinstance(fit.coef, type(convert(X)))
    assert_close(fit.coef, jp.fit(X.astype(float), y, lam, **options).coef, FLOAT32_ACCURACY)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_traced_call_is_accurate_or_reports_low_precision(family):
    fit_traced = jax.jit(lambda X, y, lam: jp.fit(X, y, lam, family=family))
    cases = [("separable", 1e-2), ("twins", 0.3), ("penalized_twins", 0.1), *HARD_CASES]
    statuses = []
    for name, size in cases:
        X, y, lam, options = make_case(name, size)
        if options.get("family", "gaussian") == family:
            fit = fit_traced(X, y, lam)
            statuses.append(fit.status.name)
            if fit.converged:
                expected = jp.fit(X.astype(float), y, lam, **options).coef
                assert_close(fit.coef, expected, FLOAT32_ACCURACY)
    assert statuses[0] == "converged"
    assert statuses[-1] == "low_precision"
    assert set(statuses) == {"converged", "low_precision"}


def test_exactly_dependent_columns_converge_under_jit():
    X, y = make_regression()
    X[:, 3] = X[:, 0]
    assert jax.jit(lambda X: jp.path(X, y, [0.1, 1e-5, 0.0]).converged)(X).all()


def test_cv_with_a_generator_of_folds_is_repeated_in_float64(monkeypatch):
    monkeypatch.setattr(job, "MAX_SMALL_SIZE", 0)
    X, y, _, _ = make_case("twins", 1e-5)
    folds = ((np.arange(40) % 2 == k, np.arange(40) % 2 != k) for k in range(2))
    result = jp.cv(X, y, [1.0, 0.0], folds=folds)
    assert result.mean.dtype == result.predictions.dtype == np.float32
    assert result.mean[1] < 0.03


def make_timestamps():
    X, y = make_regression()
    X[:, 0] = 1.7e9 + 60 * X[:, 0]
    return X, y


@pytest.mark.parametrize("name", ["lam", "rho", "lower", "penalty_factor"])
def test_a_concrete_jax_parameter_does_not_narrow_float64_data(name):
    X, y = make_timestamps()
    options = {"lam": 0.125, "rho": 0.5, "lower": -8.0, "penalty_factor": np.ones(4)}
    fit = jp.fit(X, y, **options | {name: jnp.asarray(options[name])})
    np.testing.assert_array_equal(fit.predict(X), jp.fit(X, y, **options).predict(X))


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_array], ids=["dense", "sparse"])
def test_traced_predictions_lose_no_digits_to_a_large_mean(convert):
    X, y = make_timestamps()
    Y, data = np.column_stack([y, -y]), convert(X)
    predictions = jax.jit(lambda lams: jp.path(data, Y, lams).predict(data))(jnp.array([0.1, 0.01]))
    assert_close(predictions, jp.path(X, Y, [0.1, 0.01]).predict(X), 1e-5)


@pytest.mark.parametrize("convert", [np.asarray, jnp.asarray], ids=["numpy", "jax"])
def test_float32_predictions_lose_no_digits_to_a_large_mean(convert, tmp_path):
    X, y = make_regression()
    X = (X + 1e6).astype(np.float32)
    fit = jp.path(convert(X), y, [0.3, 0.1])[1]
    jp.save(fit, tmp_path / "fit.npz")
    for each in (fit, jp.load(tmp_path / "fit.npz")):
        assert_close(each.predict(convert(X)), jp.fit(X.astype(float), y, 0.1).predict(X), 1e-5)


def test_a_float64_response_with_a_large_mean_keeps_its_digits():
    X, y = make_regression()
    X = X.astype(np.float32)
    assert_close(jp.fit(X, y + 1e8, 0.1).predict(X) - 1e8, jp.fit(X, y, 0.1).predict(X), 1e-5)
