"""scikit-learn's coordinate descent, its logistic regression and its RidgeCV."""

from functools import partial

import numpy as np
from sklearn import config_context
from sklearn.linear_model import Lasso, LogisticRegression, RidgeCV, enet_path

from benchmarks.tasks.base import Fits, concatenate


def path(task, tol, **options):
    # The default precompute="auto" uses the Gram matrix when X is tall.
    _, coef, _ = enet_path(
        task.X,
        task.centred_y,
        l1_ratio=task.rho,
        alphas=task.lams,
        copy_X=False,
        **_settings(tol),
        **task.lazy_centring,
        **options,
    )
    return task.with_intercept(coef.T)


def glm_path(task, tol):
    # Only saga has an L1 penalty that spares the intercept. It reads X by rows.
    model = LogisticRegression(
        l1_ratio=1.0, solver="saga", warm_start=True, random_state=0, **_settings(tol)
    )
    X, fits = np.ascontiguousarray(task.X), []
    for lam in task.lams:
        model.set_params(C=1 / (len(X) * lam)).fit(X, task.y)
        fits.append(Fits(model.intercept_.copy(), model.coef_.copy()))
    return concatenate(fits)


def responses(task, tol):
    model = Lasso(task.lam, precompute=True, **_settings(tol)).fit(task.X, task.Y)
    return Fits(model.intercept_, model.coef_)


def problems(task, tol):
    # Validating each small problem would cost more than solving it, so do it once for all.
    np.asarray_chkfinite(task.X)
    with config_context(skip_parameter_validation=True):
        return task.by_paths(partial(path, tol=tol, check_input=False, precompute=False))


def ridge_loo(task, tol):
    model = RidgeCV(task.sum_lams, alpha_per_target=True, store_cv_results=True)
    return model.fit(task.X, task.Y).cv_results_.mean(axis=0)


def _settings(tol):
    return {} if tol is None else {"tol": tol, "max_iter": 1_000_000}
