"""Arrays that are spread over several devices."""

import math
from typing import Any

import jax
import numpy as np
from jax import Array, lax
from jax.experimental import multihost_utils


def n_devices(tree: Any) -> int:
    """The size of the mesh that the arrays are on. Under `jit`, how they lie on it is unknown."""
    arrays = [leaf for leaf in jax.tree.leaves(tree) if isinstance(leaf, jax.Array)]
    meshes = [jax.typeof(array).sharding.mesh for array in arrays]
    return max([1] + [math.prod(mesh.shape[axis] for axis in mesh.auto_axes) for mesh in meshes])


def n_shards(tree: Any, length: int) -> int:
    """The most equal parts that an axis of this length can have been split into."""
    return math.gcd(n_devices(tree), length)


def slice_of_each_shard(values: Array, start: Any, size: int, shards: int) -> Array:
    """`size` entries from each of the leading axis's equal parts. One slice would gather them."""
    if shards == 1:
        return lax.dynamic_slice_in_dim(values, start, size)
    parts = values.reshape(shards, len(values) // shards, *values.shape[1:])
    return lax.dynamic_slice_in_dim(parts, start, size, axis=1).reshape(
        shards * size, *values.shape[1:]
    )


def update_each_shard(values: Array, update: Array, start: Any, shards: int) -> Array:
    """The counterpart of `slice_of_each_shard`."""
    if shards == 1:
        return lax.dynamic_update_slice_in_dim(values, update, start, axis=0)
    parts, update = (
        each.reshape(shards, len(each) // shards, *each.shape[1:]) for each in (values, update)
    )
    return lax.dynamic_update_slice_in_dim(parts, update, start, axis=1).reshape(values.shape)


def to_host(value: Any) -> np.ndarray:
    """Every process must call it, since some of the array may be on other hosts."""
    if isinstance(value, jax.Array) and not value.is_fully_addressable:
        return np.asarray(multihost_utils.process_allgather(value, tiled=True))
    return np.asarray(value)
