"""One solver with its sizes. Each is a program of its own, compiled only when it is reached."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Literal

from jax import Array

from jaxpen.generalized import Generalized, StandardForm
from jaxpen.least_squares import Units
from jaxpen.numerics.batching import in_chunks
from jaxpen.optimizers.identity import Optimizer
from jaxpen.solvers import families
from jaxpen.solvers.abreast import solve_abreast
from jaxpen.solvers.all_columns import finish_exactly
from jaxpen.solvers.bulk import solve_in_bulk
from jaxpen.solvers.controls import Controls
from jaxpen.solvers.dual_newton import solve_dual
from jaxpen.solvers.iterative import solve_iteratively
from jaxpen.solvers.matrix_free import solve_matrix_free
from jaxpen.solvers.min_norm import solve_min_norm
from jaxpen.solvers.progress import Progress
from jaxpen.solvers.ridge import solve_ridge
from jaxpen.solvers.screened import solve_screened
from jaxpen.solvers.shifted_ridge import solve_shifted_ridge


@dataclasses.dataclass(frozen=True)
class Stage:
    method: Literal[
        "min_norm",
        "ridge",
        "bulk",
        "abreast",
        "screened",
        "all_columns",
        "dual",
        "matrix_free",
        "shifted_ridge",
        "iterative",
        "shorten",
    ]
    size: int = 0
    most_free: int | None = None
    """The support that a working set gives up at, unless it is the last one."""
    n_unpenalized: int = 0
    by_cholesky: bool = False
    optimizer: Optimizer | None = None

    @property
    def is_conditional(self) -> bool:
        """Whether it can be pointless although lambdas are pending."""
        return self.method in ("min_norm", "ridge", "shorten")

    def is_outgrown_by(self, n_free: Array | int) -> bool:
        return self.most_free is not None and int(n_free) > self.most_free

    def is_needed(self, problem: StandardForm, progress: Progress) -> Array:
        is_unpenalized = problem.penalty.vanishes_at(progress.lams)
        match self.method:
            case "min_norm":
                return (progress.pending & is_unpenalized).any()
            case "shorten":
                return is_unpenalized.any()
            case "ridge":
                return (progress.pending & ~is_unpenalized).any() & ~problem.penalty.l1.any()
            case _:
                return progress.pending.any()

    def run(self, problem: Any, units: Units, controls: Controls, progress: Progress) -> Progress:
        n, p = problem.design.shape

        def lane_by_lane(solve: Callable[..., Progress], entries: int) -> Progress:
            return in_chunks(solve, entries * progress.lams.dtype.itemsize)(problem, progress)

        if self.method == "screened":
            screen = functools.partial(solve_screened, size=self.size, most_free=self.most_free)
            return lane_by_lane(lambda *task: screen(*task), self.size * (3 * self.size + n))
        if self.method == "matrix_free":
            by_products = functools.partial(solve_matrix_free, size=self.size)
            return lane_by_lane(lambda *task: by_products(*task), problem.design.X.n_stored)
        if self.method == "shorten":
            return families.shorten(problem, progress, units.prior)
        if self.method == "abreast":
            return lane_by_lane(solve_abreast, 4 * n * p)
        if isinstance(problem, Generalized):
            inners = {"all_columns": families.PIVOTING, "dual": families.DUAL}
            inner = inners.get(self.method) or families.iterating(self.optimizer)
            return lane_by_lane(functools.partial(families.solve_by_newton, inner), 4 * n * p)

        match self.method:
            case "min_norm":
                return solve_min_norm(problem, progress, units.prior)
            case "ridge":
                factoring = self.n_unpenalized, self.by_cholesky, controls.spectrum
                return solve_ridge(problem, progress, *factoring)
            case "shifted_ridge":
                return lane_by_lane(solve_shifted_ridge, problem.design.X.n_stored)
            case "bulk":
                entries = p if self.size == p else self.size * (self.size + n)
                return lane_by_lane(lambda *task: solve_in_bulk(self.size, *task), entries)
            case "all_columns":
                problem = problem.with_gram()
                return lane_by_lane(finish_exactly, 2 * p * p)
            case "dual":
                return lane_by_lane(solve_dual, n * (n + p))
            case _:
                return solve_iteratively(problem, progress, controls.tol, self.optimizer)
