"""The `metric` argument: a name, or a user's function whose properties are found by calling it."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxpen.families.family import Family
from jaxpen.families.standard import BINOMIAL
from jaxpen.inputs.request import Request
from jaxpen.inputs.shapes import read_choice, read_flag
from jaxpen.numerics.meshes import to_host
from jaxpen.numerics.pytrees import is_traced
from jaxpen.status import warn

Metric = str | Callable[[Any, Any], Any] | None
"""A name, or a function of `(y, prediction)`: a value for each row, or one for a whole fold."""

_NAMES = ("deviance", "mse", "mae")
_BINOMIAL_NAMES = ("auc", "misclassification")
_PROBE_SIZE = 64


@dataclasses.dataclass(frozen=True)
class CustomMetric:
    function: Callable[..., Any]
    greater_is_better: bool
    is_per_row: bool
    """Whether it returns a value for each row instead of a number."""
    is_mean: bool
    """Whether that number is a mean over the rows. It is only tested for the binomial family."""


def get_metric_name(metric: str | CustomMetric) -> str:
    if isinstance(metric, str):
        return metric
    return getattr(metric.function, "__name__", str(metric.function))


def get_metric_sign(metric: str | CustomMetric) -> int:
    """Return 1 if lower is better, and -1 if higher is."""
    is_score = metric == "auc" if isinstance(metric, str) else metric.greater_is_better
    return -1 if is_score else 1


def read_metric(metric: Metric, greater_is_better: Any, request: Request) -> str | CustomMetric:
    family = request.settings.family
    if greater_is_better is not None:
        greater_is_better = read_flag("greater_is_better", greater_is_better)
    if not callable(metric):
        names = _NAMES + (_BINOMIAL_NAMES if family is BINOMIAL else ())
        name: str = read_choice("metric", "deviance" if metric is None else metric, names)
        if greater_is_better not in (None, name == "auc"):
            raise ValueError(f"greater_is_better={greater_is_better} contradicts metric={name!r}.")
        return name

    placement = request.placement
    with placement.scope(), jax.ensure_compile_time_eval():
        y = _sample_response(request.given["y"], family)
        # Shrinking toward the mean keeps the predictions strictly inside the family's range.
        good = 0.999 * y + 0.001 * y.mean()
        poor = (2 * _shuffle(good) + good.max()) / 3
        convert: Any = np.asarray if placement.on_host else jnp.asarray
        values = [metric(convert(y), convert(prediction)) for prediction in (good, poor)]
    if np.shape(values[0]) not in ((), y.shape):
        raise ValueError("metric(y, prediction) must return one loss for each row, or a number.")
    if greater_is_better is None:
        greater_is_better = _infer_direction(*values)
    is_per_row = np.shape(values[0]) == y.shape
    is_mean = (
        family is BINOMIAL and not is_per_row and not is_traced(request.given) and _is_mean(metric)
    )
    return CustomMetric(metric, greater_is_better, is_per_row, is_mean)


def _is_mean(metric: Callable[[Any, Any], Any]) -> bool:
    """Return whether a metric of classes and probabilities is the mean of its values on parts."""
    probabilities = np.random.default_rng(0).uniform(0.05, 0.95, _PROBE_SIZE)
    labels = (np.arange(_PROBE_SIZE) % 3 == 0).astype(float)
    head, tail, whole = (metric(labels[rows], probabilities[rows]) for rows in np.s_[:11, 11:, :])
    return bool(np.isclose(11 * head + (_PROBE_SIZE - 11) * tail, _PROBE_SIZE * whole, rtol=1e-6))


def _sample_response(y: Any, family: Family) -> np.ndarray:
    """Return quantiles of the first response, or synthetic values if it is traced or constant."""
    if not is_traced(y):
        values = np.sort(to_host(y).reshape(len(y), -1)[:, 0].astype(float))
        values = values[np.isfinite(values)]
        if len(values) and values[0] < values[-1]:
            return values[np.linspace(0, len(values) - 1, _PROBE_SIZE).round().astype(int)]
    linear = np.linspace(-1, 1, _PROBE_SIZE)
    if family is BINOMIAL:
        return (linear > 0).astype(float)
    return np.asarray(family.mean(jnp.asarray(linear + 2)), float)


def _shuffle(values: np.ndarray) -> np.ndarray:
    """Shuffle reproducibly. Reversing could give a correlation of -1, whose square is perfect."""
    return np.random.default_rng(0).permutation(values)


def _infer_direction(good: Any, poor: Any) -> bool:
    """Return whether the metric is greater for a nearly perfect prediction than for a poor one."""
    if not is_traced((good, poor)):
        good, poor = np.mean(np.asarray(good, float)), np.mean(np.asarray(poor, float))
        if np.isnan([good, poor]).any():
            raise ValueError(
                "metric is NaN on a perfect or a poor prediction, so its direction is unknown. "
                "If that is intended, pass greater_is_better=."
            )
        if not np.isclose(good, poor, rtol=1e-9, atol=0):
            return bool(good > poor)
    warn(
        "metric does not rank a perfect and a poor prediction, so lower is taken to be better. "
        "Pass greater_is_better= to state its direction."
    )
    return False
