"""From held-out predictions to the cross-validation curve, by glmnet's formulas."""

import dataclasses
import functools
import inspect
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxpen.families.family import Family
from jaxpen.families.standard import BINOMIAL
from jaxpen.numerics.compiling import compiled
from jaxpen.numerics.products import dot
from jaxpen.numerics.pytrees import is_traced, pytree, static
from jaxpen.numerics.rounding import positive_or_one, root
from jaxpen.problem import Problem
from jaxpen.selection.metrics import CustomMetric


@pytree
class Truth:
    """The held-out rows, (F, ..., m). The filling has weight zero."""

    y: Array
    weights: Array
    origin: Array
    family: Family = static()


@compiled(3)
def held_out_truth(
    problem: Problem, rows: Array, is_usable: Array, needs_both_classes: bool
) -> Truth:
    def by_fold(values: Array, fill: str) -> Array:
        values = jnp.broadcast_to(values, problem.y.shape)
        return jnp.moveaxis(values.at[..., rows].get(mode=fill, fill_value=0), -2, 0)

    weights = jnp.ones_like(problem.y) if problem.weights is None else problem.weights
    y, weights = by_fold(problem.y, "clip"), by_fold(weights, "fill") * is_usable[..., None]
    if needs_both_classes:
        weights *= (jnp.sum(weights * y, -1) * jnp.sum(weights * (1 - y), -1) > 0)[..., None]
    return Truth(y, weights, problem.y_origin, problem.settings.family)


def fold_errors(
    metric: str | CustomMetric, truth: Truth, prediction: Array, on_host: bool
) -> Array:
    """Each fold's weighted mean loss (F, ..., K), for linear predictors (F, ..., K, m)."""
    if isinstance(metric, str):
        return _named_errors(metric, truth, prediction)
    xp = np if on_host else jnp
    y, weights, origin = (xp.asarray(each) for each in (truth.y, truth.weights, truth.origin))
    prediction = xp.asarray(truth.family.mean(prediction)) + origin[..., None, None]
    y = xp.broadcast_to((y + origin[..., None])[..., None, :], prediction.shape)
    if metric.is_per_row:
        losses = metric.function(y.ravel(), prediction.ravel())
        return _weighted_mean(xp.asarray(losses, y.dtype).reshape(y.shape), weights)
    if is_traced(prediction):
        raise ValueError("A traced metric(y, prediction) must return one loss for each row.")
    weights = np.asarray(weights)
    if np.any(weights.max(axis=-1) > weights.min(axis=-1, where=weights > 0, initial=np.inf)):
        _require_weight_parameter(metric.function)
    is_binomial = truth.family is BINOMIAL
    score = functools.partial(_score_classes, metric) if is_binomial else metric.function
    return jnp.asarray(_score_each_fold(score, *map(np.asarray, (y, prediction, weights))))


def _require_weight_parameter(function: Any) -> None:
    try:
        inspect.signature(function).bind(None, None, sample_weight=None)
    except TypeError:
        raise TypeError(
            "The rows have unequal weights or exposures, so metric must take sample_weight=, "
            "or return one value for each row."
        ) from None


def _score_each_fold(metric: Any, y: np.ndarray, prediction: np.ndarray, weights: Any) -> Any:
    """For a function that averages by itself, like those of scikit-learn."""
    errors = np.zeros(y.shape[:-1], y.dtype)
    for index in np.ndindex(errors.shape):
        used = weights[index[:-1]] > 0
        own = weights[index[:-1]][used]
        if used.any():
            options = {"sample_weight": own} if np.ptp(own) else {}
            errors[index] = metric(y[index][used], prediction[index][used], **options)
    return errors


def _score_classes(
    metric: CustomMetric, y: np.ndarray, prediction: np.ndarray, **options: Any
) -> Any:
    """Score a binomial fold, or return NaN if it has one class and the metric needs two."""
    if np.any(y != y[0]) or y[0] not in (0, 1):
        return metric.function(y, prediction, **options)
    if not metric.is_mean:
        try:
            return metric.function(y, prediction, **options)
        except ValueError, Warning:
            return np.nan
    # `log_loss` refuses one class. So add a row of each class, and subtract their share.
    labels, probabilities = np.array([0.0, 1.0]), np.array([0.25, 0.75])
    weights = options.get("sample_weight", np.ones(len(y)))
    options = {name: np.append(weights, [weights.mean()] * 2) for name in options}
    padded = metric.function(np.append(y, labels), np.append(prediction, probabilities), **options)
    return padded + (padded - metric.function(labels, probabilities)) * 2 / len(y)


@compiled(0)
def _named_errors(name: str, truth: Truth, eta: Array) -> Array:
    y, family = truth.y[..., None, :], truth.family
    match name:
        case "auc":
            return _area_under_curve(eta, y, truth.weights[..., None, :])
        case "misclassification":
            losses = jnp.where(eta > 0, 1 - y, y)
        case "mse":
            losses = (y - family.mean(eta)) ** 2
        case "mae":
            losses = jnp.abs(y - family.mean(eta))
        case _:
            losses = 2 * family.loss(y, eta)
    return _weighted_mean(losses, truth.weights)


@functools.partial(jnp.vectorize, signature="(m),(m),(m)->()")
def _area_under_curve(score: Array, y: Array, weights: Array) -> Array:
    """The chance that a positive outscores a negative, with ties counting half."""
    score, positive, negative = lax.sort((score, weights * y, weights * (1 - y)), num_keys=1)
    below = jnp.cumulative_sum(negative, include_initial=True)
    beaten = sum(below[jnp.searchsorted(score, score, side)] for side in ("left", "right")) / 2
    return jnp.sum(positive * beaten) / positive_or_one(positive.sum() * negative.sum())


@compiled()
def _weighted_mean(losses: Array, weights: Array) -> Array:
    weights = weights[..., None, :]
    return jnp.sum(weights * jnp.where(weights > 0, losses, 0), -1) / positive_or_one(
        weights.sum(-1)
    )


@compiled()
def drop_undefined_folds(errors: Array, truth: Truth) -> tuple[Array, Truth]:
    """Give no weight to a fold whose score is NaN at every lambda, as an AUC of one class is."""
    is_defined = ~jnp.isnan(errors).all(axis=-1, keepdims=True)
    weights = is_defined * truth.weights
    return jnp.where(is_defined, errors, 0), dataclasses.replace(truth, weights=weights)


class Curve(NamedTuple):
    """One candidate's scores (..., K) and choices (...)."""

    lams: Array
    mean: Array
    se: Array
    paired_se: Array
    fold_errors: Array
    """(..., F, K)."""
    best: Array
    """The index of `lam_min`."""
    within_one_se: Array


@compiled(3, 4)
def summarize(lams: Array, errors: Array, truth: Truth, paired: bool, sense: int) -> Curve:
    errors, fold_weights = jnp.moveaxis(errors, 0, -2), truth.weights.sum(axis=-1)
    shares = jnp.moveaxis(fold_weights / fold_weights.sum(axis=0), 0, -1)
    degrees_of_freedom = jnp.maximum(jnp.sum(shares > 0, axis=-1, keepdims=True) - 1, 1)

    def average(values: Array) -> Array:
        return dot(shares[..., None, :], values)[..., 0, :]

    def standard_error(values: Array, mean: Array) -> Array:
        return root(average((values - mean[..., None, :]) ** 2) / degrees_of_freedom)

    def largest_lam_up_to(limit: Array) -> Array:
        return jnp.argmax(jnp.where(sense * mean <= limit, lams, -1), axis=-1, keepdims=True)

    mean = average(errors)
    se = standard_error(errors, mean)
    lams = jnp.broadcast_to(lams, mean.shape)
    least = jnp.nanmin(sense * mean, axis=-1, keepdims=True)
    best = largest_lam_up_to(least)
    differences = errors - jnp.take_along_axis(errors, best[..., None], axis=-1)
    paired_se = standard_error(differences, mean - sense * least)
    margin = paired_se if paired else jnp.take_along_axis(se, best, axis=-1)
    by_fold = jnp.where(shares[..., None] > 0, errors, jnp.nan)
    within_one_se = largest_lam_up_to(least + margin)
    return Curve(lams, mean, se, paired_se, by_fold, best[..., 0], within_one_se[..., 0])


def at_best(values: Array, best: Array) -> Array:
    """From (F, ..., K, m) to (F, ..., m)."""
    return jnp.take_along_axis(values, best[None, ..., None, None], axis=-2)[..., 0, :]


@compiled()
def out_of_fold(problem: Problem, rows: Array, prediction: Array, best: Array) -> Array:
    """Each row's prediction (..., n) at the best lambda, averaged over the folds that test it."""
    chosen = problem.settings.family.mean(at_best(prediction, best))
    total = jnp.zeros_like(problem.y).at[..., rows].add(jnp.moveaxis(chosen, 0, -2), mode="drop")
    count = jnp.zeros(problem.y.shape[-1], total.dtype).at[rows].add(1, mode="drop")
    mean = total / positive_or_one(count) + problem.y_origin[..., None]
    return jnp.where(count > 0, mean, jnp.nan)
