"""One response, solved at every lambda of a grid."""

from dataclasses import dataclass

import numpy as np

from benchmarks.duality import worst_relative_gap
from benchmarks.tasks.base import Fits, Task


def lam_max(X: np.ndarray, y: np.ndarray) -> float:
    """The smallest lambda at which the lasso selects nothing, for any column of y."""
    return float(np.abs(X.T @ (y - y.mean(axis=0))).max() / len(y))


def lam_grid(X: np.ndarray, y: np.ndarray, min_ratio: float = 0.01) -> np.ndarray:
    return lam_max(X, y) * np.geomspace(1.0, min_ratio, 100)


@dataclass(frozen=True, eq=False)
class PathTask(Task):
    kind = "path"
    y: np.ndarray
    lams: np.ndarray
    rho: float = 1.0

    @property
    def centred_y(self) -> np.ndarray:
        return self.y - self.y.mean()

    def with_intercept(self, coef: np.ndarray) -> Fits:
        """Complete a fit to `centred_y` and the centred columns of X."""
        shift = coef @ self.X.mean(axis=0) if self.is_sparse else np.zeros(len(coef))
        return Fits(self.y.mean() - shift, coef)

    @property
    def lazy_centring(self) -> dict[str, np.ndarray]:
        """The keywords with which the paths of scikit-learn and celer centre a sparse X."""
        if not self.is_sparse:
            return {}
        return {"X_offset": self.X.mean(axis=0), "X_scale": np.ones(self.X.shape[1])}

    def deviance(self, fits: Fits) -> np.ndarray:
        return ((self.y - fits.linear_predictor(self.X)) ** 2).sum(axis=1)

    def errors(self, answer: Fits) -> dict[str, float]:
        if not answer.is_complete(self.lams):
            return {"gap": np.inf}
        return {"gap": worst_relative_gap(self.X, self.y, *answer, self.lams, self.rho)}
