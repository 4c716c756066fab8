"""`soft_threshold` and `convert_penalty`."""

import dataclasses
from typing import Any, get_args

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxpen import conventions
from jaxpen.conventions import Convention
from jaxpen.families.family import Family
from jaxpen.families.standard import GAUSSIAN
from jaxpen.inputs.arrays import ArrayLike, Placement, as_array
from jaxpen.inputs.request import Request
from jaxpen.inputs.response import read_family
from jaxpen.inputs.shapes import read_choice, read_count
from jaxpen.inputs.values import require, require_valid
from jaxpen.numerics.context import with_tracing_context
from jaxpen.penalties import elastic_net
from jaxpen.problem import Missing, Problem
from jaxpen.responses import for_each_response


@with_tracing_context
def soft_threshold(z: ArrayLike, threshold: ArrayLike) -> Array:
    """Move `z` towards zero by `threshold`, and stop at zero: the proximal map of `|z|`.

    Examples:
        >>> import jaxpen as jp
        >>> jp.soft_threshold([-3, 0.5, 2], 1)
        array([-2.,  0.,  1.])
    """
    z, threshold = as_array("z", z), as_array("threshold", threshold)
    require("threshold", threshold, lambda threshold: threshold >= 0, "zero or more")
    placement = Placement.of(z, threshold)
    with placement.scope():
        z, threshold = jnp.asarray(placement.cast(z)), placement.cast(threshold)
        return placement.deliver(elastic_net.soft_threshold(z, threshold))


@with_tracing_context
def convert_penalty(
    lam: ArrayLike,
    rho: ArrayLike,
    *,
    source: Convention,
    target: Convention,
    n: int | None = None,
    y: ArrayLike = None,
    family: str | Family = "gaussian",
    weights: ArrayLike = None,
    offset: ArrayLike = None,
    exposure: ArrayLike = None,
    penalty_factor: ArrayLike = None,
    lower: ArrayLike = None,
    upper: ArrayLike = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    missing: Missing = "raise",
) -> tuple[Array, Array]:
    """The `(lam, rho)` that give the same fit under another convention.

    "sum" needs the total weight, from `n`, `weights` or `y`. "glmnet" needs `y`, unless `rho`
    is 1. Pass the problem's other keywords as you would to `fit`.

    Examples:
        >>> import jaxpen as jp
        >>> print(*jp.convert_penalty(0.75, 0, source="mean", target="sum", n=8))
        6.0 0.0
    """
    arguments = dict(locals())
    source = read_choice("source", source, get_args(Convention))
    target = read_choice("target", target, get_args(Convention))
    lam, rho = as_array("lam", lam), as_array("rho", rho)
    involved = {source, target} if source != target else set()
    if "sum" in involved and n is None and y is None and weights is None:
        raise ValueError('Converting to or from "sum" needs n, weights or y.')
    if "glmnet" in involved and y is None and read_family(family) is GAUSSIAN:
        require("rho", rho, lambda rho: rho == 1, '1 to convert to or from "glmnet" without y')

    request = _request_without_columns(arguments).including(lam=lam, rho=rho)
    require_valid(request.given)
    placement = Placement.of(lam, request.given)

    def ratios(problem: Problem) -> tuple[Array, Array]:
        def under(convention: Convention) -> conventions.Multipliers:
            settings = dataclasses.replace(problem.settings, convention=convention)
            return dataclasses.replace(problem, settings=settings).multipliers()

        old, new = under(source), under(target)
        return jnp.asarray(old.l1 / new.l1), jnp.asarray(old.l2 / new.l2)

    with placement.scope():
        problem = request.including(rho=np.ones(())).problem(placement)
        l1_ratio, l2_ratio = for_each_response(ratios, problem)
        lam, rho = placement.cast(lam), placement.cast(rho)
        return placement.deliver(conventions.reweigh(lam, rho, l1_ratio, l2_ratio))


def _request_without_columns(arguments: dict[str, Any]) -> Request:
    """No convention depends on X, so constants stand in for it, and for a y that is not needed."""
    sized = [arguments[name] for name in ("y", "weights", "offset") if arguments[name] is not None]
    n = len(sized[0]) if sized else 1
    if arguments["n"] is not None:
        if sized and arguments["n"] != n:
            raise ValueError(f"n is {arguments['n']}, but the data has {n} rows.")
        n = read_count("n", arguments["n"])
    factor = arguments["penalty_factor"]
    stand_ins = {
        "X": np.zeros((n, 1)),
        "y": np.full(n, 0.5) if arguments["y"] is None else arguments["y"],
        "rho": 1.0,
        "convention": "jaxpen",
    }
    request = Request.read(
        arguments
        | stand_ins
        | dict.fromkeys(("penalty_factor", "lower", "upper", "categorical", "unpenalized"))
    )
    return request.including(
        penalty_factor=None if factor is None else as_array("penalty_factor", factor)
    )
