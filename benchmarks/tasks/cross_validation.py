"""K-fold cross-validation of several responses over lambda and rho."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchmarks.tasks.base import Fits, Task
from benchmarks.tasks.path import PathTask


class PathKey(NamedTuple):
    response: int
    rho: float
    held_out_fold: int | None = None  # None for the final path on all rows


@dataclass(frozen=True, eq=False)
class CrossValidationTask(Task):
    """The answer maps a `PathKey` to its `Fits`, for every path that the solver exposes."""

    kind = "cv"
    Y: np.ndarray
    lams: np.ndarray
    rhos: tuple[float, ...]
    folds: np.ndarray  # one label a row

    def pilot(self) -> Task:
        return self._path_task(PathKey(response=0, rho=self.rhos[0]))

    def by_paths(self, solve_path) -> dict[PathKey, Fits]:
        """Loop over the folds as the peers' own wrappers do, but keep the paths for checking."""
        paths = {}
        for response in range(self.Y.shape[1]):
            lowest_error = {}
            for rho in self.rhos:
                keys = [PathKey(response, rho, fold) for fold in np.unique(self.folds)]
                paths |= {key: solve_path(self._path_task(key)) for key in keys}
                lowest_error[rho] = sum(self._held_out_error(key, paths[key]) for key in keys).min()
            final = PathKey(response, min(lowest_error, key=lowest_error.get))
            paths[final] = solve_path(self._path_task(final))
        return paths

    def errors(self, answer: dict[PathKey, Fits]) -> dict[str, float]:
        gaps = [self._path_task(key).errors(fits)["gap"] for key, fits in answer.items()]
        return {"gap": max(gaps)}

    def _task_on(self, rows: np.ndarray, X: np.ndarray, key: PathKey) -> Task:
        return PathTask(X, self.Y[rows, key.response], self.lams, key.rho)

    def _path_task(self, key: PathKey) -> Task:
        training = self.folds != key.held_out_fold
        X = np.asfortranarray(self.X[training])
        return self._task_on(training, X - X.mean(axis=0), key)

    def _held_out_error(self, key: PathKey, fits: Fits) -> np.ndarray:
        """The deviance at each lambda; infinite where the solver gave up."""
        held_out = self.folds == key.held_out_fold
        X = self.X[held_out] - self.X[~held_out].mean(axis=0)
        deviance = self._task_on(held_out, X, key).deviance(fits)
        return np.append(deviance, np.full(len(self.lams) - len(deviance), np.inf))
