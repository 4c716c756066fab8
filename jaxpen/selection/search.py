"""Cross-validate each candidate `rho` and `gamma` along its lambdas, and pick the best."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxpen.derivative import solution
from jaxpen.inputs.folds import Splits
from jaxpen.inputs.solving import ScaledRatio
from jaxpen.numerics.batching import over_lanes
from jaxpen.numerics.chunks import HostLoop
from jaxpen.numerics.compiling import compiled
from jaxpen.numerics.control_flow import cond
from jaxpen.numerics.meshes import to_host
from jaxpen.numerics.pytrees import is_traced
from jaxpen.problem import Problem
from jaxpen.responses import for_each_response
from jaxpen.selection import leave_one_out, scores
from jaxpen.selection.grids import grid_for_all
from jaxpen.selection.held_out import HeldOut, refit_folds
from jaxpen.selection.metrics import CustomMetric, get_metric_sign
from jaxpen.selection.scores import Curve
from jaxpen.solvers.choose import Plan
from jaxpen.solvers.controls import Controls
from jaxpen.status import CODES, is_degenerate

_MOST_EXTENSIONS = 3
_EXTENSION = 0.03  # The low end of a default grid moves down by this factor.


class Score(NamedTuple):
    """One candidate's outcome, for each response."""

    curve: Curve
    predictions: Array
    gap: Array
    """The worst in any fold."""
    status: Array
    is_untrainable: Array
    """(..., F), the folds whose training rows have no weight, or one class only."""


@dataclasses.dataclass(frozen=True)
class Search:
    splits: Splits
    metric: str | CustomMetric
    controls: Controls
    loop: HostLoop | None
    n_lams: int
    min_ratio: Array | ScaledRatio | None = None
    shortcut: str | None = None
    """Where single rows are left out, "loo" or "alo": they may need no refits."""
    paired: bool = False
    gammas: Any = None
    """None unless the fits are relaxed."""

    def is_in_closed_form(self, plan: Plan, problem: Problem) -> bool:
        is_single = self.shortcut is not None and self.gammas is None
        return is_single and leave_one_out.has_closed_form(plan, problem)

    def of_responses(self, chosen: Any) -> Search:
        """The search for a block of the responses."""
        return self

    def values_per_lam(self) -> int:
        """How many numbers it keeps for each lambda and response."""
        return int(self.splits.held_out.size)

    def score(self, plan: Plan, problem: Problem, lams: Array | None) -> list[Score]:
        """One score for each gamma. A default grid is stretched while its low end is the best."""
        may_extend = lams is None and self.min_ratio is None and self.n_lams > 2
        if lams is None:
            lams = grid_for_all(plan, problem, self.n_lams, self.min_ratio)
        found = self._score_at(plan, problem, lams)
        for _ in range(_MOST_EXTENSIONS if may_extend and not is_traced(found) else 0):
            wants_more = np.any(
                [_still_falls(each.curve, get_metric_sign(self.metric)) for each in found], axis=0
            )
            if not wants_more.any():
                break
            stretch = np.where(wants_more, _EXTENSION, 1)[..., None] ** np.linspace(
                0, 1, self.n_lams
            )
            lams = (to_host(lams) * stretch).astype(lams.dtype)
            found = self._score_at(plan, problem, lams)
        return found

    def _score_at(self, plan: Plan, problem: Problem, lams: Any) -> list[Score]:
        held_out = self._predict(plan, problem, lams)
        is_usable, gap, status, is_untrainable = _review(held_out.gap, held_out.status)

        def score(prediction: Array) -> Score:
            return Score(
                *self._judge(problem, lams, prediction, is_usable), gap, status, is_untrainable
            )

        if self.gammas is None:
            return [score(held_out.prediction)]
        return [score(g * held_out.prediction + (1 - g) * held_out.relaxed) for g in self.gammas]

    def _judge(
        self, problem: Problem, lams: Array, prediction: Array, is_usable: Array
    ) -> tuple[Curve, Array]:
        rows = self.splits.held_out
        curve = self._curve(problem, rows, lams, prediction, is_usable)
        return curve, scores.out_of_fold(problem, rows, prediction, curve.best)

    def _curve(
        self, problem: Problem, rows: Array, lams: Array, prediction: Array, is_usable: Array
    ) -> Curve:
        truth = scores.held_out_truth(problem, rows, is_usable, self.metric == "auc")
        on_host = self.loop is not None and self.loop.gathers_on_host
        errors = scores.fold_errors(self.metric, truth, prediction, on_host)
        if isinstance(self.metric, CustomMetric) and not self.metric.is_per_row:
            errors, truth = scores.drop_undefined_folds(errors, truth)
        return scores.summarize(lams, errors, truth, self.paired, get_metric_sign(self.metric))

    def _refit(self, plan: Plan, problem: Problem, lams: Array, splits: Splits) -> HeldOut:
        relax = self.gammas is not None
        return refit_folds(plan, problem, lams, self.controls, splits, relax, self.loop)

    def _predict(self, plan: Plan, problem: Problem, lams: Array) -> HeldOut:
        controls = self.controls

        def exact(problem: Problem, lams: Array) -> HeldOut:
            spectrum = controls.spectrum or leave_one_out.factorize(plan.n_unpenalized, problem)
            prediction = leave_one_out.ridge_leave_one_out(plan, problem, lams, spectrum)
            return HeldOut(prediction, None, jnp.zeros_like(lams), jnp.zeros(len(lams), jnp.int32))

        def approximate(problem: Problem, lams: Array) -> HeldOut:
            found = solution(plan, problem, lams, controls)
            rows = leave_one_out.influence(plan, problem, lams, found.level, found.coef)
            prediction = leave_one_out.approximate_leave_one_out(problem, rows)
            return HeldOut(prediction, None, found.gap, found.status)

        refit = functools.partial(self._refit, plan, problem, lams)
        is_exact = self.is_in_closed_form(plan, problem)
        if not is_exact and self.shortcut != "alo":
            return refit(self.splits)
        by_row = for_each_response(exact if is_exact else approximate, problem, (lams, 1))
        held_out = _one_fold_for_each_row(by_row)
        if not is_traced(held_out):
            return _refit_failed_rows(held_out, refit, is_exact)
        if is_exact and plan.n_unpenalized == 0:  # Then no leverage is one at a positive lambda.
            return held_out
        # A traced call cannot select rows, so it refits all of them or none.
        refit = functools.partial(dataclasses.replace(self, loop=None)._refit, plan, problem, lams)
        held_out = _with_status_by_fold(held_out)
        return cond(
            over_lanes(jnp.isnan(held_out.prediction).any()),
            lambda: _merge_refits(held_out, slice(None), refit(self.splits)),
            lambda: held_out,
        )


def _refit_failed_rows(
    held_out: HeldOut, refit: Callable[[Splits], HeldOut], is_exact: bool
) -> HeldOut:
    """Refit without each row for which the formula gave NaN, unless the input is invalid."""
    has_failed = np.isnan(to_host(held_out.prediction))
    is_invalid = has_failed.all() if is_exact else held_out.status.max() > CODES["separation"]
    if is_invalid or not has_failed.any():
        return held_out
    rows = np.flatnonzero(has_failed.reshape(len(has_failed), -1).any(axis=1))
    return _merge_refits(_with_status_by_fold(held_out), rows, refit(Splits(rows[:, None], None)))


def _with_status_by_fold(held_out: HeldOut) -> HeldOut:
    shape = held_out.prediction.shape[:-1]
    gap, status = (jnp.broadcast_to(each, shape) for each in (held_out.gap, held_out.status))
    return held_out._replace(gap=gap, status=status)


def _merge_refits(held_out: HeldOut, rows: Any, refits: HeldOut) -> HeldOut:
    estimates = held_out.prediction[rows]
    merged = jnp.where(jnp.isnan(estimates), refits.prediction, estimates)
    gap = held_out.gap.at[rows].max(lax.stop_gradient(refits.gap))
    status = held_out.status.at[rows].max(refits.status)
    return HeldOut(held_out.prediction.at[rows].set(merged), None, gap, status)


@compiled()
def _one_fold_for_each_row(rows: HeldOut) -> HeldOut:
    *rest, n = rows.prediction.shape
    prediction = rows.prediction.reshape(-1, n).T.reshape(n, *rest, 1)  # `moveaxis` copies twice.
    return HeldOut(prediction, None, rows.gap[None], rows.status[None])


@compiled()
def _review(gap: Array, status: Array) -> tuple[Array, Array, Array, Array]:
    """The folds (F, ...) that had something to train on, and the worst gap and status of those."""
    is_usable = ~is_degenerate(status).any(axis=-1)
    counts = (is_usable | ~is_usable.any(axis=0))[..., None]
    worst_gap, worst_status = (
        jnp.where(counts, each, 0).max(axis=(0, -1)) for each in (gap, status)
    )
    return is_usable, worst_gap, worst_status, jnp.moveaxis(~is_usable, 0, -1)


def _still_falls(curve: Curve, sense: int) -> np.ndarray:
    """Noiseless data never stops falling, so the fall must also matter next to the first error."""
    mean = sense * to_host(curve.mean)
    n_lams = mean.shape[-1]
    fall = mean[..., -1 - max(n_lams // 10, 1)] - mean[..., -1]
    is_noticeable = (fall > 1e-3 * np.abs(mean[..., -1])) & (fall > 1e-8 * np.abs(mean[..., 0]))
    return (to_host(curve.best) == n_lams - 1) & is_noticeable


class Choice(NamedTuple):
    score: Score
    """The best candidate's, but with the worst gap and status of all."""
    candidate: Any
    surface: Curve | None
    """Every candidate's, along an axis after the responses'. None if there is only one."""


def choose(candidates: list[Score], sense: int) -> Choice:
    if len(candidates) > 1:
        return _choose_among(candidates, sense)
    return Choice(candidates[0], np.zeros(candidates[0].gap.shape, np.int32), None)


@compiled(1)
def _choose_among(candidates: list[Score], sense: int) -> Choice:
    axis = candidates[0].gap.ndim
    stacked: Score = jax.tree.map(lambda *leaves: jnp.stack(leaves, axis), *candidates)
    best = jnp.nanargmin(jnp.nanmin(sense * stacked.curve.mean, axis=-1), axis=-1)

    def of_best(leaf: Array) -> Array:
        index = best.reshape(best.shape + (1,) * (leaf.ndim - axis))
        return jnp.take_along_axis(leaf, index, axis).squeeze(axis)

    score = jax.tree.map(of_best, stacked)
    score = score._replace(gap=stacked.gap.max(axis), status=stacked.status.max(axis))
    return Choice(score, best, stacked.curve)
