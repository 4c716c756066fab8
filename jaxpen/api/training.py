"""`proximal`, for users' own training loops."""

from collections.abc import Callable
from typing import Any

import jax
import optax
from jax import Array

from jaxpen.inputs.arrays import ArrayLike
from jaxpen.inputs.shapes import read_number
from jaxpen.inputs.values import require, require_valid
from jaxpen.numerics.ranges import is_amount
from jaxpen.optimizers.thresholded import thresholded
from jaxpen.optimizers.trial import DRIFTS, HAS_NO_METRIC, observe
from jaxpen.penalties.elastic_net import shrink

Schedule = Callable[[Array], ArrayLike]


def proximal(
    optimizer: optax.GradientTransformation,
    lam: ArrayLike | Schedule,
    rho: ArrayLike | Schedule = 1.0,
    *,
    mask: Any = None,
) -> optax.GradientTransformationExtraArgs:
    """Make `optimizer` minimize `loss + lam * sum((1 - rho)/2 * b**2 + rho * |b|)`.

    Give it the gradient of the loss alone. Each step ends with soft-thresholding in the
    optimizer's own metric, so the minimizer is the right one and its zeros are exact.
    In an `optax.chain` it goes last. Whatever rescales the gradient or the step, such as
    clipping, belongs inside `optimizer`, so that the threshold is rescaled with it.

    Args:
        optimizer: One whose step is a momentum times a scaling of each coordinate: SGD, Adam,
            RMSprop, Adagrad and their relatives. `init` refuses any other, and says why.
        lam: A number, or an optax schedule.
        rho: Likewise.
        mask: What to penalize, by default everything: a pytree prefix of the parameters, or a
            function from them to one. Its leaves are booleans, or arrays of penalty factors.

    Examples:
        >>> import jax.numpy as jnp, optax, jaxpen as jp
        >>> optimizer, params = jp.proximal(optax.sgd(0.5), lam=1.0), jnp.array([2.0, 0.25])
        >>> updates, _ = optimizer.update(jnp.zeros(2), optimizer.init(params), params)
        >>> print(optax.apply_updates(params, updates))
        [1.5 0. ]
    """
    fixed = {name: value for name, value in (("lam", lam), ("rho", rho)) if not callable(value)}
    require_valid({name: read_number(name, value) for name, value in fixed.items()})

    def factors(params: Any) -> Any:
        prefix = mask(params) if callable(mask) and not _is_pytree_node(mask) else mask
        return jax.tree.broadcast(True if prefix is None else prefix, params)

    def prox(point: Any, step_sizes: Any, n_steps: Array) -> Any:
        strength, mix = (value(n_steps) if callable(value) else value for value in (lam, rho))

        def shrink_leaf(leaf: Array, step_size: Array, factor: ArrayLike) -> Array:
            weight = strength * step_size * factor
            return shrink(leaf, weight * mix, weight * (1 - mix)).astype(leaf.dtype)

        return jax.tree.map(shrink_leaf, point, step_sizes, factors(point))

    transformation = thresholded(optimizer, prox)

    def init(params: Any) -> optax.OptState:
        for factor in jax.tree.leaves(factors(params)):
            require("mask", factor, is_amount, "finite and not negative")
        behaviour = observe(optimizer, params)
        if behaviour is not None and (behaviour.drifts or not behaviour.has_metric):
            raise ValueError(DRIFTS if behaviour.drifts else HAS_NO_METRIC)
        return transformation.init(params)

    return optax.GradientTransformationExtraArgs(init, transformation.update)


def _is_pytree_node(value: Any) -> bool:
    """A mask that is shaped like a network can be callable, as the network is."""
    return not jax.tree_util.all_leaves([value])
