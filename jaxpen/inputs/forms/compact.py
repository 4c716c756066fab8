"""A JAX array of small integers, which would take several times the memory if it were widened."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxpen.inputs.arrays import Placement
from jaxpen.inputs.forms.form import Form
from jaxpen.matrices.store import Resident, Store
from jaxpen.matrices.widened import Widened
from jaxpen.numerics.batching import over_lanes
from jaxpen.numerics.compiling import compiled
from jaxpen.numerics.pytrees import is_traced, pytree


@pytree
class CompactForm(Form):
    values: Any

    def place(self, weights: Any, dtype: np.dtype, is_centred: bool) -> tuple[Widened, Any]:
        matrix = survey(Resident(self.values), weights, dtype, is_centred)
        return matrix, matrix.origin

    def combine(self, coef: Any, placement: Placement) -> Any:
        return combine_on_device(Resident(self.values), placement.cast(coef))

    def require_finite(self) -> None:
        """Integers are."""


def survey(store: Store, weights: Any, dtype: np.dtype, is_centred: bool) -> Widened:
    """Responses and lanes of a `vmap` share one origin, or each would widen its own tiles."""
    if weights is None:
        weights = np.ones(store.shape[0])
    elif is_traced(weights):
        weights = over_lanes(weights > 0)
    if weights.ndim == 2:
        weights = weights.sum(axis=1)
    return Widened.surveyed(store, weights.astype(dtype), is_centred)


@compiled()
def combine_on_device(store: Store, coef: Any) -> Any:
    return Widened(store, jnp.zeros(store.shape[1], coef.dtype)).combine(coef)
