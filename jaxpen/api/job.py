"""A request that is ready to solve, and the results, errors and warnings that come of it."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxpen.api.entry import REQUIRES_FLOAT64, PrecisionError
from jaxpen.api.limits import require_few_lams
from jaxpen.derivative import solution
from jaxpen.inputs.arrays import Placement
from jaxpen.inputs.forms.blocks import BlockForm
from jaxpen.inputs.one_hot import find_factors
from jaxpen.inputs.reduction import Reduction
from jaxpen.inputs.request import Request
from jaxpen.inputs.shapes import read_flag
from jaxpen.inputs.solving import make_plan, read_limits
from jaxpen.inputs.values import concrete, require_valid
from jaxpen.numerics.chunks import HostLoop
from jaxpen.numerics.meshes import to_host
from jaxpen.numerics.pytrees import is_traced
from jaxpen.problem import Problem
from jaxpen.responses import Ranked, fewest_responses, in_blocks, solve_each_response
from jaxpen.results.fits import Fit, Path
from jaxpen.results.model import Model
from jaxpen.results.reports import Trace
from jaxpen.selection.relaxed import blend, unpenalize
from jaxpen.solvers.choose import Plan
from jaxpen.solvers.controls import Controls
from jaxpen.solvers.driver import Solution, solve
from jaxpen.status import CODES, CONVERGENCE_CATEGORY, Status, warn

MAX_SMALL_SIZE = 2**18
"""Up to this many entries in X and y, an eager call validates X before it compiles anything.

It also solves float32 data in float64 from the start, which is cheaper than estimating the error.
"""


@dataclasses.dataclass(frozen=True)
class Job:
    request: Request
    placement: Placement
    problem: Problem
    controls: Controls
    solver: Any
    loop: HostLoop | None
    """None while tracing."""
    may_retry: bool = True
    """Whether `entry_point` is on the stack, to repeat the call in float64."""

    @staticmethod
    @contextlib.contextmanager
    def start(
        request: Request,
        arguments: Mapping[str, Any],
        reduction: Reduction | None = None,
        may_pad: bool = False,
    ) -> Iterator[Job]:
        """Read the solving keywords from a public function's `locals()`, and place the data."""
        request = request.including(**read_limits(arguments))
        shows_progress = read_flag("progress", arguments.get("progress", True))
        given = request.given
        require_few_lams(given.get("lams"), arguments.get("n_lams", 1))
        is_eager = not is_traced(given)
        if is_eager:
            is_small = math.prod(given["X"].shape) + given["y"].size <= MAX_SMALL_SIZE
            is_cheap = is_small and not isinstance(given["X"], BlockForm)
            require_valid(given if is_cheap else _select_host_arguments(given))
            prefers_float64 = REQUIRES_FLOAT64.get() or (is_small and arguments["solver"] == "auto")
            if prefers_float64 and request.placement.dtype == np.float32:
                request = dataclasses.replace(request, is_upcast=True)
        if reduction is not None:
            request = reduction.apply(request)

        placement, given = request.placement, request.given
        with request.scope(placement):
            problem = request.problem(placement, may_pad and reduction is None)
            controls = Controls(None, placement.cast(given["tol"]), given["max_iter"])
            if request.settings.fit_intercept and _may_have_tied_levels(given):
                controls = controls._replace(factor_index=find_factors(given["X"].values))
            is_eager = is_eager and not is_traced(problem)
            loop = HostLoop(placement.on_host, shows_progress) if is_eager else None
            yield Job(request, placement, problem, controls, arguments["solver"], loop)

    def with_rho(self, rho: Any) -> Job:
        problem = dataclasses.replace(self.problem, rho=self.placement.cast(rho))
        return dataclasses.replace(self, request=self.request.including(rho=rho), problem=problem)

    def including(self, **arrays: Any) -> Job:
        return dataclasses.replace(self, request=self.request.including(**arrays))

    def detached(self) -> Job:
        """A job for later, which no change to the user's arrays can reach."""

        def copied(tree: Any) -> Any:
            return jax.tree.map(
                lambda leaf: leaf.copy() if isinstance(leaf, np.ndarray) else leaf, tree
            )

        small = {
            name: value for name, value in self.request.given.items() if name not in ("X", "y")
        }
        return dataclasses.replace(
            self.including(**copied(small)), problem=copied(self.problem), may_retry=False
        )

    def plan(self, lams: Ranked) -> Plan:
        return make_plan(self.request, self.solver, *lams)

    def solve(self, plan: Plan, lams: Ranked) -> Solution:
        """Solve for every response, from the request's `init` and with its `gamma`, if any."""
        cast, given = self.placement.cast, self.request.given
        maybe_differentiable = solve if self.placement.on_host else solution

        def one_response(problem: Problem, lams: Any, init: Any, gamma: Any) -> Solution:
            found = maybe_differentiable(plan, problem, lams, self.controls._replace(init=init))
            if gamma is None:
                return found
            return blend(found, unpenalize(plan, problem, found, self.controls), gamma)

        ranks = (lams[1], 1, 0)
        n_lams = np.shape(lams[0])[-1] if lams[1] else 1

        def one_block(problem: Problem, *values: Any) -> Solution:
            own = zip(values, ranks, strict=True)
            return solve_each_response(
                one_response, plan, problem, *own, n_lams=n_lams, loop=self.loop
            )

        values = map(cast, (lams[0], given.get("init"), given.get("gamma")))
        ranked = zip(values, ranks, strict=True)
        fewest = fewest_responses(plan, *self.problem.X.shape, n_lams)
        found = in_blocks(
            one_block, self.problem, *ranked, n_lams=n_lams, loop=self.loop, fewest=fewest
        )
        self.announce(found.status, found.gap)
        return found

    def fit(self, lam: Any, found: Solution) -> Fit:
        fit = Fit(lam=self.recorded(lam), trace=_trace(found), **self._shared_fields(found))
        return self.placement.deliver(fit)

    def path(self, lams: Any, found: Solution) -> Path:
        path = Path(lams=self.recorded(lams, lams.shape[-1]), **self._shared_fields(found))
        return self.placement.deliver(path)

    def _shared_fields(self, found: Solution) -> dict[str, Any]:
        given, p = self.request.given, self.request.n_columns
        x_origin, centered_intercept = self._center_intercept(found)
        model = Model(
            penalty_factor=self.recorded(given["penalty_factor"], p),
            lower=self.recorded(given["lower"], p),
            upper=self.recorded(given["upper"], p),
            tol=self.recorded(given["tol"]),
            gamma=self.recorded(given.get("gamma")),
            n_missing=given.get("n_missing"),
            x_origin=x_origin,
            settings=self.request.settings,
            per_row=self.request.per_row,
            encoding=self.request.encoding,
            classes=self.request.classes,
            response_names=self.request.response_names,
        )
        return {
            "coef": found.coef,
            "intercept": found.intercept,
            "centered_intercept": centered_intercept,
            "rho": self.recorded(given["rho"]),
            "gap": found.gap,
            "converged": found.converged,
            "status": Status(found.status),
            "n_iter": found.n_iter,
            "model": model,
        }

    def _center_intercept(self, solution: Solution) -> tuple[Any, Any]:
        """For float32 results, return a point near the mean of X and the predictor there."""
        if self.placement.result_dtype != np.float32 or not self.request.settings.fit_intercept:
            return None, None
        problem = self.problem
        xp = np if self.placement.on_host else jnp
        x_origin = xp.asarray(problem.x_origin).astype(np.float32)
        shift = xp.asarray(problem.y_origin - problem.offset_origin)
        level = xp.asarray(solution.level)
        centered = level + shift.reshape(shift.shape + (1,) * (level.ndim - shift.ndim))
        if self.placement.is_upcast:
            centered += xp.einsum("...j,j", xp.asarray(solution.coef), x_origin - problem.x_origin)
        return self.recorded(x_origin, self.request.n_columns), centered

    def recorded(self, value: Any, *shape: int) -> Any:
        """An argument's copy for a result, which must not change if the user's array does."""
        if value is None:
            return None
        value = self.placement.cast(value)
        if isinstance(value, jax.Array):
            return jnp.broadcast_to(value, self.request.batch + shape)
        return np.broadcast_to(value.copy(), self.request.batch + shape)

    def announce(self, status: Any, gap: Any) -> None:
        """Raise for a bad value, and warn of each cause of non-convergence, unless traced."""
        if self.loop is None or is_traced(status):
            require_valid(self.request.given)
            return
        status = to_host(status)
        worst = status.max()
        if worst == CODES["converged"]:
            return
        if worst > CODES["separation"]:
            require_valid(self.request.given)
        if self.may_retry and self.placement.dtype == np.float32 and _may_need_float64(status):
            raise PrecisionError
        if worst > CODES["separation"]:
            raise ValueError(f"{Status(worst).message}, in {gap.dtype} and in every refit.")
        for code in np.unique(status[status != CODES["converged"]]):
            has_code = status == code
            count = f" in {has_code.sum()} of {status.size} fits" if status.size > 1 else ""
            message = self._explain(Status(code), count, to_host(gap)[has_code].max())
            warn(message, CONVERGENCE_CATEGORY.get())

    def _explain(self, status: Status, count: str, gap: float) -> str:
        if status == "separation":
            return f"No fit exists{count} because of separation: {status.message}. Penalize them."
        stopped = f"The solver stopped at a relative duality gap of {gap:.1e}{count}"
        if status == "low_precision":
            return f"{stopped}: {status.message}. Pass float64 data."
        is_default = self.solver == "auto"
        if status == "not_converged":
            advice = "Raise max_iter." if is_default else 'Raise max_iter, or use solver="auto".'
            return f"{stopped}, because it reached max_iter={self.controls.max_iter}. {advice}"
        if not is_default:
            return f'{stopped}, because its steps no longer lower the objective. Use solver="auto".'
        return (
            f"{stopped}, because the problem is too ill-conditioned for float64. "
            "Remove nearly collinear columns, or use a larger lam."
        )


def _select_host_arguments(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments that can be validated without a pass over X or a transfer."""
    return {name: value for name, value in given.items() if isinstance(value, np.ndarray)}


def _may_need_float64(status: np.ndarray) -> bool:
    """Besides rounding, float32 can cause an overflow, or make classes seem separated."""
    causes = [CODES[name] for name in ("low_precision", "separation", "bad_X", "bad_y")]
    return bool(np.isin(status, causes).any())


def _may_have_tied_levels(given: Mapping[str, Any]) -> bool:
    """Whether some column may lack a ridge term, and X can be searched without a costly pass."""
    if isinstance(given["X"], BlockForm):
        return False
    rho = concrete(given.get("rhos", given["rho"]))
    return rho is None or bool(np.any(rho == 1)) or given["penalty_factor"] is not None


def _trace(found: Solution) -> Trace | None:
    """Cut to the steps that were taken, where that number can be read."""
    if found.history is None:
        return None
    history: Any = found.history
    if not is_traced(found):
        history = np.asarray(history)[..., : np.max(np.asarray(found.n_iter)), :].copy()
    return Trace(objective=history[..., 0], gap=history[..., 1])
