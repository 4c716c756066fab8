"""The four meanings of `lam`, each as a multiple of jaxpen's own objective."""

from typing import Literal, NamedTuple

import jax.numpy as jnp
from jax import Array

Convention = Literal["jaxpen", "sum", "mean", "glmnet"]


class Multipliers(NamedTuple):
    """An objective is `total * (mean loss + lam * (l1 * rho |b| + l2 * (1 - rho) b² / 2))`."""

    total: Array | float
    l1: Array | float
    l2: Array | float


def multipliers(
    convention: Convention,
    total_weight: Array | float,
    response_sd: Array | float,
    penalty_factor: Array | None,
) -> Multipliers:
    if convention == "mean":
        return Multipliers(2.0, 0.5, 1.0)
    if convention == "sum":
        return Multipliers(2 * total_weight, 0.5 / total_weight, 1 / total_weight)
    if convention == "glmnet":
        rescaling = 1.0 if penalty_factor is None else _to_average_one(penalty_factor)
        return Multipliers(1.0, rescaling, rescaling / response_sd)
    return Multipliers(1.0, 1.0, 1.0)


def _to_average_one(penalty_factor: Array) -> Array:
    average = jnp.mean(jnp.where(penalty_factor == jnp.inf, 1, penalty_factor))
    return 1 / jnp.where(average > 0, average, 1)


def reweigh(
    lam: Array, rho: Array, l1_ratio: Array | float, l2_ratio: Array | float
) -> tuple[Array, Array]:
    """The `lam` and `rho` whose L1 and L2 weights are the given multiples of the present ones."""
    l1 = rho * l1_ratio
    total = l1 + (1 - rho) * l2_ratio
    return lam * total, l1 / total
