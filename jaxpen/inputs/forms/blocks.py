"""X that is read in blocks: a file, or a NumPy array that is too large to widen or to copy."""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from jaxpen.inputs.arrays import Placement
from jaxpen.inputs.forms.compact import combine_on_device, survey
from jaxpen.inputs.forms.form import Form
from jaxpen.inputs.values import require
from jaxpen.matrices.source import Source
from jaxpen.matrices.store import Resident, Store
from jaxpen.matrices.streamed import Feed, Streamed
from jaxpen.matrices.widened import Widened


class BlockForm(Form):
    def __init__(self, source: Source, may_copy: bool, may_run_later: bool = False) -> None:
        """With `may_copy`, a NumPy array goes to the device whole, though still in its dtype."""
        self.source, self.values = source, source.values
        self._may_copy, self._may_run_later = may_copy, may_run_later
        self._feeds: list[Feed] = []  # Programs can read from these for as long as the form lives.

    @property
    def dtype(self) -> np.dtype:
        return self.source.dtype

    def for_jax_call(self) -> BlockForm:
        return BlockForm(self.source, self._may_copy, may_run_later=True)

    def place(self, weights: Any, dtype: np.dtype, is_centred: bool) -> tuple[Widened, Any]:
        is_narrowed = not np.can_cast(self.source.dtype, dtype)
        shift = self._weighty_row(weights).astype(dtype) if is_narrowed and is_centred else None
        matrix = survey(self._store(dtype, shift), weights, dtype, is_centred)
        return matrix, matrix.origin if shift is None else matrix.origin + shift

    def combine(self, coef: Any, placement: Placement) -> Any:
        if not placement.on_host:
            store = self.for_jax_call()._store(placement.dtype, None)
            return combine_on_device(store, placement.cast(coef))
        flat = coef.reshape(-1, self.shape[1])
        total = np.zeros((len(flat), self.shape[0]), np.result_type(coef, self.source.dtype))
        # An unused column of floats is still multiplied, so that a bad value in it is noticed.
        is_needed = flat.any(axis=0) | (self.source.dtype.kind == "f")
        for rows, columns, block in self.source.blocks():
            needed = slice(None) if is_needed[columns].all() else is_needed[columns]
            with np.errstate(all="ignore"):
                total[:, rows] += flat[:, columns][:, needed] @ block[:, needed].T
        return total.reshape(*coef.shape[:-1], -1)

    def require_finite(self) -> None:
        if self.source.dtype.kind == "f":
            for rows, columns, block in self.source.blocks():
                require("X", block, np.isfinite, "finite", corner=(rows.start, columns.start))

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            failure, self.source.failure = self.source.failure, None
            if failure is None:
                raise
            raise failure from failure.__cause__

    def _store(self, dtype: np.dtype, shift: np.ndarray | None) -> Store:
        if self._may_copy:
            by_columns = self.source.layout.by_columns
            stored = self.values.T if by_columns else self.values
            # JAX might otherwise share the buffer, which the user is free to change later.
            return Resident(jax.device_put(np.array(stored, self.source.dtype)), by_columns)
        is_narrower = self.source.dtype.itemsize < dtype.itemsize
        feed = Feed(self.source, self.source.dtype if is_narrower else dtype, shift)
        self._feeds.append(feed)
        return Streamed.of(feed, self._may_run_later)

    def _weighty_row(self, weights: Any) -> np.ndarray:
        """Subtracted before X is narrowed, so that a large mean costs no digits."""
        is_known = isinstance(weights, np.ndarray)
        row = int(weights.reshape(len(weights), -1).sum(axis=1).argmax()) if is_known else 0
        return np.nan_to_num(self.source.read(slice(row, row + 1), slice(0, self.shape[1]))[0])
