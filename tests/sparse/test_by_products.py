"""The solver for X that is too large to factorize, made to run on small problems."""

import jax
import numpy as np
import pytest
from jax.experimental.sparse import BCOO
from scipy import sparse

import jaxpen as jp
from tests import oracles
from tests.assertions import FLOAT32_ACCURACY, assert_close, assert_exact, assert_optimal
from tests.derivatives.differences import PREDICTED_ROWS, Differences, direction, inner, score
from tests.families import oracles as family_oracles
from tests.problems import (
    ELASTIC_NET,
    RIDGE,
    Problem,
    each_penalty,
    neutral_keywords,
    with_duplicate,
)
from tests.sparse.problems import TALL_BY_PRODUCTS, WIDE_BY_PRODUCTS, fit, thinned, with_family

pytestmark = pytest.mark.usefixtures("by_products")

WIDE = thinned(WIDE_BY_PRODUCTS)
UNBOUNDED = WIDE.replace(**neutral_keywords(WIDE_BY_PRODUCTS))
TALL = thinned(TALL_BY_PRODUCTS)


@each_penalty
@pytest.mark.parametrize("lam", [1.0, 0.1, 1e-3])
def test_cold_start(rho, lam):
    problem = WIDE.replace(rho=rho, lam=lam).with_entry("penalty_factor", 3, 0.0)
    assert_exact(fit(problem), problem)


def test_bounds_that_exclude_zero_and_an_excluded_column():
    problem = WIDE.with_entry("lower", 9, 0.2).with_entry("penalty_factor", 2, np.inf)
    assert_exact(fit(problem), problem)


def test_nearly_equal_columns():
    difference = 1e-3 * WIDE.X[:, 3]
    problem = UNBOUNDED.with_entry("X", np.s_[:, 3], WIDE.X[:, 0] + difference)
    problem = problem.with_entry("penalty_factor", [0, 3], 1e-5)
    assert_exact(fit(problem), problem)


def test_of_equal_columns_the_first_takes_the_effect():
    problem = with_duplicate(UNBOUNDED)
    found = fit(problem)
    assert_optimal(found, problem)
    assert found.coef[0] != 0 and found.coef[-1] == 0

    def is_unique(problem):
        X = sparse.csr_array(problem.X)
        report = jp.check(fit(problem), X, problem.y, **problem.per_row_data)
        assert report.ok
        return report.unique

    assert is_unique(UNBOUNDED) and not is_unique(problem)


def test_no_penalty_gives_the_shortest_fit():
    problem = UNBOUNDED.replace(lam=0.0, standardize=False)
    assert_close(fit(problem).coef, oracles.minimum_norm(problem))


def test_lambdas_that_almost_repeat_or_jump():
    problem = with_family(WIDE, "poisson").with_entry("penalty_factor", 3, 0.0)
    lams = [0.01, 0.3, 0.3 * (1 - 1e-15), 0.3, 0.25]
    found = jp.path(sparse.csr_array(problem.X), problem.y, lams, **problem.keywords)
    for lam, each in zip(lams, found, strict=True):
        family_oracles.assert_exact(each, problem.replace(lam=lam))


def test_too_few_steps():
    with pytest.warns(jp.ConvergenceWarning):
        found = fit(WIDE.replace(lam=1e-3), max_iter=5)
    assert not found.converged and found.n_iter == 5


def test_dense_storage():
    assert_exact(fit(WIDE, np.asarray), WIDE)


def test_float32():
    found = fit(WIDE.replace(X=WIDE.X.astype(np.float32)))
    assert found.converged
    assert_close(found.coef, fit(WIDE).coef, FLOAT32_ACCURACY)


def test_binomial():
    problem = with_family(WIDE, "binomial")
    family_oracles.assert_exact(fit(problem), problem)


def test_cross_validation_matches_refits():
    X, folds = sparse.csr_array(TALL.X), np.arange(len(TALL.y)) % 3
    found = jp.cv(X, TALL.y, n_lams=8, min_ratio=0.01, folds=folds, **TALL.keywords)
    for lam, each in zip(found.lams, found.path, strict=True):
        assert_exact(each, TALL.replace(lam=lam))
    for fold in range(3):
        training = TALL.replace(lam=found.lam_min, weights=TALL.weights * (folds != fold))
        coef = oracles.solve_with_cvxpy(training)
        expected = oracles.standard_form(training).intercept(coef) + TALL.X @ coef + TALL.offset
        assert_close(found.predictions[folds == fold], expected[folds == fold], 1e-5)


@pytest.mark.parametrize("data", [TALL, WIDE], ids=["tall", "wide"])
def test_ridge_path_spans_the_spectrum_and_shares_its_products(data):
    found = jp.path(sparse.csr_array(data.X), data.y, rho=RIDGE, n_lams=12)
    values = np.linalg.eigvalsh(np.cov(data.X.T, bias=True))
    ratios = found.lams[[0, -1]] / [100 * values[-1], values[values > 1e-9][0] / 100]
    assert np.all(np.abs(np.log2(ratios)) <= 0.51)
    assert found.n_iter.max() <= 3
    for lam, each in zip(found.lams, found, strict=True):
        assert_exact(each, Problem(data.X, data.y, lam, RIDGE))


@pytest.mark.usefixtures("x64")
def test_gradient_in_every_input_under_jit():
    problem = TALL.replace(rho=ELASTIC_NET)
    places = np.argwhere(problem.X)

    def score_and_outputs(inputs):
        X = BCOO((inputs["X"][*places.T], places), shape=problem.X.shape)
        found = jp.fit(**inputs | {"X": X}, **problem.options)
        predictions = found.predict(X, offset=inputs["offset"])[:PREDICTED_ROWS]
        outputs = jax.numpy.concatenate([found.coef, found.intercept[None], predictions])
        return score(outputs), outputs

    gradient, outputs = jax.jit(jax.grad(score_and_outputs, has_aux=True))(problem.inputs)
    differences = Differences(problem, outputs)
    for name in gradient:
        tangent = direction(problem, [name])
        tangent["X"] *= problem.X != 0
        assert_close(inner(gradient, tangent), differences.of_score(tangent), floor=1e-7)


@pytest.mark.usefixtures("x64")
def test_dependent_columns_share_a_move():
    problem = with_duplicate(TALL)
    X, unpenalized = sparse.csr_array(problem.X), [0, TALL_BY_PRODUCTS[1] - 1]
    gradient = jax.grad(lambda y: jp.fit(X, y, 100.0, unpenalized=unpenalized).coef[0])(problem.y)
    column = problem.X[:, 0] - problem.X[:, 0].mean()
    assert_close(gradient, column / (column @ column) / 2)
