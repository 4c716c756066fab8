"""Any problem with its units taken out, in NumPy. Nothing here uses jaxpen."""

import dataclasses

import numpy as np
from scipy.optimize import brentq
from scipy.special import xlogy

from tests.families.oracles import POWERS, slope_and_curvature
from tests.oracles import standard_form


@dataclasses.dataclass(frozen=True)
class Scaled:
    """Minimize `w . loss(y, offset + design z) + l1 . |z| + l2 . z^2 / 2` within the bounds.

    `z[0]` is the intercept of the centred columns, held at zero if the model has none.
    """

    family: str
    y: np.ndarray
    w: np.ndarray
    offset: np.ndarray
    design: np.ndarray
    l1: np.ndarray
    l2: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    coef_units: np.ndarray
    X_mean: np.ndarray
    y_mean: float
    y_unit: float

    @classmethod
    def of(cls, problem):
        problem = _without_absent_rows(problem)
        form = _in_jaxpens_convention(problem)
        is_gaussian = problem.family == "gaussian"
        y_unit = (_spread(form, problem) or 1.0) if is_gaussian else 1.0
        lengths = np.sqrt(form.w @ form.X**2 + form.l2)
        lengths = np.where(lengths > 0, lengths, 1.0)
        reach = np.inf if problem.fit_intercept else 0.0
        has_offset = problem.offset is not None and not is_gaussian
        return cls(
            family=problem.family,
            y=form.y / y_unit if is_gaussian else problem.y,
            w=form.w,
            offset=problem.offset if has_offset else np.zeros(len(form.y)),
            design=np.column_stack([np.ones(len(form.y)), form.X / lengths]),
            l1=np.append(0, form.l1 / lengths / y_unit),
            l2=np.append(0, form.l2 / lengths**2),
            lower=np.append(-reach, form.lower * lengths / y_unit),
            upper=np.append(reach, form.upper * lengths / y_unit),
            coef_units=y_unit / lengths,
            X_mean=form.X_mean,
            y_mean=form.y_mean if is_gaussian else 0.0,
            y_unit=y_unit,
        )

    def coef(self, z):
        return z[1:] * self.coef_units

    def intercept(self, z):
        return self.y_mean + z[0] * self.y_unit - self.X_mean @ self.coef(z)

    def start(self):
        """The model without columns, as far as the bounds allow."""
        return self.with_best_intercept(np.clip(0, self.lower, self.upper))

    def with_best_intercept(self, z):
        if self.upper[0] == 0:
            return z
        rest = self.offset + self.design[:, 1:] @ z[1:]

        def slope(level):
            return self.w @ self.derivatives(level + rest)[0]

        low, high = -1.0, 1.0
        while slope(low) > 0 or slope(high) < 0:
            low, high = 2 * low, 2 * high
        return np.append(brentq(slope, low, high, xtol=1e-15), z[1:])

    def derivatives(self, eta):
        if self.family == "gaussian":
            return eta - self.y, np.ones(len(eta))
        # Far beyond any minimizer, only the sign of the slope matters.
        return slope_and_curvature(self, np.clip(eta, -300, 300))

    def objective(self, z):
        losses = half_deviances(self.family, self.y, self.offset + self.design @ z)
        return self.w @ losses + self.l1 @ np.abs(z) + self.l2 @ z**2 / 2

    def gradient(self, z):
        """Of all but the L1 term."""
        slope, _ = self.derivatives(self.offset + self.design @ z)
        return (self.w * slope) @ self.design + self.l2 * z

    def hessian(self, z, among):
        _, curvature = self.derivatives(self.offset + self.design @ z)
        columns = self.design[:, among]
        return (columns.T * self.w * curvature) @ columns + np.diag(self.l2[among])

    def least_slopes(self, z):
        """The objective's slope along each coordinate, in the better of the feasible directions."""
        gradient = self.gradient(z)
        up = gradient + np.where(z >= 0, self.l1, -self.l1)
        down = -gradient + np.where(z <= 0, self.l1, -self.l1)
        return np.minimum(
            np.where(z < self.upper, up, np.inf), np.where(z > self.lower, down, np.inf)
        )


def half_deviances(family, y, eta):
    if family == "gaussian":
        return (y - eta) ** 2 / 2
    if family == "binomial":
        return np.logaddexp(0, eta) - y * eta + xlogy(y, y) + xlogy(1 - y, 1 - y)
    if family == "poisson":
        return np.exp(eta) - y * eta + xlogy(y, y) - y
    if family == "gamma":
        return y * np.exp(-eta) + eta - np.log(y) - 1
    low, high = 1 - POWERS[family], 2 - POWERS[family]
    return y**high / (low * high) - y * np.exp(low * eta) / low + np.exp(high * eta) / high


def _without_absent_rows(problem):
    counts = ~np.isnan(problem.y) & (True if problem.weights is None else problem.weights > 0)
    per_row = {name: value[counts] for name, value in problem.per_row_data.items()}
    return problem.replace(X=problem.X[counts].astype(float), y=problem.y[counts], **per_row)


def _spread(form, problem):
    """That of y about the empty model: exactly zero for a constant y, whatever its mean's error."""
    is_constant = problem.fit_intercept and np.ptp(form.y) == 0
    return 0.0 if is_constant else np.sqrt(form.w @ form.y**2)


def _in_jaxpens_convention(problem):
    """`standard_form` knows glmnet's convention only for a gaussian y that varies."""
    if problem.convention != "glmnet":
        return standard_form(problem)
    given = problem.penalty_factor
    factor = np.ones(problem.X.shape[1]) if given is None else given
    factor = factor / (np.where(np.isinf(factor), 1, factor).mean() or 1)
    factor = np.where(np.ptp(problem.X, axis=0) == 0, np.inf, factor)
    form = standard_form(problem.replace(convention="jaxpen", penalty_factor=factor))
    spread = _spread(form, problem) if problem.family == "gaussian" else 1.0
    return dataclasses.replace(form, l2=form.l2 / (spread or 1.0))
