"""Seeded draws that reach every solver, on degenerate X, judged by a KKT test in NumPy.

Each draw is a batch of responses, with shared or with their own weights. Every fit in it must be
a minimizer, and must equal the same fit alone in its fitted values and objective.
"""

import collections
from typing import NamedTuple

import jax
import numpy as np
import pytest
import scipy.sparse

import jaxpen as jp
from jaxpen.solvers import affordable, driver
from tests.audit.matrices import draw_matrix
from tests.audit.scaled import Scaled
from tests.families.problems import GlmProblem, draw_response

pytestmark = pytest.mark.optimized


class Route(NamedTuple):
    methods: tuple[str, ...]
    """Stages that some draw must run. A repeated name stands for several working-set sizes."""
    shape: tuple[int, int]
    lam_ratios: tuple[float, ...]
    """Relative to the lambda at which a standardized column first enters."""
    rho: float = 1.0
    family: str = "gaussian"
    response_count: int = 3
    platform: str = "cpu"
    is_matrix_free: bool = False


PATH = tuple(np.geomspace(1, 0.01, 12))
ROUTES = {
    "single_lambda": Route(("bulk",), (60, 700), (0.05,), response_count=24),
    "shared_gram": Route(("bulk",), (120, 40), PATH[::4], response_count=24),
    "all_columns": Route(("all_columns",), (120, 40), PATH, rho=0.5),
    "second_working_set": Route(("screened", "screened"), (480, 900), PATH[::2], response_count=2),
    "dual": Route(("screened", "dual"), (30, 400), PATH[::3], rho=0.02),
    "tall_ridge": Route(("ridge",), (120, 40), PATH[::3], rho=0.0),
    "wide_ridge": Route(("ridge",), (30, 400), PATH[::3], rho=0.0),
    "minimum_norm": Route(("min_norm",), (30, 50), (0.0,)),
    "blocked_newton": Route(("abreast",), (2000, 20), PATH, family="poisson"),
    "newton_working_set": Route(("screened",), (60, 700), PATH[:8], family="binomial"),
    "newton_dual": Route(("dual",), (30, 80), PATH[::3], rho=0.0, family="binomial"),
    "newton_minimum_norm": Route(("shorten",), (120, 6), (0.0,), family="gamma"),
    "matrix_free": Route(("matrix_free",), (80, 300), PATH[:7:2], is_matrix_free=True),
    "shifted_ridge": Route(("shifted_ridge",), (80, 300), PATH[::3], rho=0.0, is_matrix_free=True),
    "gpu_wide": Route(("bulk",), (60, 700), PATH, platform="gpu"),
    "gpu_tall": Route(("bulk",), (120, 40), PATH, rho=0.5, platform="gpu"),
}


def draw_batch(route, seed, has_own_weights):
    """Return one problem for each response, and the lambdas (T, K)."""
    rng = np.random.default_rng([seed, *route.shape])
    X, _ = draw_matrix(rng, route.shape, "float64")
    n, p = X.shape
    if seed % 3 == 1:
        X = X * 10 ** rng.uniform(-3, 3, p)
    if seed % 3 == 2:  # Half of the columns are combinations of five others.
        X[:, p // 2 :] = X[:, rng.integers(p // 2, size=5)] @ rng.integers(-1, 2, (5, p - p // 2))
    deviations = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
    standardized = (X - X.mean(axis=0)) / deviations

    problems, lams, weights = [], [], 1.0 + rng.poisson(1.0, n)
    for _ in range(route.response_count):
        signal = np.clip(standardized[:, rng.integers(p, size=4)] @ rng.normal(0, 0.4, 4), -3, 3)
        is_gaussian = route.family == "gaussian"
        y = signal + rng.normal(size=n) if is_gaussian else draw_response(rng, route.family, signal)
        if has_own_weights:
            weights = rng.poisson(1.0 if min(n, p) < 400 else 3.0, n).astype(float)
        problems.append(GlmProblem(X, y, rho=route.rho, weights=weights, family=route.family))
        scale = np.median(deviations[np.isfinite(deviations)])
        entry = np.abs((y - y.mean()) @ standardized).max() / n
        unit = entry * scale / route.rho if route.rho else scale**2
        lams.append(unit * np.array(route.lam_ratios))
    # Only a lambda that all responses share takes the route for a single lambda.
    return problems, np.array(lams[:1] * len(lams) if len(route.lam_ratios) == 1 else lams)


def solve(route, problems, lams, has_own_weights):
    """Return the coefficients (T, K, p) from one call. One problem is solved without a batch."""
    X = problems[0].X
    y = np.column_stack([problem.y for problem in problems]).squeeze()
    weights = np.column_stack([problem.weights for problem in problems]).squeeze()
    path = jp.path(
        scipy.sparse.csc_array(X) if route.is_matrix_free else X,
        y,
        lams[0] if 1 in lams.shape else lams,
        route.rho,
        weights=weights if has_own_weights else problems[0].weights,
        family=route.family,
    )
    return path.coef.reshape(len(problems), -1, X.shape[1])


@pytest.fixture
def stages_run(route, monkeypatch):
    """Force the route's platform and storage, and collect the stages that run."""
    stages, run = set(), driver._run
    monkeypatch.setattr(driver, "_run", lambda stage, *rest: stages.add(stage) or run(stage, *rest))
    monkeypatch.setattr(jax, "default_backend", lambda: route.platform)
    if route.is_matrix_free:
        monkeypatch.setattr(affordable, "SMALL_WORK", 0)
        monkeypatch.setattr(affordable, "PRODUCTS_WORTH", 0)
    return stages


def verify_batch(route, seed, has_own_weights):
    problems, lams = draw_batch(route, seed, has_own_weights)
    batch = solve(route, problems, lams, has_own_weights)
    for response, (problem, coefs) in enumerate(zip(problems, batch, strict=True)):
        alone = solve(route, [problem], lams[response, None], False)[0] if response < 3 else coefs
        for lam, coef, expected_coef in zip(lams[response], coefs, alone, strict=True):
            scaled = Scaled.of(problem.replace(lam=lam))
            actual, expected = (
                scaled.with_best_intercept(np.append(0, each / scaled.coef_units))
                for each in (coef, expected_coef)
            )
            label = f"seed {seed}, response {response}, lam {lam:.3g}"
            assert scaled.least_slopes(actual).min() > -1e-9, label
            assert abs(scaled.objective(actual) - scaled.objective(expected)) < 1e-9, label
            assert np.abs(scaled.design @ (actual - expected)).max() < 1e-6, label


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_a_batch_is_optimal_and_equals_its_single_fits(route, stages_run, is_full_audit):
    for seed in range(30 if is_full_audit else 3):
        verify_batch(route, seed, has_own_weights=route is not ROUTES["shared_gram"])
        if is_full_audit:
            verify_batch(route, seed, has_own_weights=route is ROUTES["shared_gram"])
    assert collections.Counter(route.methods) <= collections.Counter(s.method for s in stages_run)
