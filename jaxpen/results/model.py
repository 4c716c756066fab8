"""What a result remembers of its problem, and the predictions that follow from it."""

import datetime
import math
from typing import TYPE_CHECKING, Any, Literal, cast, get_args

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxpen.families.family import Family
from jaxpen.families.standard import BINOMIAL, GAUSSIAN
from jaxpen.inputs.arrays import ArrayLike, Placement
from jaxpen.inputs.columns import read_frame
from jaxpen.inputs.forms.form import Form
from jaxpen.inputs.forms.reading import read_matrix
from jaxpen.inputs.frames import Encoding, align_columns, encode, require_same_rows
from jaxpen.inputs.response import Classes, read_exposure, read_offset
from jaxpen.inputs.shapes import read_choice
from jaxpen.inputs.values import require_valid
from jaxpen.numerics.context import with_tracing_context
from jaxpen.numerics.memory import require_memory
from jaxpen.numerics.pytrees import is_traced, pytree, static
from jaxpen.numerics.ranges import is_finite
from jaxpen.problem import Settings

if TYPE_CHECKING:
    from jaxpen.results.fits import Fit, Path

Scale = Literal["response", "link", "class"]

_MAX_CANCELLATION = 16


@pytree
class Model:
    """The rest of the problem that a result solves, apart from the data."""

    penalty_factor: Array | None
    lower: Array | None
    upper: Array | None
    tol: Array | None
    gamma: Array | None
    """The penalized fit's share in a relaxed fit."""
    n_missing: Array | None
    x_origin: Array | None
    """For float32 results, a point (p,) near the mean of X, from which predictions are measured."""
    settings: Settings = static()
    per_row: tuple[str, ...] = static()
    """Which of "offset" and "exposure" the fit had. Predictions need them too."""
    encoding: Encoding | None = static()
    classes: Classes | None = static()
    response_names: tuple[str, ...] | None = static()
    """The columns of `y`, if it was a dataframe. Tables of offsets are matched to them."""

    @with_tracing_context
    def predict(
        self,
        result: Fit | Path,
        n_path_axes: int,
        X: ArrayLike,
        scale: Scale,
        **per_row: Any,
    ) -> Any:
        """For `coef` of shape (*responses, *path, p), predictions (*path, m, *responses)."""
        family, coef = self.settings.family, result.coef
        if read_choice("scale", scale, get_args(Scale)) == "class" and family is not BINOMIAL:
            raise ValueError(f'scale="class" is for the binomial family, not the {family.name}.')
        if sum(value is not None for value in per_row.values()) < len(self.per_row):
            needed = " and ".join(f"{name}=" for name in self.per_row)
            raise ValueError(f"The fit was made with {needed}, so predict needs that too.")
        require_same_rows(X, per_row)
        per_row = {name: align_columns(each, self.response_names) for name, each in per_row.items()}
        if self.encoding and (columns := read_frame(X)) is not None:
            X = encode(columns, self.encoding)
        X, p = read_matrix(X), coef.shape[-1]
        if X.shape[1] != p:
            hint = " To predict one row, give it the shape (1, p)." if X.shape == (p, 1) else ""
            raise ValueError(f"X has {X.shape[1]} columns, but the fit has {p}.{hint}")
        responses = coef.shape[: coef.ndim - 1 - n_path_axes]
        shapes = X.shape[:1], (X.shape[0], *responses)
        exposure = read_exposure(family, per_row["exposure"], *shapes)
        offset = read_offset(per_row["offset"], exposure, *shapes)

        placement = Placement.of(coef, (X, offset))
        count = math.prod(coef.shape[:-1]) * X.shape[0]
        n_bytes = 2 * count * placement.dtype.itemsize  # Without the intercept, and with it.
        require_memory(n_bytes, f"Making {count:,} predictions", placement.on_host)
        linear = _linear_predictor(placement, result, X, offset, len(responses))
        if scale == "class":
            labels = self.classes or (0, 1)
            xp = np if placement.on_host or not isinstance(labels[0], int | float) else jnp
            is_naive_time = isinstance(labels[0], datetime.datetime) and not labels[0].tzinfo
            dtype = "datetime64[us]" if is_naive_time else None
            return xp.asarray(labels, dtype)[xp.asarray(linear > 0, int)]
        if scale == "link" or family is GAUSSIAN:
            return linear
        with placement.scope():
            return _mean_on_host(family, linear) if placement.on_host else family.mean(linear)


def _mean_on_host(family: Family, linear: np.ndarray) -> np.ndarray:
    """JAX compiles and keeps a program for each shape, so batches of any size share a few."""
    step = max(2 ** linear.size.bit_length() // 8, 1024)
    padded = np.pad(linear.ravel(), (0, -linear.size % step))
    return np.asarray(family.mean(cast(Array, padded)))[: linear.size].reshape(linear.shape)


def _combine(placement: Placement, result: Fit | Path, X: Form) -> Any:
    """`intercept + coef @ X.T`. In float32, its two terms may cancel if X has a large mean."""
    coef: Any = result.coef
    origin, centered_intercept = result.model.x_origin, result.centered_intercept
    if origin is None or centered_intercept is None:
        return X.combine(coef, placement) + result.intercept[..., None]
    origin = origin.reshape(
        origin.shape[:-1] + (1,) * (coef.ndim - origin.ndim) + origin.shape[-1:]
    )
    if not placement.on_host:
        return X.combine_centered(coef, origin, placement) + centered_intercept[..., None]

    linear = X.combine(coef, placement) + result.intercept[..., None]
    magnitudes = np.abs(coef * origin).sum(axis=-1)
    if np.all(magnitudes <= _MAX_CANCELLATION * np.abs(linear).max(axis=-1, initial=0)):
        return linear
    coef = coef.astype(float)
    intercept = centered_intercept - np.sum(coef * origin, axis=-1)
    return (X.combine(coef, placement) + intercept[..., None]).astype(linear.dtype)


def _linear_predictor(
    placement: Placement, result: Fit | Path, X: Form, offset: Any, n_response_axes: int
) -> Any:
    linear = _combine(placement, result, X)
    linear = linear.transpose(*range(n_response_axes, linear.ndim), *range(n_response_axes))
    if offset is not None:
        linear = linear + offset.reshape(offset.shape + (1,) * (1 + n_response_axes - offset.ndim))
    all_finite = is_finite(linear).all()
    if is_traced(all_finite) or not all_finite:
        require_valid({"X": X, "offset": offset})
    return linear
