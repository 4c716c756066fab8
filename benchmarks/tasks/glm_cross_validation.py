"""K-fold cross-validation of a lasso with a family and an offset."""

from dataclasses import dataclass

import numpy as np

from benchmarks.tasks.cross_validation import CrossValidationTask, PathKey
from benchmarks.tasks.glm_path import GlmPathTask


@dataclass(frozen=True, eq=False)
class GlmCrossValidationTask(CrossValidationTask):
    """`Y` has one column, and `rhos` holds only 1."""

    kind = "glm_cv"
    path_kind = GlmPathTask.kind
    family: str
    offset: np.ndarray

    def _task_on(self, rows: np.ndarray, X: np.ndarray, key: PathKey) -> GlmPathTask:
        y = self.Y[rows, key.response]
        return GlmPathTask(X, y, self.lams, self.family, self.offset[rows])
