"""The problem written out in plain NumPy and in cvxpy. Nothing here uses jaxpen."""

import dataclasses

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet, Ridge

from tests.problems import neutral_keywords


@dataclasses.dataclass(frozen=True)
class StandardForm:
    """multiplier * (sum(w r^2) / 2 + sum(l1 |b|) + sum(l2 b^2) / 2), with sum(w) = 1.

    X and y are centred if there is an intercept. An excluded column has both bounds at zero.
    """

    X: np.ndarray
    y: np.ndarray
    X_mean: np.ndarray
    y_mean: float
    w: np.ndarray
    l1: np.ndarray
    l2: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    multiplier: float

    def intercept(self, coef):
        return self.y_mean - self.X_mean @ coef


def standard_form(problem):
    given = neutral_keywords(problem.X.shape) | problem.inputs
    given = {name: np.asarray(value, dtype=float) for name, value in given.items()}
    X, y = given["X"], given["y"] - given["offset"]
    total_weight = given["weights"].sum()
    w = given["weights"] / total_weight
    X_mean = w @ X if problem.fit_intercept else np.zeros(X.shape[1])
    y_mean = w @ y if problem.fit_intercept else 0.0

    constant = np.ptp(X[w != 0], axis=0) == 0
    deviation = np.sqrt(w @ (X - w @ X) ** 2)
    scale = np.where(constant, 1.0, deviation) if problem.standardize else 1.0

    excluded = np.isinf(given["penalty_factor"])
    factor = np.where(excluded, 1.0, given["penalty_factor"])
    l1, l2 = given["lam"] * given["rho"], given["lam"] * (1 - given["rho"])
    multiplier = 1.0
    if problem.convention == "sum":
        l1, l2, multiplier = l1 / (2 * total_weight), l2 / total_weight, 2 * total_weight
    elif problem.convention == "mean":
        l1, multiplier = l1 / 2, 2.0
    elif problem.convention == "glmnet":
        l2 = l2 / np.sqrt(w @ (y - y_mean) ** 2)
        factor = factor / factor.mean()
        excluded = excluded | constant

    return StandardForm(
        X=np.where(constant & problem.fit_intercept, 0.0, X - X_mean),
        y=y - y_mean,
        X_mean=X_mean,
        y_mean=y_mean,
        w=w,
        l1=l1 * factor * scale,
        l2=l2 * factor * scale**2,
        lower=np.where(excluded, 0.0, given["lower"]),
        upper=np.where(excluded, 0.0, given["upper"]),
        multiplier=multiplier,
    )


def loss_and_penalty(problem, intercept, coef):
    form = standard_form(problem)
    residual = form.y - form.X @ coef + (form.intercept(coef) - intercept)
    loss = form.w @ residual**2 / 2
    penalty = form.l1 @ np.abs(coef) + form.l2 @ coef**2 / 2
    return form.multiplier * loss, form.multiplier * penalty


def objective(problem, coef):
    """The objective at `coef` and the best intercept for it."""
    intercept = standard_form(problem).intercept(coef)
    return sum(loss_and_penalty(problem, intercept, coef))


def touches(coef, bound):
    return np.isclose(coef, bound, rtol=1e-6, atol=0)


def kkt_violation(problem, coef):
    """The steepest feasible descent along one column, in units of that column and of y."""
    form = standard_form(problem)
    at_lower, at_upper = touches(coef, form.lower), touches(coef, form.upper)
    if np.any((coef < form.lower) & ~at_lower) or np.any((coef > form.upper) & ~at_upper):
        return np.inf
    gradient = form.l2 * coef - (form.w * (form.y - form.X @ coef)) @ form.X
    slope_up = gradient + np.where(coef >= 0, form.l1, -form.l1)
    slope_down = -gradient + np.where(coef <= 0, form.l1, -form.l1)
    slope = np.minimum(np.where(at_upper, 0, slope_up), np.where(at_lower, 0, slope_down))
    unit = np.sqrt((form.w @ form.X**2 + form.l2) * (form.w @ form.y**2))
    return np.max(np.maximum(-slope, 0) / np.where(unit > 0, unit, 1.0))


@dataclasses.dataclass(frozen=True)
class ActiveSet:
    """The sign of each coefficient, and the bound that holds it, if any."""

    sign: np.ndarray
    at_lower: np.ndarray
    at_upper: np.ndarray

    @classmethod
    def of(cls, problem, coef):
        form = standard_form(problem)
        return cls(np.sign(coef), touches(coef, form.lower), touches(coef, form.upper))

    @property
    def free(self):
        return (self.sign != 0) & ~self.at_lower & ~self.at_upper


def closed_form(problem, active):
    """The stationary point on an active set: the minimizer, if it also passes the KKT check."""
    form = standard_form(problem)
    coef = np.select([active.at_lower, active.at_upper], [form.lower, form.upper], 0.0)
    free = active.free
    X = form.X[:, free]
    hessian = (X.T * form.w) @ X + np.diag(form.l2[free])
    target = (form.w * (form.y - form.X @ coef)) @ X - (form.l1 * active.sign)[free]
    size = np.sqrt(np.diag(hessian))
    coef[free] = np.linalg.solve(hessian / np.outer(size, size), target / size) / size
    return coef


def minimum_norm(problem):
    """The least-squares coefficients with the smallest norm of s_j b_j."""
    form = standard_form(problem)
    root_w = np.sqrt(form.w)
    deviation = np.sqrt(form.w @ (problem.X - form.w @ problem.X) ** 2)
    scale = deviation if problem.standardize else 1.0
    design = root_w[:, None] * form.X / scale
    return np.linalg.lstsq(design, root_w * form.y, rcond=1e-10)[0] / scale


def solve_with_cvxpy(problem):
    cp = pytest.importorskip("cvxpy")  # GPU images lack it.
    form = standard_form(problem)
    coef = cp.Variable(len(form.l1))
    loss = cp.sum_squares(cp.multiply(np.sqrt(form.w), form.y - form.X @ coef)) / 2
    penalty = form.l1 @ cp.abs(coef) + form.l2 @ cp.square(coef) / 2
    bounds = [coef >= np.maximum(form.lower, -1e3), coef <= np.minimum(form.upper, 1e3)]
    program = cp.Problem(cp.Minimize(loss + penalty), bounds)
    program.solve(solver=cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
    return coef.value


def solve_with_sklearn(problem):
    """A fitted estimator. Only weights and `fit_intercept` carry over."""
    X, y = np.asarray(problem.X, dtype=float), np.asarray(problem.y, dtype=float)
    if problem.rho == 0:
        total_weight = len(y) if problem.weights is None else problem.weights.sum()
        model = Ridge(problem.lam * total_weight, solver="svd")
    else:
        model = ElasticNet(problem.lam, l1_ratio=problem.rho, tol=1e-13, max_iter=1_000_000)
    model.set_params(fit_intercept=problem.fit_intercept)
    return model.fit(X, y, sample_weight=problem.weights)
