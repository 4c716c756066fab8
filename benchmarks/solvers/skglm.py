"""skglm: coordinate descent with Anderson acceleration, or proximal Newton, on working sets."""

import numpy as np
import scipy.sparse
from skglm import ElasticNet, Lasso
from skglm.datafits import Logistic
from skglm.penalties import L1
from skglm.solvers import ProxNewton

from benchmarks.tasks.base import Fits
from benchmarks.tasks.glm_path import GlmPathTask
from benchmarks.tasks.path import PathTask


def path(task, tol):
    settings = _settings(tol) | {"fit_intercept": task.is_sparse}
    model = Lasso(**settings) if task.rho == 1 else ElasticNet(l1_ratio=task.rho, **settings)
    coef = model.path(task.X, task.centred_y, task.lams)[1]
    return task.with_intercept(coef[: task.X.shape[1]].T)


def glm_path(task, tol):
    """The solver of `SparseLogisticRegression`, which has no path of its own, warm-started."""
    solver, signs = ProxNewton(**_settings(tol)), 2 * task.y - 1
    points = [np.zeros(task.X.shape[1] + 1)]  # the intercept comes last
    for lam in task.lams:
        start = points[-1].copy()
        eta = task.X @ start[:-1] + start[-1]
        points.append(solver.solve(task.X, signs, Logistic(), L1(lam), start, eta)[0])
    solution = np.array(points[1:])
    return Fits(solution[:, -1], solution[:, :-1])


def warm_up(task):
    """Have numba compile, on a tiny problem, each version that the task will need."""
    rng = np.random.default_rng(0)
    X = np.asfortranarray(rng.standard_normal((20, 30)), dtype=task.X.dtype)
    lams = np.array([0.1, 0.01], dtype=X.dtype)
    if isinstance(task, GlmPathTask):
        glm_path(GlmPathTask(X, (X[:, 0] > 0).astype(X.dtype), lams, task.family), tol=None)
        return
    X = scipy.sparse.csc_array(X) if task.is_sparse else X
    for rho in getattr(task, "rhos", [1.0]):
        path(PathTask(X, X.sum(axis=1), lams, rho), tol=None)


def _settings(tol):
    return {} if tol is None else {"tol": tol, "max_iter": 1000}
