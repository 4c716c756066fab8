"""The families written out in NumPy, and assertions built on them. Nothing here uses jaxpen."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, xlogy
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mean_tweedie_deviance

from tests.assertions import assert_close
from tests.families.problems import TWEEDIE, TWEEDIE_POWER
from tests.oracles import ActiveSet, standard_form

POWERS = {"poisson": 1.0, "gamma": 2.0, TWEEDIE: TWEEDIE_POWER}


def deviations(problem):
    form = standard_form(problem)
    return np.sqrt(form.w @ form.X**2)


def linear_predictor(problem, intercept, coef):
    return intercept + problem.X @ coef + (0 if problem.offset is None else problem.offset)


def mean(family, eta):
    return expit(eta) if family == "binomial" else np.exp(eta)


def mean_deviance(family, y, mu, weights):
    if family == "binomial":
        return 2 * np.average(xlogy(y, y / mu) + xlogy(1 - y, (1 - y) / (1 - mu)), weights=weights)
    return mean_tweedie_deviance(y, mu, sample_weight=weights, power=POWERS[family])


def slope_and_curvature(problem, eta):
    """The first two derivatives of each row's loss in its linear predictor."""
    y, mu = problem.y, mean(problem.family, eta)
    if problem.family == "binomial":
        return mu - y, mu * (1 - mu)
    power = POWERS[problem.family]
    return (mu - y) * mu ** (1 - power), ((2 - power) * mu + (power - 1) * y) * mu ** (1 - power)


def kkt_violation(problem, intercept, coef):
    """The steepest feasible descent along one column or the intercept, in that column's units."""
    form, active = standard_form(problem), ActiveSet.of(problem, coef)
    if np.any((coef < form.lower) & ~active.at_lower | (coef > form.upper) & ~active.at_upper):
        return np.inf
    slope = form.w * slope_and_curvature(problem, linear_predictor(problem, intercept, coef))[0]
    gradient = slope @ form.X + form.l2 * coef
    up = np.where(active.at_upper, 0, gradient + np.where(coef >= 0, form.l1, -form.l1))
    down = np.where(active.at_lower, 0, -gradient + np.where(coef <= 0, form.l1, -form.l1))
    unit = np.sqrt(form.w @ form.X**2)
    along_columns = np.max(-np.minimum(up, down) / np.where(unit > 0, unit, 1.0))
    return max(along_columns, abs(slope.sum()) if problem.fit_intercept else abs(intercept))


def minimizer_near(problem, intercept, coef):
    """Newton's method on the active set of `coef`, and a proof that it ends at the minimizer."""
    coef = np.asarray(coef, dtype=float)
    form, active = standard_form(problem), ActiveSet.of(problem, coef)
    coef = np.select([active.at_lower, active.at_upper], [form.lower, form.upper], coef)
    point = np.append(float(intercept), coef)
    free = np.append(problem.fit_intercept, active.free)
    design = np.column_stack([np.ones(len(problem.X)), problem.X])[:, free]
    l1, l2 = np.append(0, form.l1 * active.sign)[free], np.append(0, form.l2)[free]
    for _ in range(8):
        eta = linear_predictor(problem, point[0], point[1:])
        slope, curvature = slope_and_curvature(problem, eta)
        gradient = (form.w * slope) @ design + l1 + l2 * point[free]
        hessian = (design.T * form.w * curvature) @ design + np.diag(l2)
        point[free] -= np.linalg.solve(hessian, gradient)
    assert kkt_violation(problem, point[0], point[1:]) <= 1e-9
    return point[0], point[1:]


def assert_exact(fit, problem):
    assert fit.converged
    intercept, coef = minimizer_near(problem, fit.intercept, fit.coef)
    assert_close(fit.coef, coef)
    assert_close(fit.intercept, intercept, floor=1e-6)


def lam_max(problem):
    """For a problem with an intercept, in which every column is penalized and unbounded."""
    form = standard_form(problem.replace(lam=1.0))

    def slope(intercept):
        return form.w * slope_and_curvature(problem, intercept + problem.offset)[0]

    intercept = brentq(lambda intercept: slope(intercept).sum(), -20, 20, xtol=1e-15)
    return np.max(np.abs(slope(intercept) @ problem.X) / form.l1)


def logistic_regression(strength, **options):
    """scikit-learn's, whose `alpha` penalizes the summed loss."""
    return LogisticRegression(alpha=strength, **options)
