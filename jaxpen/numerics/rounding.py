"""What a floating-point type can resolve."""

import jax.numpy as jnp
from jax import Array


def epsilon(like: Array) -> float:
    return float(jnp.finfo(like.dtype).eps)


def target_accuracy(like: Array) -> float:
    """The relative error in coefficients that refinement aims for: 2e-9, or 2e-4 in float32."""
    return float(epsilon(like) ** 0.55)


def largest(values: Array) -> Array:
    """The largest magnitude along the last axis."""
    return jnp.max(jnp.abs(values), axis=-1)


def positive_or_one(values: Array) -> Array:
    """A divisor that is safe, in derivatives too, where `values` is zero."""
    return jnp.where(values > 0, values, 1)


def root(values: Array) -> Array:
    """A square root whose derivative at zero is zero instead of infinite."""
    return jnp.where(values > 0, jnp.sqrt(positive_or_one(values)), values)
