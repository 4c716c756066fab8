"""celer: coordinate descent on working sets, with dual extrapolation."""

from celer import celer_path


def path(task, tol):
    settings = {} if tol is None else {"tol": tol, "max_iter": 1000, "max_epochs": 1_000_000}
    _, coef, _ = celer_path(
        task.X,
        task.centred_y,
        "lasso",
        alphas=task.lams,
        l1_ratio=task.rho,
        prune=True,  # as in celer's estimators
        **settings,
        **task.lazy_centring,
    )
    return task.with_intercept(coef.T)
