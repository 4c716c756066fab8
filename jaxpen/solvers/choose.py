"""Which solvers run, and in what order. Each takes up what the ones before it left."""

import dataclasses
import math
from typing import Literal

from jaxpen.matrices.matrix import Matrix
from jaxpen.numerics.backend import on_cpu
from jaxpen.optimizers.identity import Optimizer
from jaxpen.solvers import affordable
from jaxpen.solvers.stage import Stage
from jaxpen.solvers.working_set import TILE

Method = Literal["auto", "proximal"]

_SMALL_SIZE = 512
"""Up to this, a smaller working set saves less than it costs to compile."""
_LONG_PASS = 2**15
"""From this many entries on, a pass over X costs more than the kernels around it."""


@dataclasses.dataclass(frozen=True)
class Plan:
    """What is known before the numbers are. A traced value may be anything."""

    solver: Method | Optimizer
    may_be_unpenalized: bool
    may_be_ridge: bool
    may_be_sparse: bool
    """Whether an L1 term or a bound can hold a coefficient still."""
    may_have_l2: bool
    n_unpenalized: int
    knows_unpenalized: bool
    """False for traced penalty factors, when `n_unpenalized` is a guess."""
    has_one_lam: bool
    """Whether all responses have the same, single lambda."""
    has_many_responses: bool = False
    history_length: int = 0


LASSO = Plan(
    solver="auto",
    may_be_unpenalized=False,
    may_be_ridge=False,
    may_be_sparse=True,
    may_have_l2=False,
    n_unpenalized=0,
    knows_unpenalized=True,
    has_one_lam=True,
)


def working_set_sizes(n: int, p: int) -> list[int]:
    """Increasing sizes, the last of which holds any lasso's support, or all p columns."""
    largest = max(_whole_tiles(1.08 * n + 15), 3 * TILE)
    if p <= 1.5 * largest:
        largest = p
    return _sizes_up_to(largest)


def _sizes_up_to(largest: int) -> list[int]:
    sizes = [largest]
    while sizes[0] > _SMALL_SIZE:
        sizes.insert(0, _whole_tiles(sizes[0] / 4))
    return sizes


def _whole_tiles(size: float) -> int:
    return TILE * math.ceil(size / TILE)


def affordable_sizes(X: Matrix, p: int) -> list[int]:
    """Where all p columns come last, which are never written out, costly sizes are skipped."""
    sizes = working_set_sizes(X.shape[0], p)
    if sizes[-1] < p:
        return sizes
    return [size for size in sizes if size == p or affordable.may_write_out(X, size)]


def wants_gram(plan: Plan, X: Matrix) -> bool:
    """Whether the first thing that any solver would do is to form the whole Gram matrix."""
    n, p = X.shape
    if not affordable.may_factorize(X):
        return False
    if not plan.may_be_sparse or plan.solver != "auto":
        return p <= n
    return _sizes(plan, X, p) == [p]


def _shares_gram(plan: Plan, X: Matrix) -> bool:
    return plan.has_many_responses and wants_gram(plan, X)


def _sizes(plan: Plan, X: Matrix, p: int) -> list[int]:
    """Many responses do better to share one whole Gram matrix than to build working sets."""
    sizes = affordable_sizes(X, p)
    return [p] if plan.has_many_responses and sizes[-1] == p else sizes


def stages(plan: Plan, X: Matrix, is_gaussian: bool) -> list[Stage]:
    n, p = X.shape
    if plan.solver != "auto":
        return [Stage("iterative", optimizer=None if isinstance(plan.solver, str) else plan.solver)]
    chosen = [Stage("min_norm")] if plan.may_be_unpenalized and is_gaussian else []
    if not affordable.may_factorize(X, repeatedly=not is_gaussian):
        return chosen + _matrix_free_stages(plan, X, is_gaussian)
    if not is_gaussian:
        may_be_sparse = plan.may_be_sparse or plan.may_be_unpenalized
        plan = dataclasses.replace(plan, may_be_sparse=may_be_sparse, has_many_responses=False)
        p += 1  # The intercept's column.
        is_tall_path = not plan.has_one_lam and n >= 20 * p and n * p >= _LONG_PASS
        return [Stage("abreast")] * is_tall_path + _general_stages(plan, X, p, is_gaussian)
    if plan.may_be_ridge:
        ridge = Stage("ridge", n_unpenalized=plan.n_unpenalized)
        if plan.has_one_lam:
            chosen.append(dataclasses.replace(ridge, by_cholesky=True))
        chosen.append(ridge)
    if plan.may_be_sparse and not on_cpu():
        chosen += [Stage("bulk", size) for size in _sizes(plan, X, p)]
    elif plan.may_be_sparse and (plan.has_one_lam or _shares_gram(plan, X)):
        chosen.append(Stage("bulk", _sizes(plan, X, p)[0]))
    return chosen + _general_stages(plan, X, p, is_gaussian)


def _matrix_free_stages(plan: Plan, X: Matrix, is_gaussian: bool) -> list[Stage]:
    n, p = X.shape
    if not plan.may_be_sparse:
        shares_products = is_gaussian and not plan.has_one_lam and plan.n_unpenalized == 0
        return [Stage("shifted_ridge" if shares_products else "matrix_free")]
    if not affordable.is_sparse(X):
        # Its subsets save nothing, whereas a small working set saves most passes over X.
        *smaller, _ = working_set_sizes(n, p)
        fitting = [size for size in smaller if affordable.may_hold_working_set(X, size)]
        return [*_early_working_sets(fitting), Stage("matrix_free", p)]
    # A subset's products cost only what its columns store, so one size serves a whole lasso.
    size = _whole_tiles(1.25 * n)
    return [Stage("matrix_free", each) for each in ([size, p] if 2 * size < p else [p])]


def _early_working_sets(sizes: list[int]) -> list[Stage]:
    return [Stage("screened", size, most_free=3 * size // 4) for size in sizes]


def _general_stages(plan: Plan, X: Matrix, p: int, is_gaussian: bool) -> list[Stage]:
    """Together these solve any problem. `p` counts the intercept's column, if there is one."""
    n = X.shape[0]
    *smaller, largest = _sizes(plan, X, p)
    if not plan.may_be_sparse:
        return [Stage("all_columns" if p <= n else "dual")]
    chosen = _early_working_sets(smaller)
    # Newton's method pays for every slot again and again, and classes separate well short of n.
    usual = _whole_tiles(0.75 * n)
    if not is_gaussian and smaller and usual < 0.8 * largest and affordable.may_write_out(X, usual):
        *smaller, _ = _sizes_up_to(usual)
        chosen = [*_early_working_sets(smaller), Stage("screened", usual, most_free=usual - TILE)]
    if largest == p:
        return [*chosen, Stage("all_columns")]
    return [*chosen, Stage("screened", largest), *[Stage("dual")] * plan.may_have_l2]
