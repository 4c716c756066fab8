"""Cases drawn at random from a seed, so that nothing can have been tuned to them."""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.cases import Case
from benchmarks.data import correlated_design, sparse_response, standardize
from benchmarks.tasks.base import Task
from benchmarks.tasks.glm_path import GlmPathTask, glm_lam_grid
from benchmarks.tasks.path import PathTask, lam_grid

MOST_ENTRIES = 3_000_000
INTERFACES = ("jaxpen", "jaxpen-jax", "jaxpen-jit")
PEERS = ("adelie", "glmnet", "sklearn", "celer", "skglm", "glum")


def equicorrelated(rng: np.random.Generator, n: int, p: int) -> np.ndarray:
    return standardize(rng.standard_normal((n, p)) + rng.standard_normal((n, 1)))


def low_rank(rng: np.random.Generator, n: int, p: int) -> np.ndarray:
    factors = rng.standard_normal((n, 10)) @ rng.standard_normal((10, p))
    return standardize(factors + 0.5 * rng.standard_normal((n, p)))


DESIGNS = {
    "independent": partial(correlated_design, correlation=0.0),
    "spectra": partial(correlated_design, correlation=0.99),
    "equicorrelated": equicorrelated,
    "low-rank": low_rank,
}


def draw_case(seed: int, number: int) -> Case:
    rng = np.random.default_rng([seed, number])
    n = round(np.exp(rng.uniform(np.log(50), np.log(20_000))))
    p = round(np.exp(rng.uniform(np.log(20), np.log(min(20_000, MOST_ENTRIES / n)))))
    design, order = rng.choice(list(DESIGNS)), rng.choice(["C", "F"])
    model = rng.choice(["lasso", "lasso", "elastic net", "logistic lasso"])
    rho = rng.choice([0.5, 0.1]) if model == "elastic net" else 1.0
    is_path, is_narrow = rng.random() < 0.6, rng.random() < 0.2

    def build() -> Task:
        X = np.asarray(DESIGNS[design](rng, n, p), order=order)
        y = sparse_response(rng, X, n_true=min(20, p // 2))
        if model == "logistic lasso":
            y = (y > 0).astype(np.float64)
            task = GlmPathTask(X, y, glm_lam_grid(X, y, "binomial"), "binomial")
        else:
            task = PathTask(X, y, lam_grid(X, y) / rho, rho)
        task = task if is_path else replace(task, lams=task.lams[60:61])
        return task.in_float32() if is_narrow else task

    peers = ("lars", *PEERS) if model == "lasso" else PEERS
    if model == "logistic lasso":
        peers = tuple(name for name in peers if name != "celer")
    elif not is_path:
        peers = ("jaxpen-sklearn", *peers)
    work = f"{model} {'path' if is_path else 'fit'}, {n} x {p}, {design}, {order} order"
    work += f", rho {rho}" * (model == "elastic net") + ", float32" * is_narrow
    return Case(work, build, (*INTERFACES, *peers))
