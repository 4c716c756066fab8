"""The step that an optax optimizer takes for each unit of gradient, coordinate by coordinate.

A threshold must be that step times `lam`. With the learning rate in its place, Adam converges to
the wrong point. optax does not expose the step, so it is measured: the optimizer is asked what it
would do if this gradient, and every one in its momentum, were positive and of today's size.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.tree_util import tree_leaves_with_path


class Momentum(NamedTuple):
    """One leaf of an optimizer's state that has a parameter's shape."""

    is_signed: Array
    """Whether it changes sign with the gradient. Second moments do not."""
    unit: Array
    """What it would hold if every gradient so far had been one, with the same scaling."""


def start_metric(optimizer: optax.GradientTransformation, state: Any, params: Any) -> list[Any]:
    zeros, ones = optax.tree.zeros_like(params), optax.tree.ones_like(params)
    _, rising = optimizer.update(ones, state, zeros)
    _, falling = optimizer.update(optax.tree.scale(-1, ones), state, zeros)
    leaves = zip(_aligned(state, params), *map(jax.tree.leaves, (rising, falling)), strict=True)
    return [
        None if owner is None else Momentum(jnp.all(up == -down), jnp.zeros_like(up))
        for owner, up, down in leaves
    ]


def measure_step(
    optimizer: optax.GradientTransformation, state: Any, metric: list[Any], gradient: Any
) -> tuple[Any, list[Any]]:
    """The step sizes of the update that starts from `state`, and the next `metric`."""
    sizes = jax.tree.map(
        lambda g: jnp.maximum(jnp.abs(g), jnp.finfo(g.dtype).tiny ** 0.5), gradient
    )
    leaves, structure = jax.tree.flatten(state)
    owners = _aligned(state, sizes)
    imagined = [
        leaf if size is None else jnp.where(own.is_signed, own.unit * size, leaf).astype(leaf.dtype)
        for leaf, size, own in zip(leaves, owners, metric, strict=True)
    ]
    zeros = optax.tree.zeros_like(sizes)
    updates, after = optimizer.update(sizes, jax.tree.unflatten(structure, imagined), zeros)
    metric = [
        None if size is None else own._replace(unit=(leaf / size).astype(leaf.dtype))
        for leaf, size, own in zip(jax.tree.leaves(after), owners, metric, strict=True)
    ]
    return jax.tree.map(lambda update, size: -update / size, updates, sizes), metric


def _aligned(state: Any, params: Any) -> list[Any]:
    """For each leaf of `state`, the leaf of `params` that it follows, or None."""
    by_path = dict(tree_leaves_with_path(params))

    def owner(path: tuple[Any, ...], leaf: Any) -> Any:
        endings = (path[start:] for start in range(len(path) + 1))
        param = next((by_path[ending] for ending in endings if ending in by_path), None)
        is_alike = param is not None and jnp.shape(param) == jnp.shape(leaf)
        return param if is_alike and jnp.issubdtype(jnp.result_type(leaf), jnp.floating) else None

    return [owner(path, leaf) for path, leaf in tree_leaves_with_path(state)]
