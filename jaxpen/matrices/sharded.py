"""An array on a mesh of devices, read in ways that leave each part where it is."""

from jax import Array

from jaxpen.matrices.dense import Dense
from jaxpen.matrices.matrix import Matrix
from jaxpen.numerics.meshes import n_shards, slice_of_each_shard
from jaxpen.numerics.pytrees import pytree


@pytree
class Sharded(Dense):
    @property
    def n_row_shards(self) -> int:
        return n_shards(self.values, len(self.values))

    def rows(self, top: Array, height: int) -> Array:
        return slice_of_each_shard(self.values, top, height, self.n_row_shards)

    combine_at = Matrix.combine_at
