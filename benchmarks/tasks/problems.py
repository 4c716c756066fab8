"""Many small lasso problems, each with its own X."""

from dataclasses import dataclass

import numpy as np

from benchmarks.duality import worst_relative_gap
from benchmarks.tasks.base import Fits, Task, concatenate
from benchmarks.tasks.path import PathTask


@dataclass(frozen=True, eq=False)
class ProblemsTask(Task):
    """X is (problems, n, p) and y is (problems, n)."""

    kind = "problems"
    y: np.ndarray
    lam: float

    def by_paths(self, solve_path) -> Fits:
        lams = np.array([self.lam], dtype=self.X.dtype)
        problems = zip(self.X, self.y, strict=True)
        return concatenate([solve_path(PathTask(X, y, lams)) for X, y in problems])

    def errors(self, answer: Fits) -> dict[str, float]:
        gaps = [
            worst_relative_gap(X, y, intercept, coef[None], self.lam)
            for X, y, intercept, coef in zip(self.X, self.y, *answer, strict=True)
        ]
        return {"gap": max(gaps)}
