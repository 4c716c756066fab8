"""Optimizers that compare by what they compute, so that an equal one reuses compiled code."""

import dataclasses
import functools

import jax
import numpy as np
import optax
from jax import Array

from jaxpen.optimizers.trial import DRIFTS, HAS_NO_METRIC, Behaviour, observe


@dataclasses.dataclass(frozen=True)
class Optimizer:
    program: str = dataclasses.field(repr=False)
    has_metric: bool
    transformation: optax.GradientTransformationExtraArgs = dataclasses.field(compare=False)


@functools.lru_cache(maxsize=32)
def identify(
    transformation: optax.GradientTransformation, p: int, dtype: np.dtype, is_smooth: bool
) -> Optimizer:
    """Refuse an optimizer that cannot reach the minimizer."""
    coef = jax.ShapeDtypeStruct((p,), dtype)
    extended = optax.with_extra_args_support(transformation)

    def first_state_and_step(coef: Array, later_state: optax.OptState) -> optax.OptState:
        extra = {"value": coef.sum(), "grad": coef, "value_fn": lambda coef: coef.sum()}
        return extended.init(coef), extended.update(coef, later_state, coef, **extra)

    state = jax.eval_shape(extended.init, coef)
    program = jax.jit(first_state_and_step).lower(coef, state).as_text()
    behaviour = _observe_once(Optimizer(program, False, extended), coef)
    if behaviour is None:
        raise ValueError("The solver's own settings cannot be traced. They do not affect the fit.")
    if behaviour.drifts:
        raise ValueError(DRIFTS)
    if not (behaviour.has_metric or is_smooth):
        raise ValueError(f"{HAS_NO_METRIC} It can solve smooth problems: rho=0 without bounds.")
    return Optimizer(program, behaviour.has_metric, extended)


@functools.lru_cache(maxsize=32)
def _observe_once(optimizer: Optimizer, coef: jax.ShapeDtypeStruct) -> Behaviour | None:
    """The trial compiles, so equal optimizers share its result."""
    return observe(optimizer.transformation, coef)
