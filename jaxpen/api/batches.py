"""`vmap_in_chunks`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxpen.inputs.arrays import Placement
from jaxpen.inputs.shapes import read_count
from jaxpen.numerics.chunks import HostLoop, map_chunks
from jaxpen.numerics.pytrees import fill_gaps, is_traced


def vmap_in_chunks(
    function: Callable[..., Any],
    in_axes: int | Sequence[int | None] = 0,
    *,
    chunk_size: int,
    progress: bool = True,
) -> Callable[..., Any]:
    """Like `jax.jit(jax.vmap(function))`, for a batch that does not fit in memory at once.

    NumPy input, memory maps included, stays on the host: it goes to the device chunk by chunk,
    at the first argument's precision, and the results come back as NumPy arrays. On a CPU, each
    core takes chunks of its own, which for small problems is faster than `jax.vmap`.

    Args:
        function: Of one problem's arrays.
        in_axes: For each argument, 0 if it has a leading batch axis, or None if it is shared.
        chunk_size: The most problems in a chunk.
        progress: Whether long work shows a bar, on a terminal or in a notebook.

    Examples:
        >>> import numpy as np, jaxpen as jp
        >>> X = np.random.default_rng(0).normal(size=(7, 50, 4))
        >>> fit_each = jp.vmap_in_chunks(lambda X, y: jp.fit(X, y, 0.1), chunk_size=4)
        >>> fit_each(X, X[..., 0]).coef.shape
        (7, 4)
    """
    chunk_size = read_count("chunk_size", chunk_size)
    one_chunk = jax.jit(jax.vmap(function, in_axes if isinstance(in_axes, int) else tuple(in_axes)))

    @functools.cache
    def footprint(structure: Any, types: tuple[Any, ...]) -> int:
        """A chunk's working memory in bytes."""
        lowered = one_chunk.lower(*jax.tree.unflatten(structure, types))
        memory: Any = lowered.compile().memory_analysis()
        return int(1 + memory.argument_size_in_bytes + memory.temp_size_in_bytes)

    @functools.cache
    def closes_over_tracer(structure: Any, types: tuple[Any, ...]) -> bool:
        return is_traced(jax.make_jaxpr(one_chunk)(*jax.tree.unflatten(structure, types)).consts)

    def mapped(*arguments: Any) -> Any:
        axes = [in_axes] * len(arguments) if isinstance(in_axes, int) else list(in_axes)
        if len(axes) != len(arguments) or not set(axes) <= {0, None} or 0 not in axes:
            raise ValueError("in_axes must be 0 or None for each argument, and 0 for at least one.")
        pairs = list(zip(arguments, axes, strict=True))
        batched = [None if axis is None else value for value, axis in pairs]
        if len({len(leaf) for leaf in jax.tree.leaves(batched)}) > 1:
            raise ValueError("The batched arguments' leading axes differ in length.")
        first = jax.tree.leaves(arguments)[0]
        placement = Placement.of(first if hasattr(first, "dtype") else np.asarray(first), arguments)
        loop = None if is_traced(arguments) else HostLoop(placement.on_host, progress)
        with placement.scope():
            shared = jax.device_put([value if axis is None else None for value, axis in pairs])
            chunk = jax.tree.map(lambda leaf: leaf[:chunk_size], batched)
            leaves, structure = jax.tree.flatten(fill_gaps(chunk, shared))
            signature = structure, tuple(map(jax.typeof, leaves))
            gives_tracers = placement.on_host and closes_over_tracer(*signature)
        if gives_tracers:  # Then it is a JAX call after all.
            return mapped(*jax.tree.map(jnp.asarray, arguments))

        def solve(chunk: list[Any]) -> Any:
            return one_chunk(*fill_gaps(chunk, shared))

        with placement.scope():
            if loop and placement.on_host:
                loop = loop.side_by_side(footprint(*signature))
            return placement.deliver(map_chunks(solve, batched, chunk_size, loop, "batch"))

    return mapped
