"""What every task has in common."""

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
import scipy.sparse


class Fits(NamedTuple):
    """K fitted models."""

    intercept: np.ndarray  # (K,)
    coef: np.ndarray  # (K, p)

    def linear_predictor(self, X: np.ndarray) -> np.ndarray:
        return self.intercept[:, None] + self.coef @ X.T

    def is_complete(self, lams: np.ndarray) -> bool:
        """False if the solver gave up part of the way."""
        return len(self.coef) == len(lams)


@dataclass(frozen=True, eq=False)
class Task:
    kind: ClassVar[str]  # names the function of a solver module that does this work
    path_kind: ClassVar[str] = "path"  # names the function that `by_paths` is given
    iterative: ClassVar[bool] = True  # False if it has a closed form, and so no tolerance
    X: np.ndarray  # with centred columns, unless it is sparse

    @property
    def is_sparse(self) -> bool:
        return scipy.sparse.issparse(self.X)

    @property
    def X_bytes(self) -> int:
        parts = (self.X.data, self.X.indices, self.X.indptr) if self.is_sparse else (self.X,)
        return sum(part.nbytes for part in parts)

    @property
    def goal(self) -> float:
        return 1e-4 if self.X.dtype == np.float32 else 1e-6

    def errors(self, answer) -> dict[str, float]:
        """Named errors of an answer. The first must reach `goal`; any others are only reported."""
        raise NotImplementedError

    def by_paths(self, solve_path):
        """Do the work with a library that offers nothing but `solve_path(PathTask)`."""
        raise NotImplementedError

    def pilot(self) -> Task | None:
        """A cheap part of a long task, on which to rule out tolerances that are too loose."""
        return None

    def in_float32(self) -> Task:
        narrowed = {
            name: value.astype(np.float32)
            for name, value in vars(self).items()
            if name in self.__dataclass_fields__ and isinstance(value, np.ndarray)
        }
        return replace(self, **narrowed)

    def in_column_order(self) -> Task:
        if self.is_sparse:
            return replace(self, X=self.X.tocsc())
        # Unlike asfortranarray, this also suits a stack of matrices.
        transposed = np.ascontiguousarray(self.X.swapaxes(-1, -2))
        return replace(self, X=transposed.swapaxes(-1, -2))


def concatenate(parts: list[Fits]) -> Fits:
    intercepts, coefs = zip(*parts, strict=True)
    return Fits(np.concatenate(intercepts), np.concatenate(coefs))
