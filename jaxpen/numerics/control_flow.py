"""`jax.lax` control flow that also type-checks inside `jax.shard_map`.

There an array's type lists the mesh axes over which it varies. A loop's carry must keep its type,
and all branches must agree, so constants are cast to vary as the call's arguments do.
"""

from collections.abc import Callable, Sequence
from typing import Any

from jax import lax

from jaxpen.numerics.context import cast_to_varying


def _with_varying_output(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: cast_to_varying(function(*arguments))


def while_loop[State](
    condition: Callable[[State], Any], body: Callable[[State], State], state: State
) -> State:
    return lax.while_loop(condition, _with_varying_output(body), cast_to_varying(state))


def fori_loop[State](
    start: Any, stop: Any, body: Callable[[Any, State], State], state: State
) -> State:
    end: State = lax.fori_loop(start, stop, _with_varying_output(body), cast_to_varying(state))
    return end


def scan[State, Output](
    body: Callable[[State, Any], tuple[State, Output]],
    state: State,
    items: Any = None,
    length: int | None = None,
) -> tuple[State, Output]:
    return lax.scan(_with_varying_output(body), cast_to_varying(state), items, length)


def cond[Output](
    condition: Any, if_true: Callable[..., Output], if_false: Callable[..., Output], *operands: Any
) -> Output:
    branches = map(_with_varying_output, (if_true, if_false))
    output: Output = lax.cond(condition, *branches, *operands)
    return output


def switch[Output](index: Any, branches: Sequence[Callable[..., Output]], *operands: Any) -> Output:
    output: Output = lax.switch(index, list(map(_with_varying_output, branches)), *operands)
    return output
