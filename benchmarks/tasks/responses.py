"""Many responses that share one X and one lambda."""

from dataclasses import dataclass

import numpy as np

from benchmarks.duality import worst_relative_gap
from benchmarks.tasks.base import Fits, Task, concatenate
from benchmarks.tasks.path import PathTask


@dataclass(frozen=True, eq=False)
class ResponsesTask(Task):
    kind = "responses"
    Y: np.ndarray  # (n, responses)
    lam: float

    def by_paths(self, solve_path) -> Fits:
        lams = np.array([self.lam])
        responses = np.ascontiguousarray(self.Y.T)
        return concatenate([solve_path(PathTask(self.X, y, lams)) for y in responses])

    def errors(self, answer: Fits) -> dict[str, float]:
        return {"gap": worst_relative_gap(self.X, self.Y.T, *answer, self.lam)}
