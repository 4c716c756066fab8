"""Tall least squares in one pass over X.

A gaussian fit and its squared error see a set of rows only through their total weight, means and
cross-products. So each set is replaced by p + 2 pseudo-rows that agree with it in those, and the
ordinary code runs on the pseudo-rows.
"""

import dataclasses

import numpy as np

from jaxpen.families.standard import GAUSSIAN
from jaxpen.inputs.folds import Splits
from jaxpen.inputs.forms.blocks import BlockForm
from jaxpen.inputs.forms.dense import DenseForm
from jaxpen.inputs.pseudo_rows import RowSummary
from jaxpen.inputs.request import Request
from jaxpen.inputs.values import require, require_valid

_LARGEST_BYTES = 2**29
_ROWS_AT_ONCE = 512  # With fewer for each cell, LAPACK is short of its full speed.


@dataclasses.dataclass(frozen=True)
class Reduction:
    """The rows, sorted into cells. Every fold treats all the rows of a cell alike."""

    cells: np.ndarray
    """(n,), numbered from zero."""
    height: int
    """The number of pseudo-rows for each cell."""

    @staticmethod
    def of(request: Request, splits: Splits | None = None) -> Reduction | None:
        """None if the request is not of the kind, or if it has too few rows to gain."""
        given = request.given
        X, weights = given["X"], given["weights"]
        if not isinstance(X, BlockForm) or request.settings.family is not GAUSSIAN:
            return None
        per_row = [given[name] for name in ("y", "weights", "offset") if given[name] is not None]
        if np.ndim(weights) == 2 or not all(isinstance(each, np.ndarray) for each in per_row):
            return None
        n, p = X.shape
        n_weighted = n if weights is None else int(np.count_nonzero(weights))
        most_cells = min(n_weighted // 2, _LARGEST_BYTES // (8 * p)) // (p + 2)
        cells = _cells(splits, n, most_cells) if most_cells else None
        return None if cells is None else Reduction(cells, p + 2)

    def apply(self, request: Request) -> Request:
        """This is the pass."""
        given = request.given
        require_valid(given | {"X": None})
        summaries = self._summarize(request)
        weights = np.repeat([each.weight / self.height for each in summaries], self.height)
        p, dtype = request.n_columns, request.placement.dtype
        origin = np.zeros(p + given["y"][0].size, dtype)
        if request.settings.fit_intercept:
            origin[:] = max(summaries, key=lambda each: each.weight).anchor
        rows = np.empty((len(weights), len(origin)), dtype)
        for part in np.split(rows, len(summaries)):
            part[:] = summaries.pop(0).pseudo_rows(origin)
        X, y = rows[:, :p], rows[:, p:].reshape(-1, *request.batch)
        reduced = request.including(X=DenseForm(X), y=y, weights=weights, offset=None)
        return dataclasses.replace(reduced, origins=(origin[:p], origin[p:].reshape(request.batch)))

    def translate(self, splits: Splits) -> Splits:
        """The same folds, for the pseudo-rows."""
        _, examples = np.unique(self.cells, return_index=True)
        n, pseudo_rows = len(self.cells), np.arange(len(examples) * self.height)

        def for_pseudo_rows(counts: np.ndarray) -> np.ndarray:
            return np.repeat(counts[..., examples], self.height, axis=-1)

        tested = [
            np.repeat(pseudo_rows, for_pseudo_rows(_counts(rows, n))) for rows in splits.held_out
        ]
        held_out = np.full((len(tested), max(map(len, tested))), len(pseudo_rows))
        for filled, rows in zip(held_out, tested, strict=True):
            filled[: len(rows)] = rows
        return Splits(
            held_out, None if splits.training is None else for_pseudo_rows(splits.training)
        )

    def _summarize(self, request: Request) -> list[RowSummary]:
        X, y, weights, offset = (request.given[name] for name in ("X", "y", "weights", "offset"))
        (n, p), n_cells = X.shape, self.cells.max() + 1
        weights = np.ones(n) if weights is None else weights.astype(float)
        summaries = [RowSummary(p, y[0].size) for _ in range(n_cells)]
        for rows, band in X.source.bands(_ROWS_AT_ONCE * n_cells):
            if band.dtype.kind == "f":
                require("X", band, np.isfinite, "finite", corner=(rows.start, 0))
            targets = y[rows].reshape(len(band), -1).astype(float)
            if offset is not None:
                targets -= offset[rows].reshape(len(band), -1)
            for cell, summary in enumerate(summaries):
                (chosen,) = np.nonzero((self.cells[rows] == cell) & (weights[rows] > 0))
                for top in range(0, len(chosen), 4 * _ROWS_AT_ONCE):
                    some = chosen[top : top + 4 * _ROWS_AT_ONCE]
                    summary.add(band[some], targets[some], weights[rows][some])
        return summaries


def ready_to_evaluate(request: Request) -> Request:
    """With its values checked, and its rows reduced if they can be."""
    if reduction := Reduction.of(request):
        return reduction.apply(request)
    require_valid(request.given)
    return request


def _cells(splits: Splits | None, n: int, most: int) -> np.ndarray | None:
    cells = np.zeros(n, int)
    if splits is None:
        return cells
    if len(splits.held_out) > most:
        return None
    for fold, rows in enumerate(splits.held_out):
        cells = _refined(cells, _counts(rows, n))
        if splits.training is not None:
            cells = _refined(cells, splits.training[fold])
        if cells.max() >= most:
            return None
    return cells


def _refined(cells: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Split the cells in which `counts` varies, and number them anew."""
    codes = cells * (int(counts.max()) + 1) + counts
    renumbered: np.ndarray = np.cumsum(np.bincount(codes) > 0)[codes] - 1
    return renumbered


def _counts(rows: np.ndarray, n: int) -> np.ndarray:
    return np.bincount(rows, minlength=n + 1)[:n]
