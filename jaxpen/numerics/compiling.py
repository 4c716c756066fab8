"""`jax.jit`, with a limit on how many compiled programs stay alive.

On a CPU each program holds hundreds of memory mappings, and Linux allows a process 65,530. Left
to `jax.jit`, a loop over a hundred different shapes would crash.
"""

import contextvars
import functools
from collections.abc import Callable, Hashable
from typing import Any, cast

import jax

from jaxpen.numerics.backend import get_platform
from jaxpen.numerics.context import with_tracing_context

MOST_PROGRAMS = 128

_KEY_GETTERS: list[Callable[[], Hashable]] = [get_platform]
_BATCH_SIZES = contextvars.ContextVar[tuple[int, ...]]("batch_sizes", default=())


def add_to_compilation_key(get_values: Callable[[], Hashable]) -> None:
    """Register module-level values that tracing reads, so that other values get other programs."""
    _KEY_GETTERS.append(get_values)


def vmap_with_key[Output](function: Callable[[Any], Output], items: Any) -> Output:
    """`jax.vmap(function)(items)`, with the batch size in the key of the programs that it calls.

    A tracer's shape omits the batch axis, so each batch size would otherwise add an executable to
    the same cache entry, where `MOST_PROGRAMS` does not count it.
    """
    token = _BATCH_SIZES.set((*_BATCH_SIZES.get(), len(jax.tree.leaves(items)[0])))
    try:
        return jax.vmap(function)(items)
    finally:
        _BATCH_SIZES.reset(token)


def compiled[Function: Callable[..., Any]](
    *static: int, overwrites: int | None = None
) -> Callable[[Function], Function]:
    """Compile a function of positional arguments, of which those numbered `static` are hashable.

    An eager call may write its result over argument number `overwrites`. Under `vmap` the result
    can be larger than that argument, and offering it would only earn a warning.
    """

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def call(*arguments: Any) -> Any:
            leaves, structure = jax.tree.flatten(
                [value for index, value in enumerate(arguments) if index not in static]
            )
            has_tracers = any(isinstance(leaf, jax.core.Tracer) for leaf in leaves)
            signature = (
                tuple([arguments[index] for index in static]),
                structure,
                tuple([getattr(leaf, "shape", None) for leaf in leaves]),
                _BATCH_SIZES.get() if has_tracers else (),
                tuple([get_values() for get_values in _KEY_GETTERS]),
            )
            donated = None if has_tracers else overwrites
            return _program(function, static, donated, signature)(*arguments)

        return cast(Function, call)

    return decorate


@functools.lru_cache(maxsize=MOST_PROGRAMS)
def _program(
    function: Callable[..., Any], static: tuple[int, ...], donated: int | None, signature: Hashable
) -> Callable[..., Any]:
    # JAX keeps a program for as long as its function lives, so each gets a wrapper of its own.
    disposable = with_tracing_context(function)
    return jax.jit(disposable, static_argnums=static, donate_argnums=donated)
