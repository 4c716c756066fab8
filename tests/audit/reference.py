"""The answer to a `Scaled` problem from cvxpy, and what it determines. Nothing here uses jaxpen."""

import dataclasses
import warnings

import cvxpy as cp
import numpy as np
from scipy.optimize import linprog

from tests.audit.scaled import Scaled
from tests.families.oracles import POWERS

_PROVED = 1e-10
"""A point whose slopes are this close to those of a minimizer counts as one."""


@dataclasses.dataclass(frozen=True)
class Reference:
    problem: Scaled
    z: np.ndarray
    is_proved: bool

    @classmethod
    def of(cls, problem):
        rough = _solve_with_cvxpy(problem)
        # An interior-point method leaves no exact zeros, and has about half the digits.
        for closeness in (1e-7, 1e-5, 1e-9, 1e-3):
            z = _finish(problem, rough, closeness)
            if problem.least_slopes(z).min() > -_PROVED:
                return cls(problem, z, is_proved=True)
        return cls(problem, rough, is_proved=False)

    def is_pinned(self, precision):
        """The coordinates that stay at zero or at a bound, whatever the rounding."""
        problem = self.problem
        slope, _ = problem.derivatives(problem.offset + problem.design @ self.z)
        size = max(
            1, np.abs(self.z).max(), problem.w @ np.abs(slope), problem.w @ np.abs(problem.y)
        )
        return problem.least_slopes(self.z) > 10 * _PROVED + 100 * np.finfo(precision).eps * size

    def uncertainty(self, precision):
        """How far rounding the data to `precision` can move each coordinate of the minimizer."""
        if not self.is_proved:
            return np.full(len(self.z), np.inf)
        is_loose = ~self.is_pinned(precision)
        if not is_loose.any():
            return np.zeros(len(self.z))
        spectrum = np.linalg.eigvalsh(self.problem.hessian(self.z, is_loose))
        if spectrum[0] <= 0:
            return np.where(is_loose, np.inf, 0)
        rounding = 10 * np.finfo(precision).eps * max(1, spectrum[-1]) * max(1, *np.abs(self.z))
        unsolved = max(0, -self.problem.least_slopes(self.z).min())
        return is_loose * (rounding + unsolved) / spectrum[0]


def _loss(problem, eta):
    y, w = problem.y, problem.w
    if problem.family == "gaussian":
        return cp.sum_squares(cp.multiply(np.sqrt(w), y - eta)) / 2
    if problem.family == "binomial":
        return w @ cp.logistic(eta) - (w * y) @ eta
    if problem.family == "poisson":
        return w @ cp.exp(eta) - (w * y) @ eta
    if problem.family == "gamma":
        return w @ cp.exp(np.log(y) - eta) + w @ eta
    low, high = 1 - POWERS[problem.family], 2 - POWERS[problem.family]
    return (w * y / -low)[y > 0] @ cp.exp(low * eta[y > 0]) + (w / high) @ cp.exp(high * eta)


def _solve_with_cvxpy(problem):
    """A feasible point. If cvxpy gives up, it is merely the model without columns."""
    z = cp.Variable(len(problem.l1))
    # No slope comes near this cap, so it moves no minimizer. Larger numbers upset the solver.
    penalty = np.minimum(problem.l1, 1e4) @ cp.abs(z) + problem.l2 @ cp.square(z) / 2
    has_lower, has_upper = np.isfinite(problem.lower), np.isfinite(problem.upper)
    bounds = [z[has_lower] >= problem.lower[has_lower]] if has_lower.any() else []
    bounds += [z[has_upper] <= problem.upper[has_upper]] if has_upper.any() else []
    loss = _loss(problem, problem.offset + problem.design @ z)
    program = cp.Problem(cp.Minimize(loss + penalty), bounds)
    for tol, step in ((1e-12, 0.99), (1e-9, 0.7)):
        limits = {"tol_gap_abs": tol, "tol_gap_rel": tol, "tol_feas": tol}
        with warnings.catch_warnings(action="ignore"):  # `Reference.of` judges the accuracy.
            try:
                program.solve(solver=cp.CLARABEL, max_step_fraction=step, **limits)
            except cp.SolverError:
                continue
        if z.value is not None:
            return np.clip(z.value, problem.lower, problem.upper)
    return problem.start()


def _finish(problem, rough, closeness):
    """Snap to the nearby zeros and bounds, and take Newton steps in the other coordinates."""
    z = np.where((np.abs(rough) < closeness) & (problem.l1 > 0), 0, rough)
    z = np.where(z < problem.lower + closeness, problem.lower, z)
    z = np.where(z > problem.upper - closeness, problem.upper, z)
    free = (z > problem.lower) & (z < problem.upper) & ((z != 0) | (problem.l1 == 0))
    l1_slope = problem.l1 * np.sign(z)
    for _ in range(4 if free.any() else 0):
        gradient = (problem.gradient(z) + l1_slope)[free]
        if np.abs(gradient).max() > 1e-15:
            z[free] -= np.linalg.lstsq(problem.hessian(z, free), gradient, rcond=1e-13)[0]
    return np.clip(z, problem.lower, problem.upper)


def is_separated(problem):
    """Whether the loss falls for ever along some direction that costs no penalty."""
    if problem.family in ("gaussian", "gamma"):
        return False
    free = (problem.l1 == 0) & (problem.l2 == 0)
    falls_towards = np.where(problem.y == 0, -1.0, 1.0 * (problem.family == "binomial"))
    design, is_edge = problem.design[:, free], falls_towards != 0
    gains = (falls_towards[:, None] * design)[is_edge]
    if not gains.size:
        return False
    room = np.column_stack([-1.0 * np.isinf(problem.lower), 1.0 * np.isinf(problem.upper)])
    best = linprog(
        -gains.sum(axis=0),
        A_ub=-gains,
        b_ub=np.zeros(len(gains)),
        A_eq=design[~is_edge],
        b_eq=np.zeros(np.sum(~is_edge)),
        bounds=room[free],
    )
    return best.fun < -1e-6
