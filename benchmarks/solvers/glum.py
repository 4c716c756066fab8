"""glum: iteratively reweighted least squares around coordinate descent."""

from glum import GeneralizedLinearRegressor

from benchmarks.tasks.base import Fits


def path(task, tol):
    return _solve(task, tol, l1_ratio=task.rho)


def glm_path(task, tol):
    return _solve(task, tol, task.offset, l1_ratio=1.0, family=task.family)


def _solve(task, tol, offset=None, **options):
    settings = {} if tol is None else {"gradient_tol": tol, "max_iter": 1000}
    model = GeneralizedLinearRegressor(
        alpha=task.lams.tolist(), alpha_search=True, **options, **settings
    )
    model.fit(task.X, task.y, offset=offset)
    return Fits(model.intercept_path_, model.coef_path_)
