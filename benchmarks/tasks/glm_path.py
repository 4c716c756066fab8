"""A binomial or Poisson lasso, solved at every lambda of a grid."""

from dataclasses import dataclass

import numpy as np

from benchmarks.duality import worst_relative_glm_gap
from benchmarks.families import FAMILIES
from benchmarks.tasks.base import Fits, Task
from benchmarks.tasks.path import lam_grid


def glm_lam_grid(X: np.ndarray, y: np.ndarray, family: str, offset=0.0) -> np.ndarray:
    null_eta = FAMILIES[family].with_best_intercept(y, np.broadcast_to(offset, y.shape))
    return lam_grid(X, y - FAMILIES[family].mean(null_eta))


@dataclass(frozen=True, eq=False)
class GlmPathTask(Task):
    kind = "glm_path"
    y: np.ndarray
    lams: np.ndarray
    family: str
    offset: np.ndarray | None = None

    @property
    def offset_or_zeros(self) -> np.ndarray:
        return np.zeros(len(self.y)) if self.offset is None else self.offset

    def deviance(self, fits: Fits) -> np.ndarray:
        eta = fits.linear_predictor(self.X) + self.offset_or_zeros
        return 2 * FAMILIES[self.family].loss(self.y, eta).sum(axis=1)

    def errors(self, answer: Fits) -> dict[str, float]:
        if not answer.is_complete(self.lams):
            return {"gap": np.inf}
        data = self.X, self.y, self.offset_or_zeros
        return {"gap": worst_relative_glm_gap(FAMILIES[self.family], *data, *answer, self.lams)}
