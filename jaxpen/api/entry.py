"""What wraps every public function: JAX settings, explicit mesh axes and the float64 retry."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
from jax.sharding import PartitionSpec

from jaxpen.numerics.context import with_tracing_context
from jaxpen.numerics.pytrees import fill_gaps, is_traced

REQUIRES_FLOAT64 = contextvars.ContextVar("requires_float64", default=False)


class PrecisionError(Exception):
    """An eager call found float32 insufficient. `entry_point` repeats it in float64."""


def entry_point[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    return with_tracing_context(_on_any_mesh(_retry_in_float64(function)))


def _retry_in_float64[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if isinstance(folds := keywords.get("folds"), Iterator):
            keywords["folds"] = list(folds)
        with contextlib.suppress(PrecisionError):
            return function(*arguments, **keywords)
        context = contextvars.copy_context()
        context.run(REQUIRES_FLOAT64.set, True)
        return context.run(function, *arguments, **keywords)

    return call


def _on_any_mesh[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Let XLA place the intermediate values, as explicit axes would want that said for each one."""

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        given = [*arguments, *keywords.values()]
        arrays = [value for value in given if isinstance(value, jax.Array)]
        explicit = [each for each in arrays if jax.typeof(each).sharding.mesh.explicit_axes]
        if not explicit:
            return function(*arguments, **keywords)

        leaves, structure = jax.tree.flatten((arguments, keywords))

        def with_arrays(arrays: list[Any]) -> Result:
            arguments, keywords = jax.tree.unflatten(structure, fill_gaps(arrays, leaves))
            return function(*arguments, **keywords)

        with _scope(explicit[0], is_traced(arrays)):
            own = [leaf if isinstance(leaf, jax.Array) else None for leaf in leaves]
            result: Result = jax.sharding.auto_axes(with_arrays, out_sharding=PartitionSpec())(own)
        return result

    return call


def _scope(array: Any, is_tracing: bool) -> contextlib.AbstractContextManager[Any]:
    """Make the array's mesh the current one, unless the caller has."""
    if not jax.sharding.get_abstract_mesh().empty:
        return contextlib.nullcontext()
    if is_tracing:
        return jax.sharding.use_abstract_mesh(jax.typeof(array).sharding.mesh)
    return jax.set_mesh(array.sharding.mesh)
