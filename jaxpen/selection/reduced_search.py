"""Cross-validation on pseudo-rows, which goes back to the real rows only where it must."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxpen.inputs.reduction import Reduction
from jaxpen.inputs.request import Request
from jaxpen.matrices.source import Source
from jaxpen.numerics.compiling import compiled
from jaxpen.problem import Problem
from jaxpen.selection import scores
from jaxpen.selection.held_out import HeldOut, refit_folds
from jaxpen.selection.scores import Curve
from jaxpen.selection.search import Search
from jaxpen.solvers.choose import Plan
from jaxpen.solvers.driver import Solution

SQUARED_ERRORS = ("deviance", "mse")
"""The metrics that pseudo-rows get right."""


@dataclasses.dataclass(frozen=True)
class RealRows:
    """The rows that were reduced. Responses, if several, are on the leading axis."""

    source: Source
    y: np.ndarray
    weights: np.ndarray | None
    offset: np.ndarray | None
    held_out: Any

    def of_responses(self, chosen: np.ndarray) -> RealRows:
        offset = self.offset
        if offset is not None and offset.ndim == 2:
            offset = offset[chosen]
        return dataclasses.replace(self, y=self.y[chosen], offset=offset)

    def in_place_of(self, problem: Problem) -> Problem:
        """The reduced problem with the real responses, for scoring."""
        dtype = problem.y.dtype
        y: Any = (self.y - np.asarray(problem.y_origin)[..., None]).astype(dtype)
        weights: Any = None if self.weights is None else self.weights.astype(dtype)
        return dataclasses.replace(problem, y=y, weights=weights)

    def predict(self, problem: Problem, points: Any) -> Any:
        """In one pass, from each fold's points (F, ..., K, 1 + p) to predictions (F, ..., K, m)."""
        points, origin = np.asarray(points), np.asarray(problem.x_origin)
        order = np.argsort(self.held_out, axis=1)
        ascending = np.take_along_axis(self.held_out, order, axis=1)
        found = np.zeros(points.shape[:-1] + self.held_out.shape[1:], points.dtype)
        for rows, band in self.source.bands(1):
            for fold, point in enumerate(points):
                here = slice(*np.searchsorted(ascending[fold], (rows.start, rows.stop)))
                chosen = ascending[fold, here]
                linear = point[..., :1] + point[..., 1:] @ (band[chosen - rows.start] - origin).T
                if self.offset is not None:
                    linear += self.offset[..., None, chosen]
                found[fold][..., order[fold, here]] = linear
        return found

    def out_of_fold(self, problem: Problem, points: np.ndarray) -> Array:
        """Predictions (..., n), from the points (..., F, 1 + p) that `ReducedSearch` keeps."""
        prediction = self.predict(problem, np.moveaxis(points, -2, 0)[..., None, :])
        only: Any = np.zeros(points.shape[:-2], np.int32)
        return scores.out_of_fold(self.in_place_of(problem), self.held_out, prediction, only)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReducedSearch(Search):
    """In the place of predictions it keeps points: each fold's level and coefficients."""

    real: RealRows

    @staticmethod
    def of(search: Search, request: Request, reduction: Reduction) -> ReducedSearch:
        """From the search and the request for the real rows."""
        X, y, weights, offset = (request.given[name] for name in ("X", "y", "weights", "offset"))
        offset = None if offset is None else offset.T.copy()  # It may be needed after the call.
        real = RealRows(X.source, y.T, weights, offset, search.splits.held_out)
        reduced: Any = vars(search) | {
            "splits": reduction.translate(search.splits),
            "shortcut": None,
        }
        return ReducedSearch(**reduced, real=real)

    def of_responses(self, chosen: np.ndarray) -> ReducedSearch:
        return dataclasses.replace(self, real=self.real.of_responses(chosen))

    def values_per_lam(self) -> int:
        on_real_rows = 0 if self.metric in SQUARED_ERRORS else self.real.held_out.size
        return super().values_per_lam() + on_real_rows

    def _predict(self, plan: Plan, problem: Problem, lams: Array) -> HeldOut:
        refitting = (self.controls, self.splits, self.gammas is not None, self.loop)
        return refit_folds(plan, problem, lams, *refitting, observe=_point)

    def _judge(
        self, problem: Problem, lams: Array, prediction: Array, is_usable: Array
    ) -> tuple[Curve, Array]:
        points = prediction
        if self.metric in SQUARED_ERRORS:
            rows = self.splits.held_out
            prediction = _predict_pseudo_rows(problem, points, rows)
        else:
            rows, prediction = self.real.held_out, self.real.predict(problem, points)
            problem = self.real.in_place_of(problem)
        curve = self._curve(problem, rows, lams, prediction, is_usable)
        return curve, jnp.moveaxis(scores.at_best(points, curve.best), 0, -2)


def _point(problem: Problem, found: Solution, rows: Array) -> Array:
    return jnp.concatenate([found.level[..., None], found.coef], axis=-1)


@compiled()
def _predict_pseudo_rows(problem: Problem, points: Array, rows: Array) -> Array:
    def one_fold(point: Array, rows: Array) -> Array:
        return point[..., :1] + problem.X.combine_at(point[..., 1:], rows)

    return jax.vmap(one_fold)(points, rows)
