"""Work through a leading axis a chunk at a time, inside a compiled program or from the host."""

import dataclasses
import functools
import importlib
import math
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxpen.numerics.backend import on_cpu
from jaxpen.numerics.compiling import vmap_with_key
from jaxpen.numerics.context import bind_context
from jaxpen.numerics.control_flow import fori_loop
from jaxpen.numerics.meshes import n_devices, n_shards, slice_of_each_shard, update_each_shard

_WORKER = "jaxpen"
_THREADS_BYTES = 2**30


def count_cores() -> int:
    """Return the number of cores that the process's affinity mask allows."""
    return os.process_cpu_count() or 1


@functools.cache
def _bars() -> Any:
    """It looks for a notebook when imported, and complains of one that has no widgets."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")
        return importlib.import_module("tqdm.auto")


def in_threads[Output](
    function: Callable[[Any], Output], items: Any, most: int
) -> Iterator[Output]:
    """`map`, on up to `most` threads. With more than one, the results are brought to the host."""
    n_threads = min(most, len(items))
    if n_threads == 1:
        yield from map(function, items)
        return
    in_thread = bind_context(lambda item: jax.device_get(function(item)))
    pool = ThreadPoolExecutor(n_threads, thread_name_prefix=_WORKER)
    try:
        yield from pool.map(in_thread, items)
    finally:
        pool.shutdown(cancel_futures=True)


@dataclasses.dataclass(frozen=True)
class HostLoop:
    """Run the chunks from Python, which can show progress and be interrupted."""

    gathers_on_host: bool
    shows_progress: bool
    n_threads: int = 1

    def over(self, items: Iterable[Any], label: str, total: int | None = None) -> Iterable[Any]:
        if not self.shows_progress:
            return items
        # `disable=None` shows the bar only on a terminal or in a notebook.
        bar: Iterable[Any] = _bars().tqdm(
            items, desc=label, total=total, disable=None, delay=1, leave=False
        )
        return bar

    def map[Output](
        self, function: Callable[[Any], Output], items: Any, label: str
    ) -> Iterable[Output]:
        """Small operations leave a CPU's other cores idle, so its chunks run side by side."""
        return self.over(in_threads(function, items, self.n_threads), label, len(items))

    def side_by_side(self, chunk_bytes: int) -> HostLoop:
        """The loop with a thread for each core, as far as their working memory stays modest."""
        is_nested = threading.current_thread().name.startswith(_WORKER)
        if is_nested or not self.gathers_on_host or not on_cpu():
            return self
        n_threads = min(count_cores(), _THREADS_BYTES // chunk_bytes)
        return dataclasses.replace(self, n_threads=max(n_threads, 1))


def map_chunks[Output](
    function: Callable[[Any], Output],
    items: Any,
    most: int,
    loop: HostLoop | None = None,
    label: str = "",
) -> Output:
    """`function(items)`, with at most `most` entries of the leading axis in each call.

    All chunks have one size, so there is one compilation. The last overlaps the one before it.
    """
    count = len(jax.tree.leaves(items)[0])
    if most >= count:
        return function(items)
    size = math.ceil(count / math.ceil(count / most))
    if loop is None:
        return _map_in_program(function, items, count, size)

    starts = np.minimum(np.arange(0, count, size), count - size)
    slices = [slice(start, start + size) for start in starts.tolist()]
    outputs = loop.map(lambda chosen: function(_take(items, chosen)), slices, label)
    if not loop.gathers_on_host:
        *parts, last = outputs
        last = _take(last, slice(len(slices) * size - count, None))
        return jax.tree.map(lambda *pieces: jnp.concatenate(pieces), *parts, last)
    whole: Any = None
    for chosen, output in zip(slices, outputs, strict=True):
        if whole is None:
            whole = jax.tree.map(
                lambda part: np.empty((count, *part.shape[1:]), part.dtype), output
            )
        for target, part in zip(*map(jax.tree.leaves, (whole, output)), strict=True):
            target[chosen] = part
    return whole


def _map_in_program[Output](
    function: Callable[[Any], Output], items: Any, count: int, size: int
) -> Output:
    """On a mesh, each device takes `size` of its own entries."""
    function = jax.jit(function)  # So that it is traced once, for its shape and for the loop.
    shards = n_shards(items, count)
    size = min(size, count // shards)

    def chunk_at(start: Any) -> Any:
        return jax.tree.map(lambda leaf: slice_of_each_shard(leaf, start, size, shards), items)

    def fill(index: Any, whole: Output) -> Output:
        write = functools.partial(update_each_shard, start=index * size, shards=shards)
        return jax.tree.map(write, whole, function(chunk_at(index * size)))

    parts = jax.eval_shape(lambda: function(chunk_at(0)))
    blank = jax.tree.map(lambda part: jnp.zeros((count, *part.shape[1:]), part.dtype), parts)
    return fori_loop(0, math.ceil(count / shards / size), fill, blank)


def map_lanes[Output](
    function: Callable[[Any], Output],
    items: Any,
    most: int,
    loop: HostLoop | None = None,
    label: str = "",
) -> Output:
    """`jax.vmap(function)(items)`, with at most `most` lanes at a time."""
    if most > 1 or (loop is None and n_devices(items) > 1):
        return map_chunks(functools.partial(vmap_with_key, function), items, most, loop, label)
    if loop is None:
        return lax.map(function, items)

    def one_lane(chunk: Any) -> Output:
        output = function(_take(chunk, 0))
        return _take(jax.device_get(output) if loop.gathers_on_host else output, None)

    return map_chunks(one_lane, items, 1, loop, label)


def _take(tree: Any, index: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[index], tree)
