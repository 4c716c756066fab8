"""JAX's thread-local configuration, and the process that owns its threads."""

import contextlib
import contextvars
import functools
import os
from collections.abc import Callable
from typing import Any

import jax

_VARYING_AXES = contextvars.ContextVar[frozenset[str]]("varying_axes", default=frozenset())
_THREAD_LOCAL_SETTINGS = (
    jax.enable_x64,
    jax.default_device,
    jax.default_matmul_precision,
    jax.numpy_rank_promotion,
    jax.numpy_dtype_promotion,
    jax.debug_nans,
    jax.debug_infs,
    jax.log_compiles,
    jax.transfer_guard_host_to_device,
    jax.transfer_guard_device_to_host,
    jax.transfer_guard_device_to_device,
)


def with_tracing_context[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Run `function` with implicit rank and dtype promotion, whatever the caller has configured.

    Inside `shard_map`, also record the mesh axes over which its arguments vary. Custom JVP and
    batching rules need this decorator too, since JAX traces them after the call has returned.
    """

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        is_manual = jax.sharding.get_abstract_mesh().manual_axes
        leaves = jax.tree.leaves((arguments, keywords)) if is_manual else []
        token = _VARYING_AXES.set(frozenset().union(*map(_get_varying_axes, leaves)))
        try:
            with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
                return function(*arguments, **keywords)
        finally:
            _VARYING_AXES.reset(token)

    return call


def _get_varying_axes(value: Any) -> frozenset[str]:
    is_array = isinstance(value, jax.Array)
    return jax.typeof(value).manual_axis_type.varying if is_array else frozenset()


def cast_to_varying[Tree](tree: Tree) -> Tree:
    """Make every leaf vary over the manual mesh axes over which the call's arguments vary."""
    if not (axes := _VARYING_AXES.get()):
        return tree
    return jax.tree.map(
        lambda leaf: jax.lax.pcast(leaf, tuple(axes - _get_varying_axes(leaf)), to="varying"), tree
    )


def bind_context[Result](function: Callable[[Any], Result]) -> Callable[[Any], Result]:
    """Return `function` with this thread's JAX settings, mesh and context variables."""
    settings = [(setting, setting.value) for setting in _THREAD_LOCAL_SETTINGS]
    variables = contextvars.copy_context()
    with jax.core.eval_context():
        mesh = jax.sharding.get_mesh()

    def call(argument: Any) -> Result:
        with contextlib.ExitStack() as stack:
            stack.enter_context(jax.set_mesh(mesh))
            for setting, value in settings:
                stack.enter_context(setting(value))
            return variables.copy().run(function, argument)

    return call


@functools.cache
def _get_first_process_id() -> int:
    """A forked child inherits the cached value."""
    return os.getpid()


def require_unforked_process() -> None:
    """Raise in a process that was forked after JAX started its threads, where a call would hang."""
    if _get_first_process_id() != os.getpid():
        raise RuntimeError(
            "jaxpen cannot run in a process that was forked after its parent used jaxpen, because "
            "JAX's threads do not survive a fork. Use the spawn start method: "
            'multiprocessing.get_context("spawn").'
        )
