"""Duality gaps in plain NumPy, independent of every solver."""

import numpy as np
import scipy.sparse

from benchmarks.families import Family


def worst_relative_gap(X, y, intercept, coef, lam, rho=1.0) -> float:
    """The largest duality gap of K fits, each divided by its intercept-only objective.

    `coef` is (K, p). `y` is (n,) or (K, n), and `lam` and `intercept` are scalars or (K,).
    """
    X = X.astype(np.float64) if scipy.sparse.issparse(X) else np.asarray(X, np.float64)
    y, intercept, coef = (np.asarray(array, np.float64) for array in (y, intercept, coef))
    if not (np.isfinite(coef).all() and np.isfinite(intercept).all()):
        return np.inf
    n = X.shape[0]
    lam = np.broadcast_to(lam, len(coef))
    l1_weight, l2_weight = lam * rho, lam * (1 - rho)

    residual = y - intercept.reshape(-1, 1) - coef @ X.T
    penalty = l1_weight * np.abs(coef).sum(axis=1) + l2_weight / 2 * (coef**2).sum(axis=1)
    primal = (residual**2).mean(axis=1) / 2 + penalty

    # The free intercept requires a dual point that sums to zero.
    dual_point = residual - residual.mean(axis=1, keepdims=True)
    correlation = np.abs(dual_point @ X) / n
    linear_term = (dual_point * y).mean(axis=1)
    quadratic_term = (dual_point**2).mean(axis=1) / 2

    shrinkage = l1_weight / np.maximum(correlation.max(axis=1), l1_weight)
    dual = shrinkage * linear_term - shrinkage**2 * quadratic_term
    if rho < 1:
        # With a ridge part the unshrunk point is feasible too, and near the optimum it is better.
        excess = np.maximum(correlation - l1_weight[:, None], 0)
        penalty_conjugate = (excess**2).sum(axis=1) / (2 * l2_weight)
        dual = np.maximum(dual, linear_term - quadratic_term - penalty_conjugate)

    null_objective = y.var(axis=-1) / 2
    return float(np.max((primal - dual) / null_objective))


def worst_relative_glm_gap(family: Family, X, y, offset, intercept, coef, lams) -> float:
    """The same for the lasso under a family. `y` and `offset` are (n,), and `lams` is (K,)."""

    def gap(intercept, coef, lam):
        eta = offset + intercept + X @ coef
        primal = family.loss(y, eta).mean() + lam * np.abs(coef).sum()

        # Unlike centring, moving the intercept keeps the dual point in the conjugate's domain.
        residual = y - family.mean(family.with_best_intercept(y, eta))
        if not abs(residual.mean()) <= 1e-12 * y.mean():  # too wild a fit to give a dual point
            return np.inf
        dual_point = residual * lam / max(np.abs(residual @ X).max() / len(X), lam)
        dual = family.conjugate(y) - family.conjugate(y - dual_point) - dual_point * offset
        return primal - dual.mean()

    null_objective = family.loss(y, family.with_best_intercept(y, offset)).mean()
    gaps = [gap(*fit) for fit in zip(intercept, coef, lams, strict=True)]
    return float(np.max(gaps) / null_objective)
