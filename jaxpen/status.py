"""How a fit ended, as data that can leave a compiled program."""

import contextvars
import os
import warnings
from typing import Any

import numpy as np
from jax import Array

from jaxpen.numerics.pytrees import is_traced, pytree

MESSAGES = {
    "converged": "the duality gap is within the tolerance",
    "not_converged": "the duality gap is above the tolerance",
    "stalled": "rounding errors stopped the solver with the duality gap above the tolerance",
    "low_precision": "float32 cannot resolve this problem, so it needs float64",
    "separation": "the loss keeps falling as unpenalized coefficients grow",
    "bad_weights": "weights must be finite, not negative and not all zero",
    "bad_X": "X must be finite, with squares that do not overflow",
    "bad_y": "y must be in the family's range, and not overflow",
    "constant_y": "y is at the edge of its range in every row, so the intercept would be infinite",
    "bad_offset": "offset must be finite",
    "bad_lam": "lam must be finite and not negative",
    "bad_rho": "rho must be between 0 and 1",
    "bad_penalty_factor": "penalty_factor must not be negative or NaN",
    "bad_bounds": "lower must not exceed upper, and they must leave room for a finite value",
}
CODES = {name: code for code, name in enumerate(MESSAGES)}


def is_degenerate(code: Any) -> Any:
    """Whether there was nothing to fit, as can happen to a fold or a resample of good data."""
    return (code == CODES["bad_weights"]) | (code == CODES["constant_y"])


class ConvergenceWarning(UserWarning):
    """A fit stopped before its duality gap reached the tolerance."""


CONVERGENCE_CATEGORY = contextvars.ContextVar[type[Warning]](
    "convergence_category", default=ConvergenceWarning
)
"""The estimators set a subclass. Unlike `warnings.catch_warnings`, this is thread-safe."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Issue a warning that is attributed to the first caller outside jaxpen."""
    warnings.warn(message, category, skip_file_prefixes=(os.path.dirname(__file__) + os.sep,))


@pytree
class Status:
    """Why a fit ended. Compare it with a name, also under `jit`: `fit.status == "converged"`."""

    code: Array

    @property
    def name(self) -> Any:
        """A string, or an array of them for a batch."""
        return self._look_up(list(MESSAGES))

    @property
    def message(self) -> Any:
        return self._look_up(list(MESSAGES.values()))

    @property
    def shape(self) -> tuple[int, ...]:
        return np.shape(self.code)

    def _look_up(self, texts: list[str]) -> Any:
        found = np.array(texts)[np.asarray(self.code)]
        return found if found.ndim else str(found)

    def __getitem__(self, index: Any) -> Status:
        return Status(self.code[index])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.code, dtype=dtype, copy=copy)

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, str):
            return self.code == (other.code if isinstance(other, Status) else other)
        if other not in CODES:
            raise ValueError(f"No status is named {other!r}. The names are {', '.join(CODES)}.")
        return self.code == CODES[other]

    def __ne__(self, other: object) -> Any:
        return ~(self == other)

    def __repr__(self) -> str:
        is_readable = isinstance(self.code, Array | np.ndarray | np.integer) and not is_traced(self)
        return f"Status({self.name if is_readable else self.code})"
