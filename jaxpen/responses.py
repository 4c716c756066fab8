"""Several responses: a `Problem` whose per-response fields have a leading axis T."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jaxpen.matrices.dense import Dense
from jaxpen.numerics.backend import on_cpu
from jaxpen.numerics.batching import FEWEST_LANES
from jaxpen.numerics.chunks import HostLoop, map_chunks, map_lanes
from jaxpen.numerics.compiling import vmap_with_key
from jaxpen.numerics.pytrees import is_traced
from jaxpen.problem import Problem
from jaxpen.solvers.choose import Plan

Ranked = tuple[Any, int]
"""A value, with the rank that it has for one response. Any further axis runs over responses."""

ALWAYS = -1
"""The rank of a pytree whose every leaf has an axis of responses."""

_RANKS = {"y": 1, "weights": 1, "offset": 1, "rho": 0, "y_origin": 0, "offset_origin": 0}
_BLOCK_BYTES = 2**29
_THREAD_WORK = 2**24


def _split(problem: Problem, others: tuple[Ranked, ...]) -> tuple[Any, Callable[[Any], list[Any]]]:
    """What varies by response, and a function that rebuilds all the arguments around it."""

    def varies(value: Any, rank: int) -> bool:
        return bool(getattr(value, "ndim", 0) > rank)

    fields = {name: getattr(problem, name) for name in _RANKS}
    own_fields = {name: value for name, value in fields.items() if varies(value, _RANKS[name])}
    own_others = {place: other[0] for place, other in enumerate(others) if varies(*other)}

    def rebuild(own: Any) -> list[Any]:
        values = [own[1].get(place, value) for place, (value, _) in enumerate(others)]
        return [dataclasses.replace(problem, **own[0]), *values]

    return (own_fields, own_others), rebuild


def for_each_response[Result](
    function: Callable[..., Result], problem: Problem, *others: Ranked
) -> Result:
    """Call `function(problem, *others)`, under `vmap` if there are several responses."""
    own, rebuild = _split(problem, others)
    if problem.y.ndim == 1:
        return function(*rebuild(own))
    if is_traced((problem, others)):
        own = jax.tree.map(jnp.asarray, own)  # A `custom_jvp` cannot trace a batch held in NumPy.
    return vmap_with_key(lambda own: function(*rebuild(own)), own)


def solve_each_response[Result](
    function: Callable[..., Result],
    plan: Plan,
    problem: Problem,
    *others: Ranked,
    n_lams: int,
    loop: HostLoop | None,
) -> Result:
    """`for_each_response`, but one by one where a CPU would gain nothing from a batch.

    They then share the compiled programs of a single response, even if each has its own `rho`.
    """
    n, p = problem.X.shape
    is_few = problem.y.ndim > 1 and len(problem.y) < FEWEST_LANES
    is_each_long = n * p * n_lams >= _THREAD_WORK and not _shares_factors(plan, n, p)
    is_on_host = loop is not None and loop.gathers_on_host and not is_traced(problem)
    if not (is_few and is_each_long and is_on_host and on_cpu() and type(problem.X) is Dense):
        return for_each_response(function, problem, *others)
    own, rebuild = _split(problem, others)
    quiet = HostLoop(gathers_on_host=True, shows_progress=False)
    return map_lanes(lambda own: function(*rebuild(own)), own, 1, quiet)


def fewest_responses(plan: Plan, n: int, p: int, n_lams: int) -> int:
    """For a block to be worth a thread, and to outweigh any factorization that it repeats."""
    to_outweigh = _shares_factors(plan, n, p) * min(n, p) // n_lams
    return max(_THREAD_WORK // (n * p * n_lams), to_outweigh, 1)


def _shares_factors(plan: Plan, n: int, p: int) -> bool:
    return plan.may_be_ridge or plan.may_be_unpenalized or p <= 2 * n


def shares_rows(problem: Problem) -> bool:
    """Whether all responses weigh the rows alike, so that work on X serves them all."""
    return problem.weights is None or problem.weights.ndim == 1


def first_response(problem: Problem) -> Problem:
    if problem.y.ndim == 1:
        return problem
    own, rebuild = _split(problem, ())
    first: Problem = rebuild(jax.tree.map(lambda leaf: leaf[0], own))[0]
    return first


def in_blocks[Result](
    function: Callable[..., Result],
    problem: Problem,
    *others: Ranked,
    n_lams: int,
    loop: HostLoop | None,
    holds_coef: bool = True,
    fewest: int | None = None,
) -> Result:
    """Call `function(problem, *others)` on as many responses at a time as memory allows.

    If `fewest` responses repay the work on X that each block repeats, the cores share them out.
    """
    own, rebuild = _split(problem, others)
    if problem.y.ndim == 1:
        return function(*rebuild(own))
    n, p = problem.X.shape
    entries = 4 * (n_lams + 2) * (n + p if holds_coef else n)
    if not shares_rows(problem):
        entries += 4 * min(n, p) ** 2  # Each has its own Gram matrix.
    n_responses, response_bytes = len(problem.y), entries * problem.y.dtype.itemsize
    most = max(_BLOCK_BYTES // response_bytes, 1)
    if fewest is not None and (shared := side_by_side(loop, problem, fewest * response_bytes)):
        n_blocks = min(shared.n_threads, n_responses // fewest)
        if n_blocks > 1:
            loop, most = shared, math.ceil(min(most, n_responses) / n_blocks)
    return map_chunks(lambda own: function(*rebuild(own)), own, most, loop, "responses")


def side_by_side(loop: HostLoop | None, problem: Problem, chunk_bytes: int) -> HostLoop | None:
    """The loop with its threads, unless X has a form whose reading takes memory or callbacks."""
    return loop.side_by_side(chunk_bytes) if loop and type(problem.X) is Dense else loop
