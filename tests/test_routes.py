"""Each fast route is exact by itself. The default chain would hide a failure behind the next."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxpen as jp
from jaxpen.numerics import products
from jaxpen.solvers import driver
from jaxpen.solvers.stale_ridge import respond
from jaxpen.solvers.tableau import Tableau
from tests import calls, problems
from tests.assertions import assert_close, assert_exact
from tests.families import oracles as family_oracles
from tests.families import problems as family_problems
from tests.problems import ELASTIC_NET, LASSO, TALL

pytestmark = pytest.mark.optimized

WIDE = (80, 900)


@pytest.fixture
def only(monkeypatch):
    every_stage = driver.stages

    def keep(method):
        def stages(*arguments):
            kept = [stage for stage in every_stage(*arguments) if stage.method == method]
            assert kept
            return kept

        monkeypatch.setattr(driver, "stages", stages)

    return keep


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")


@pytest.mark.parametrize("shape", [TALL, WIDE])
@pytest.mark.parametrize("rho", [LASSO, ELASTIC_NET])
def test_proximal_steps_and_their_polish(only, shape, rho):
    only("bulk")
    problem = problems.full(shape, lam=0.2, rho=rho)
    assert_exact(calls.fit(problem), problem)


@pytest.mark.parametrize("lam", [0.05, 1e-4], ids=["by_factoring", "by_products"])
def test_many_responses_with_small_and_large_supports(only, lam):
    only("bulk")
    problem = problems.plain((400, 100), lam=lam)
    Y = problem.y[:, None] + np.random.default_rng(1).normal(size=(400, 20))
    fits = jp.fit(problem.X, Y, lam)
    for response in (0, 19):
        fit = jax.tree.map(lambda leaf, response=response: leaf[response], fits)
        assert_exact(fit, problem.replace(y=Y[:, response]))


def test_polish_leaves_nearly_dependent_columns_to_pivoting(only):
    only("bulk")
    with pytest.warns(jp.ConvergenceWarning):
        calls.fit(problems.twins(1e-5, lam=1e-12))


@pytest.mark.parametrize("shape", [TALL, WIDE])
def test_a_gpu_takes_a_path_in_blocks(only, as_on_a_gpu, shape):
    only("bulk")
    problem = problems.full(shape, rho=LASSO)
    for fit in calls.path(problem, n_lams=40, min_ratio=0.03)[1::6]:
        assert_exact(fit, problem.replace(lam=fit.lam))


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_tall_family_takes_a_path_in_blocks(only, family):
    only("abreast")
    problem = family_problems.full(family, (1500, 50))
    for fit in calls.path(problem, n_lams=70, min_ratio=0.01)[3::11]:
        family_oracles.assert_exact(fit, problem.replace(lam=fit.lam))


def test_a_tall_family_with_few_columns_takes_a_path_in_blocks(only):
    only("abreast")
    problem = family_problems.full("poisson", (4000, 9))
    for fit in calls.path(problem, n_lams=70, min_ratio=0.01)[3::22]:
        family_oracles.assert_exact(fit, problem.replace(lam=fit.lam))


@pytest.mark.parametrize("lam", [1.0, 0.3, 2.0])
def test_a_tableau_serves_the_ridge_term_of_another_lambda(x64, lam):
    rng = np.random.default_rng(0)
    X, l2, force = rng.normal(size=(8, 14)), rng.uniform(0.5, 2, 14), rng.normal(size=14)
    gram, support = X.T @ X, np.arange(11)
    tableau = Tableau.unswept(jnp.asarray(gram), jnp.asarray(l2), jnp.asarray(1.0))
    for column in support:
        tableau = tableau.sweep(column, tableau.column(column), 1.0, True)
    response, n_products = respond(tableau, (1 - lam) * l2, force, jnp.asarray(1e-13), 30)

    hessian = gram + lam * np.diag(l2)
    move = np.linalg.solve(hessian[:11, :11], force[:11])
    assert_close(response, np.concatenate([-move, hessian[11:, :11] @ move]), 1e-12)
    assert n_products == 1 if lam == 1 else n_products <= len(support) + 1


def test_an_elastic_net_path_takes_few_steps_for_each_lambda():
    problem = problems.plain(TALL, rho=0.1)
    path = calls.path(problem, min_ratio=0.01)
    assert path.n_iter.mean() < 4
    assert_exact(path[70], problem.replace(lam=path.lams[70]))


@pytest.mark.parametrize("count", [4, 32, 33, 100])
def test_products_are_the_same_in_every_arrangement(x64, count):
    left, right = np.split(np.random.default_rng(0).normal(size=(count + 40, 300)), [count])
    assert_close(products.inner(left, right), left @ right.T, 1e-14)
    assert_close(products.symmetric(products.upper_strips(left)), left @ left.T, 1e-14)
    slope = jax.grad(lambda left: products.inner(left, right).sum())(left)
    assert_close(slope, np.tile(right.sum(axis=0), (count, 1)), 1e-14)


def test_a_coarse_path_of_a_tall_family_is_left_to_the_line_search():
    problem = family_problems.full("poisson", (1500, 50))
    problem = problem.replace(y=problem.y**3)
    for fit in calls.path(problem, np.resize([1e3, 1.0, 1e-3, 0.0], 70))[:4]:
        family_oracles.assert_exact(fit, problem.replace(lam=fit.lam))


def test_batched_factorizations_in_concurrent_chunks_do_not_deadlock():
    halves = np.random.default_rng(0).normal(size=(1200, 60, 80))
    matrices = halves @ halves.mT
    compute_eigenvalues = jp.vmap_in_chunks(jnp.linalg.eigvalsh, chunk_size=200)
    assert_close(compute_eigenvalues(matrices), np.linalg.eigvalsh(matrices), 1e-12)
