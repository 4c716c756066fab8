"""Differentiation in only those inputs that move."""

from collections.abc import Callable
from typing import Any

import jax
from jax import Array
from jax.custom_derivatives import SymbolicZero

from jaxpen.numerics.pytrees import fill_gaps


def nonzero_leaves(tangents: Any) -> list[Array | None]:
    """Leaving the zeros out keeps a derivative in `lam` from building a tangent of X's size."""
    return [None if isinstance(leaf, SymbolicZero) else leaf for leaf in jax.tree.leaves(tangents)]


def partial_jvp(function: Callable[..., Any], arguments: Any, moves: list[Array | None]) -> Any:
    """`jax.jvp` in those leaves of `arguments` whose move is not None."""
    leaves, structure = jax.tree.flatten(arguments)
    moving = [None if move is None else leaf for leaf, move in zip(leaves, moves, strict=True)]

    def of_moving(moving: list[Array | None]) -> Any:
        return function(*jax.tree.unflatten(structure, fill_gaps(moving, leaves)))

    return jax.jvp(of_moving, (moving,), (moves,))
