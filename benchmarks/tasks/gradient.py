"""The validation loss of a lasso fit, and its derivative in lambda."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from benchmarks.duality import worst_relative_gap
from benchmarks.tasks.base import Task


class Hypergradient(NamedTuple):
    intercept: np.ndarray
    coef: np.ndarray
    derivative: np.ndarray | None  # None when only the fit was timed


@dataclass(frozen=True, eq=False)
class GradientTask(Task):
    """The loss is the mean squared error on the validation rows."""

    kind = "gradient"
    y: np.ndarray
    X_valid: np.ndarray
    y_valid: np.ndarray
    lam: float

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.X, self.y, self.X_valid, self.y_valid

    @cached_property
    def exact_derivative(self) -> float:
        # Imported here so that the other cases run without scikit-learn.
        from sklearn.linear_model import lars_path

        X, y, X_valid, y_valid = (array.astype(np.float64) for array in self.arrays)
        _, _, coef = lars_path(
            X, y - y.mean(), alpha_min=self.lam, method="lasso", return_path=False
        )
        support = np.flatnonzero(coef)
        # Between knots the path is linear in lambda, with this slope.
        gram = X[:, support].T @ X[:, support] / len(X)
        coef_slope = -np.linalg.solve(gram, np.sign(coef[support]))
        residual = y_valid - y.mean() - X_valid @ coef
        return float(-2 * np.mean(residual * (X_valid[:, support] @ coef_slope)))

    def errors(self, answer: Hypergradient) -> dict[str, float]:
        gap = worst_relative_gap(self.X, self.y, answer.intercept, answer.coef[None], self.lam)
        if answer.derivative is None:
            return {"gap": gap}
        derivative_error = abs(float(answer.derivative) / self.exact_derivative - 1)
        return {"gap": gap, "derivative error": derivative_error}
