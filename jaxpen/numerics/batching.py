"""Control over what `jax.vmap` does to branches and to memory."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_batching import custom_vmap

from jaxpen.numerics.backend import on_cpu, scratch_bytes
from jaxpen.numerics.chunks import map_lanes
from jaxpen.numerics.context import with_tracing_context
from jaxpen.numerics.control_flow import while_loop
from jaxpen.numerics.pytrees import fill_gaps

FEWEST_LANES = 8


@custom_vmap
def over_lanes(value: Array) -> Array:
    """The largest of an integer or boolean over all lanes of any enclosing `vmap`.

    A branch on a batched value runs every side and copies shared operands for each lane.
    A branch on this stays a branch.
    """
    return value


@over_lanes.def_vmap
def _over_lanes_rule(n_lanes: int, batched: list[bool], value: Array) -> tuple[Array, bool]:
    return over_lanes(value.max(axis=0) if batched[0] else value), False


def once_if[Output](
    condition: Array, function: Callable[[Output], Output], state: Output
) -> Output:
    """Like `lax.cond`, which would copy a large state, whereas a loop updates it in place."""
    carry = (state, condition)
    return while_loop(lambda c: c[1], lambda c: (function(c[0]), jnp.array(False)), carry)[0]


def in_chunks[Output](
    function: Callable[..., Output], bytes_per_lane: int, fewest: float = FEWEST_LANES
) -> Callable[..., Output]:
    """Make `vmap(function)` run only as many lanes at a time as fit in the scratch space."""
    chunked = custom_vmap(function)

    @chunked.def_vmap
    @with_tracing_context
    def rule(n_lanes: int, batched: list[Any], *arguments: Any) -> tuple[Output, Any]:
        leaves, structure = jax.tree.flatten(arguments)
        is_batched = jax.tree.leaves(batched)
        own = [leaf if flag else None for leaf, flag in zip(leaves, is_batched, strict=True)]

        def one_lane(own: list[Array | None]) -> Output:
            return function(*jax.tree.unflatten(structure, fill_gaps(own, leaves)))

        output = map_lanes(one_lane, own, lanes_at_once(n_lanes, bytes_per_lane, fewest))
        return output, jax.tree.map(lambda _: True, output)

    return with_plain_derivatives(chunked, function)


def with_plain_derivatives[Output](
    custom: Callable[..., Output], plain: Callable[..., Output]
) -> Callable[..., Output]:
    """A `custom_vmap` has no reverse mode, so derivatives go round it."""
    differentiable = jax.custom_jvp(lambda *arguments: custom(*arguments))
    differentiable.defjvp(functools.partial(jax.jvp, with_tracing_context(plain)))
    return differentiable


def lanes_at_once(n_lanes: int, bytes_per_lane: int, fewest: float = FEWEST_LANES) -> int:
    """As many as fit. On a CPU, under `fewest` do not repay waiting for the slowest."""
    most = min(scratch_bytes() // bytes_per_lane, n_lanes)
    return 1 if most < 1 or (most < fewest and on_cpu()) else most
