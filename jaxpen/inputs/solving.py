"""The solving keywords, and what the concrete arguments tell about the work ahead."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple, get_args

import numpy as np
import optax

from jaxpen.inputs.arrays import as_array
from jaxpen.inputs.request import Request
from jaxpen.inputs.shapes import read_count, read_flag, read_lams, read_shaped
from jaxpen.inputs.values import concrete, require
from jaxpen.numerics.pytrees import is_traced
from jaxpen.numerics.ranges import is_proportion
from jaxpen.optimizers.identity import Optimizer, identify
from jaxpen.solvers.choose import Method, Plan
from jaxpen.solvers.controls import DEFAULT_MAX_ITER

Solver = Method | optax.GradientTransformation

MAX_TRACE_LENGTH = 10**7

_ASSUMED_UNPENALIZED = 1
"""For traced penalty factors. If there are more, ridge takes a slower route to the same answer."""


def read_limits(arguments: Mapping[str, Any]) -> dict[str, Any]:
    tol = read_shaped("tol", arguments["tol"], ())
    require("tol", tol, lambda tol: tol >= 0, "zero or more")
    max_iter = DEFAULT_MAX_ITER if arguments["max_iter"] is None else arguments["max_iter"]
    if not is_traced(max_iter):
        max_iter = np.int32(min(read_count("max_iter", max_iter), 2**30))
    return {"tol": tol, "max_iter": max_iter}


class ScaledRatio(NamedTuple):
    """A `min_ratio` that is lowered for unequal column scales, as the default one is."""

    value: float


def read_grid(arguments: Mapping[str, Any], batch: tuple[int, ...]) -> dict[str, Any]:
    read_count("n_lams", arguments["n_lams"])
    min_ratio = arguments["min_ratio"]
    if not isinstance(min_ratio, ScaledRatio):
        min_ratio = read_shaped("min_ratio", min_ratio, ())
        require("min_ratio", min_ratio, lambda ratio: (ratio > 0) & (ratio <= 1), "in (0, 1]")
    lams = None if arguments["lams"] is None else read_lams(arguments["lams"], batch)
    return {"lams": lams, "min_ratio": min_ratio}


def read_gamma(relax: Any, gamma: Any, default: Any) -> Any:
    """None unless the fit is relaxed, which giving a `gamma` implies."""
    if gamma is None and not read_flag("relax", relax):
        return None
    gamma = as_array("gamma", default if gamma is None else gamma)
    require("gamma", gamma, is_proportion, "between 0 and 1")
    return gamma


def make_plan(request: Request, solver: Any, lams: Any, rank: int) -> Plan:
    """`lams` is None for a default grid. `rank` is what it would have for one response."""
    given = request.given
    rho, factor = concrete(given["rho"]), concrete(given["penalty_factor"])
    n_unpenalized = 0
    if given["penalty_factor"] is not None:
        n_unpenalized = _ASSUMED_UNPENALIZED if factor is None else int(np.sum(factor == 0))
    has_zero_lam = lams is not None and (is_traced(lams) or not np.all(lams))
    is_bounded = given["lower"] is not None or given["upper"] is not None
    has_no_penalty = factor is not None and bool(np.all((factor == 0) | (factor == np.inf)))
    has_l1 = rho is None or bool(rho.any())
    is_smooth = not is_bounded and (not has_l1 or (has_zero_lam and _is_zero(lams)))
    return Plan(
        solver=_read_solver(request, solver, is_smooth),
        may_be_unpenalized=has_zero_lam or has_no_penalty,
        may_be_ridge=rho is None or not rho.all(),
        may_be_sparse=has_l1 or is_bounded,
        may_have_l2=rho is None or bool(np.any(rho != 1)),
        n_unpenalized=n_unpenalized,
        knows_unpenalized=not is_traced(given["penalty_factor"]),
        has_many_responses=math.prod(request.batch) >= 16,
        has_one_lam=np.size(lams) == 1 if lams is not None else rank == 0,
    )


def _is_zero(values: Any) -> bool:
    return not is_traced(values) and not np.any(values)


def _read_solver(request: Request, solver: Any, is_smooth: bool) -> Method | Optimizer:
    if not isinstance(solver, optax.GradientTransformation):
        if solver not in get_args(Method):
            raise ValueError(
                f'solver must be "auto", "proximal" or an optax optimizer, not {solver!r}.'
            )
        method: Method = solver
        return method
    placement = request.placement
    with placement.scope():
        return identify(solver, request.n_columns, placement.dtype, is_smooth)


def with_history(plan: Plan, max_iter: Any, is_gaussian: bool) -> Plan:
    if not is_gaussian:
        raise ValueError(
            "trace=True is for the gaussian family: others solve many problems in turn."
        )
    if plan.solver == "auto":
        raise ValueError('trace=True needs solver="proximal" or an optax optimizer.')
    if is_traced(max_iter):
        raise ValueError(
            "trace=True needs a max_iter that is not traced: it is the trace's length."
        )
    if max_iter > MAX_TRACE_LENGTH:
        raise ValueError(
            f"With trace=True, max_iter is the trace's length, and at most {MAX_TRACE_LENGTH:,}."
        )
    return dataclasses.replace(plan, history_length=int(max_iter))
