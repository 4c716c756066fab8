"""Frozen dataclasses that JAX can pass through its transformations."""

import dataclasses
from typing import Any, dataclass_transform

import jax
import jax.numpy as jnp
from jax import Array


def static(**options: Any) -> Any:
    """Mark a field as part of the compiled program instead of as data."""
    return dataclasses.field(metadata={"static": True}, **options)


@dataclass_transform(frozen_default=True, field_specifiers=(static,))
def pytree[Tree](cls: type[Tree]) -> type[Tree]:
    return jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, eq=False)(cls))


def select[Tree](condition: Array, if_true: Tree, if_false: Tree) -> Tree:
    """`jnp.where` on every leaf."""
    return jax.tree.map(lambda yes, no: jnp.where(condition, yes, no), if_true, if_false)


def fill_gaps(some: list[Any], everything: list[Any]) -> list[Any]:
    """`some`, with each None replaced by the entry of `everything`."""
    return [rest if own is None else own for own, rest in zip(some, everything, strict=True)]


def is_traced(tree: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))
