"""The built-in families."""

import dataclasses
import functools
import re
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import logit

from jaxpen.families.family import Family
from jaxpen.numerics.ranges import is_amount, is_positive, is_proportion


class _BuiltIn(Family):
    def __reduce__(self) -> tuple[Any, tuple[str]]:
        """A pickle or a copy must give back the very same object, since that is how it is known."""
        return family_named, (self.name,)


def _x_log_x(values: Array) -> Array:
    return values * jnp.log(jnp.where(values > 0, values, 1))


def _gaussian_loss(y: Array, eta: Array) -> Array:
    return (y - eta) ** 2 / 2


@jax.custom_jvp
def _softplus(eta: Array) -> Array:
    return jnp.logaddexp(eta, 0)


_softplus.defjvps(lambda move, _, eta: move * jax.nn.sigmoid(eta))


def _binomial_loss(y: Array, eta: Array) -> Array:
    return _softplus(eta) - y * eta + _x_log_x(y) + _x_log_x(1 - y)


def _poisson_loss(y: Array, eta: Array) -> Array:
    return jnp.exp(eta) - y * eta + _x_log_x(y) - y


def _gamma_loss(y: Array, eta: Array) -> Array:
    return y * jnp.exp(-eta) + eta - jnp.log(y) - 1


GAUSSIAN = _BuiltIn("gaussian", _gaussian_loss)
BINOMIAL = _BuiltIn(
    "binomial", _binomial_loss, jax.nn.sigmoid, logit, is_proportion, "between 0 and 1", True
)
POISSON = _BuiltIn(
    "poisson", _poisson_loss, jnp.exp, jnp.log, is_amount, "finite and not negative", True
)
GAMMA = _BuiltIn("gamma", _gamma_loss, jnp.exp, jnp.log, is_positive, "finite and above zero")


def tweedie(power: float = 1.5) -> Family:
    """The family with variance `mean**power` and a log link: 1 is Poisson and 2 is gamma.

    Examples:
        >>> import jaxpen as jp
        >>> fit = jp.fit([0, 0, 1, 1], [0, 2, 0, 8], lam=0, family=jp.tweedie(1.3))
        >>> fit.predict([0, 1]).round(6)
        array([1., 4.])
    """
    if not 1 <= power <= 2:
        raise ValueError(f"power must be between 1 and 2, where the loss is convex, not {power}.")
    return {1.0: POISSON, 2.0: GAMMA}.get(power) or _tweedie(float(power))


@functools.cache
def _tweedie(power: float) -> Family:
    def loss(y: Array, eta: Array) -> Array:
        low, high = 1 - power, 2 - power
        saturated = jnp.where(y > 0, jnp.where(y > 0, y, 1) ** high, 0) / (low * high)
        return saturated - y * jnp.exp(low * eta) / low + jnp.exp(high * eta) / high

    return dataclasses.replace(
        POISSON, name=f"tweedie({power!r})", loss=loss, has_unit_dispersion=False
    )


def family_named(name: str) -> Family | None:
    """The built-in family whose `name` this is. "tweedie" alone has power 1.5."""
    if match := re.fullmatch(r"tweedie\((\d+\.?\d*)\)", name):
        return tweedie(float(match[1]))
    named = {family.name: family for family in (GAUSSIAN, BINOMIAL, POISSON, GAMMA)}
    return (named | {"tweedie": tweedie()}).get(name)


def has_exposure_weights(family: Family) -> bool:
    """True for gamma and Tweedie, where a weighted rate and a log offset are different models."""
    return isinstance(family, _BuiltIn) and family.has_log_link and family is not POISSON
