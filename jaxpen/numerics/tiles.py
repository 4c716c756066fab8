"""Work through a matrix in tiles, so that no temporary is as large as the matrix."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jaxpen.numerics.control_flow import fori_loop
from jaxpen.numerics.meshes import slice_of_each_shard


def row_tiles(
    rows: Callable[[Array, int], Array],
    weights: Array,
    most_rows: int,
    multiple: int = 1,
    shards: int = 1,
) -> tuple[Callable[[Array], tuple[Array, Array]], int]:
    """A function that gives a tile's rows and weights, and their number, a `multiple`.

    All tiles have one height. Where the last overlaps the one before, its weights are zero.
    If the rows are in `shards`, each tile takes the same rows of every shard.
    """
    n = len(weights) // shards
    n_tiles = multiple * math.ceil(max(n / most_rows, shards) / multiple)
    height = math.ceil(n / n_tiles)

    def tile(index: Array) -> tuple[Array, Array]:
        top = jnp.minimum(index * height, n - height)
        is_new = jnp.tile(top + jnp.arange(height) >= index * height, shards)
        tile_weights = jnp.where(is_new, slice_of_each_shard(weights, top, height, shards), 0)
        return rows(top, height), tile_weights

    return tile, n_tiles


def sum_over_tiles[Total](term: Callable[[Array], Total], n_tiles: Array | int) -> Total:
    if isinstance(n_tiles, int) and n_tiles == 1:
        return term(jnp.zeros((), int))
    term = jax.jit(term)  # So that it is traced once, for its shape and for the loop.

    def add_tile(index: Array, total: Total) -> Total:
        return jax.tree.map(jnp.add, total, term(jnp.asarray(index, int)))

    zero = jax.tree.map(jnp.zeros_like, jax.eval_shape(term, jnp.zeros((), int)))
    return fori_loop(0, n_tiles, add_tile, zero)


def triangle_of_tiles(tile: Callable[[Array], Array], n_tiles: Array | int, like: Array) -> Array:
    """R of the QR factorization of all the tiles, one above another. `like` is a row of them."""

    def add_tile(index: Array, triangle: Array) -> Array:
        return jnp.linalg.qr(jnp.concatenate([triangle, tile(index)]), mode="r")

    return fori_loop(0, n_tiles, add_tile, jnp.zeros((len(like), len(like)), like.dtype))
