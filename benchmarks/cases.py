"""The benchmark cases: the data of each, and the solvers that can do the job."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.data import correlated_design, sparse_design, sparse_response
from benchmarks.tasks.base import Task
from benchmarks.tasks.cross_validation import CrossValidationTask
from benchmarks.tasks.glm_cross_validation import GlmCrossValidationTask
from benchmarks.tasks.glm_path import GlmPathTask, glm_lam_grid
from benchmarks.tasks.gradient import GradientTask
from benchmarks.tasks.path import PathTask, lam_grid, lam_max
from benchmarks.tasks.problems import ProblemsTask
from benchmarks.tasks.responses import ResponsesTask
from benchmarks.tasks.ridge_loo import RidgeLooTask

SEED = 0
PATH_SOLVERS = ("jaxpen", "lars", "glmnet", "adelie", "sklearn", "celer", "skglm", "glum")
TALL_SOLVERS = ("jaxpen", "sklearn", "lars", "glmnet", "adelie", "celer", "skglm", "glum")
BATCH_SOLVERS = ("jaxpen", "sklearn", "adelie", "celer", "skglm")
SPARSE_SOLVERS = ("jaxpen", "glmnet", "adelie", "celer", "skglm", "sklearn")
# celer's logistic regression has no intercept.
LOGISTIC_SOLVERS = ("jaxpen", "glmnet", "adelie", "skglm", "glum", "sklearn")


@dataclass(frozen=True)
class Case:
    work: str
    build: Callable[..., Task]  # takes the arrays of `data_set`, if there is one
    solvers: tuple[str, ...]  # likely winners first, so that slow peers are cut off early
    data_set: str | None = None
    also_float32: bool = False
    time_limit: float = 40.0


def synthetic_path(n: int, p: int, correlation: float, min_ratio: float = 0.01) -> PathTask:
    rng = np.random.default_rng(SEED)
    X = correlated_design(rng, n, p, correlation)
    y = sparse_response(rng, X, n_true=50)
    return PathTask(X, y, lam_grid(X, y, min_ratio))


def sparse_path(n: int, p: int, density: float) -> PathTask:
    rng = np.random.default_rng(SEED)
    X = sparse_design(rng, n, p, density)
    y = sparse_response(rng, X, n_true=50)
    return PathTask(X, y, lam_grid(X, y))


def real_path(data: dict[str, np.ndarray]) -> PathTask:
    X, y = data["X"], data["y"]
    return PathTask(X, y, lam_grid(X, y))


def many_responses(count: int = 2000) -> ResponsesTask:
    rng = np.random.default_rng(SEED)
    X = correlated_design(rng, 1000, 300, correlation=0.6)
    Y = np.column_stack([sparse_response(rng, X, n_true=20) for _ in range(count)])
    return ResponsesTask(X, Y, lam=0.02)


def many_problems(count: int = 2000) -> ProblemsTask:
    rng = np.random.default_rng(SEED)
    designs = [correlated_design(rng, 100, 30, correlation=0.6) for _ in range(count)]
    responses = [sparse_response(rng, X, n_true=5) for X in designs]
    return ProblemsTask(np.stack(designs), np.stack(responses), lam=0.05)


def validation_gradient() -> GradientTask:
    n = 200
    rng = np.random.default_rng(SEED)
    X = correlated_design(rng, 2 * n, 3000, correlation=0.6)
    y = sparse_response(rng, X, n_true=20)
    X = (X - X[:n].mean(axis=0)) / X[:n].std(axis=0)
    return GradientTask(X[:n], y[:n], X[n:], y[n:], lam=0.1 * lam_max(X[:n], y[:n]))


def ridge_loo(data: dict[str, np.ndarray]) -> RidgeLooTask:
    rng = np.random.default_rng(SEED)
    X = data["X"]
    Y = np.column_stack([sparse_response(rng, X, n_true=50) for _ in range(100)])
    return RidgeLooTask(X, Y, lams=np.geomspace(1e3, 1e-2, 50))


def trait_cv(data: dict[str, np.ndarray]) -> CrossValidationTask:
    X, Y = data["X"], data["Y"]
    return CrossValidationTask(X, Y, lam_grid(X, Y), rhos=(1.0, 0.5), folds=data["foldid"])


def claims_cv(data: dict[str, np.ndarray]) -> GlmCrossValidationTask:
    X, y, offset = data["X"], data["y"].astype(np.float64), data["offset"]
    folds = np.random.default_rng(SEED).permutation(len(y)) % 5
    lams = glm_lam_grid(X, y, "poisson", offset)
    return GlmCrossValidationTask(X, y[:, None], lams, (1.0,), folds, "poisson", offset)


def logistic_path(n: int, p: int) -> GlmPathTask:
    rng = np.random.default_rng(SEED)
    X = correlated_design(rng, n, p, correlation=0.6)
    y = (sparse_response(rng, X, n_true=50) > 0).astype(np.float64)
    return GlmPathTask(X, y, glm_lam_grid(X, y, "binomial"), "binomial")


CASES = {
    "wide": Case(
        "lasso path, 1000 x 20000, correlation 0.6",
        partial(synthetic_path, 1000, 20000, correlation=0.6),
        PATH_SOLVERS,
    ),
    "small": Case(
        "lasso path, 100 x 5000, correlation 0.6",
        partial(synthetic_path, 100, 5000, correlation=0.6),
        PATH_SOLVERS,
    ),
    "riboflavin": Case("lasso path, 71 x 4088", real_path, PATH_SOLVERS, data_set="riboflavin"),
    "wheat": Case("lasso path, 599 x 1279", real_path, PATH_SOLVERS, data_set="wheat"),
    "gasoline": Case("lasso path, 60 x 401", real_path, PATH_SOLVERS, data_set="gasoline"),
    "mice": Case(
        "lasso path, 1814 x 10346", real_path, PATH_SOLVERS, data_set="mice", time_limit=120.0
    ),
    "tall": Case(
        "lasso path, 20000 x 500, correlation 0.8",
        partial(synthetic_path, 20000, 500, correlation=0.8, min_ratio=1e-4),
        TALL_SOLVERS,
    ),
    # LARS takes no sparse X, and glum would form the 200000 x 200000 Hessian.
    "sparse": Case(
        "lasso path, 20000 x 200000 at 0.1% density",
        partial(sparse_path, 20000, 200000, density=0.001),
        SPARSE_SOLVERS,
    ),
    "responses": Case("one X of 1000 x 300, 2000 responses", many_responses, BATCH_SOLVERS),
    "problems": Case(
        "vmap over 2000 problems of 100 x 30",
        many_problems,
        (*BATCH_SOLVERS, "jaxpen-vmap", "jaxopt"),
        also_float32=True,
    ),
    "gradient": Case(
        "validation loss and its derivative in lam, 200 x 3000",
        validation_gradient,
        ("jaxpen", "jaxpen-fit", "jaxopt"),
        also_float32=True,
    ),
    # himalaya has no leave-one-out shortcut: it would factorize the kernel once for each row.
    "ridge-loo": Case(
        "ridge leave-one-out, mice 1814 x 10346, 100 simulated responses, 50 lambdas",
        ridge_loo,
        ("jaxpen", "sklearn"),
        data_set="mice",
    ),
    "cv": Case(
        "wheat, 4 traits, 10 folds, lasso and rho 0.5",
        trait_cv,
        ("jaxpen", "glmnet", "adelie", "sklearn", "celer", "skglm"),
        data_set="wheat",
        time_limit=600.0,
    ),
    # skglm and scikit-learn take no offset, and celer has no Poisson loss.
    "poisson-cv": Case(
        "Poisson lasso with an offset, datacar 67856 x 27, 5 folds",
        claims_cv,
        ("jaxpen", "glum", "glmnet", "adelie"),
        data_set="datacar",
        time_limit=120.0,
    ),
    "logistic-wide": Case(
        "logistic lasso path, 500 x 10000, correlation 0.6",
        partial(logistic_path, 500, 10000),
        LOGISTIC_SOLVERS,
        time_limit=120.0,
    ),
    "logistic-tall": Case(
        "logistic lasso path, 50000 x 200, correlation 0.6",
        partial(logistic_path, 50000, 200),
        LOGISTIC_SOLVERS,
        time_limit=120.0,
    ),
}

# Large enough to fill a GPU, so they run only when named.
ON_REQUEST = {
    "responses-100k": Case(
        "one X of 1000 x 300, 100000 responses",
        partial(many_responses, 100_000),
        BATCH_SOLVERS,
        time_limit=120.0,
    ),
    "problems-100k": Case(
        "100000 problems of 100 x 30",
        partial(many_problems, 100_000),
        (*BATCH_SOLVERS, "jaxpen-vmap"),
        time_limit=120.0,
    ),
}
