"""Cross-validation by explicit refits on copied rows. Nothing here uses jaxpen."""

from typing import NamedTuple

import numpy as np

from tests import oracles

LAMS = np.geomspace(0.8, 0.02, 8)
K = len(LAMS)


def labels(problem):
    return np.arange(len(problem.y)) % 5


def pairs_of(labels):
    return [(np.flatnonzero(labels != k), np.flatnonzero(labels == k)) for k in np.unique(labels)]


def on_rows(problem, rows):
    per_row = {name: value[rows] for name, value in problem.per_row_data.items()}
    return problem.replace(X=problem.X[rows], y=problem.y[rows], **per_row)


def minimizer(problem):
    """The intercept and coefficients. Ridge takes any keyword but bounds, the rest only some."""
    form = oracles.standard_form(problem)
    if problem.rho == 0:
        weighted = form.X.T * form.w
        coef = np.linalg.solve(weighted @ form.X + np.diag(form.l2), weighted @ form.y)
    else:
        scale = np.sqrt(form.w @ form.X**2) if problem.standardize else 1.0
        coef = oracles.solve_with_sklearn(problem.replace(X=problem.X / scale)).coef_ / scale
        assert oracles.kkt_violation(problem, coef) < 1e-8
    return form.intercept(coef), coef


def relaxed(problem, gamma):
    """The blend of the minimizer with least squares on its support."""
    form, (_, penalized) = oracles.standard_form(problem), minimizer(problem)
    root_w, support, free = np.sqrt(form.w), penalized != 0, np.zeros_like(penalized)
    free[support] = np.linalg.lstsq(root_w[:, None] * form.X[:, support], root_w * form.y)[0]
    coef = gamma * penalized + (1 - gamma) * free
    return form.intercept(coef), coef


class Curve(NamedTuple):
    lams: np.ndarray
    errors: np.ndarray
    """(F, K)."""
    fold_weights: np.ndarray
    predictions: np.ndarray
    """(K, n), averaged over the folds that hold each row out."""

    def standard_error(self, values):
        deviations = values - np.average(values, 0, self.fold_weights)
        return np.sqrt(np.average(deviations**2, 0, self.fold_weights) / (len(values) - 1))

    @property
    def mean(self):
        return np.average(self.errors, 0, self.fold_weights)

    @property
    def se(self):
        return self.standard_error(self.errors)

    @property
    def best(self):
        return self.mean.argmin()

    @property
    def paired_se(self):
        return self.standard_error(self.errors - self.errors[:, [self.best]])

    def largest_lam_within(self, margin):
        return self.lams[self.mean <= self.mean.min() + margin].max()


def cross_validate(problem, pairs=None, lams=LAMS, loss=np.square, solve=minimizer):
    n = len(problem.y)
    weights = np.ones(n) if problem.weights is None else problem.weights
    offset = np.zeros(n) if problem.offset is None else problem.offset
    errors, fold_weights, total, count = [], [], np.zeros((len(lams), n)), np.zeros(n)
    for train, test in pairs_of(labels(problem)) if pairs is None else pairs:
        fits = [solve(on_rows(problem, train).replace(lam=lam)) for lam in lams]
        predicted = np.array([offset[test] + b0 + problem.X[test] @ b for b0, b in fits])
        total[:, test] += predicted
        count[test] += 1
        if weights[test].any():
            errors.append(np.average(loss(problem.y[test] - predicted), 1, weights[test]))
            fold_weights.append(weights[test].sum())
    predictions = total / np.where(count > 0, count, np.nan)
    return Curve(np.asarray(lams), np.array(errors), np.array(fold_weights), predictions)


def leave_one_out(problem, lams=LAMS):
    return cross_validate(problem, pairs_of(np.arange(len(problem.y))), lams)
