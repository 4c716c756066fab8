"""Leave-one-out errors of ridge regression, for many responses and lambdas."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchmarks.tasks.base import Task


@dataclass(frozen=True, eq=False)
class RidgeLooTask(Task):
    """The answer is the mean squared leave-one-out error, of shape (responses, lambdas)."""

    kind = "ridge_loo"
    iterative = False
    Y: np.ndarray
    lams: np.ndarray

    @property
    def sum_lams(self) -> np.ndarray:
        """The lambdas for an objective that sums over rows: each refit has n - 1 of them."""
        return self.lams * (len(self.X) - 1)

    @cached_property
    def exact_errors(self) -> np.ndarray:
        eigenvalues, eigenvectors = np.linalg.eigh(self.X @ self.X.T)
        centred = self.Y - self.Y.mean(axis=0)
        rotated = eigenvectors.T @ centred
        squared_eigenvectors = eigenvectors**2
        mean_squares = []
        for lam in self.sum_lams:
            shrinkage = eigenvalues / (eigenvalues + lam)
            residual = centred - eigenvectors @ (shrinkage[:, None] * rotated)
            leverage = 1 / len(self.X) + squared_eigenvectors @ shrinkage
            mean_squares.append(np.mean((residual / (1 - leverage[:, None])) ** 2, axis=0))
        return np.column_stack(mean_squares)

    def errors(self, answer: np.ndarray) -> dict[str, float]:
        return {"LOO disagreement": float(np.abs(answer / self.exact_errors - 1).max())}
