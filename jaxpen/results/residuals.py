"""Deviance residuals, from data that is read as it was for the fit."""

from typing import Any

import numpy as np

from jaxpen.inputs.arrays import ArrayLike, Placement
from jaxpen.inputs.frames import align_columns, require_same_rows
from jaxpen.inputs.response import convert_to_rates, read_classes, read_exposure
from jaxpen.inputs.shapes import read_shaped
from jaxpen.inputs.values import require, require_valid
from jaxpen.results.model import Model


def deviance_residuals(
    model: Model, linear: Any, X: ArrayLike, y: ArrayLike, weights: ArrayLike, exposure: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """Means and residuals, shaped like `linear`. Rows that a fit would not use have NaN."""
    family = model.settings.family
    linear = np.asarray(linear, float)
    require_same_rows(X, {"y": y, "weights": weights})
    weights, exposure = (align_columns(each, model.response_names) for each in (weights, exposure))
    y = np.asarray(read_shaped("y", read_classes(y, family, model.classes)[0], linear.shape), float)
    may_be_nan = model.settings.missing == "drop"
    require("y", y, lambda y: family.allows(y) | (may_be_nan & np.isnan(y)), family.wording)
    weights = read_shaped("weights", weights, linear.shape[:1], linear.shape)
    require_valid({"weights": weights})

    rates, linear_rates = y, linear
    if exposure is not None and model.settings.exposure_is_weight:
        exposure = np.asarray(read_exposure(family, exposure, linear.shape[:1], linear.shape))
        rates, weights = convert_to_rates(y, weights, exposure)
        linear_rates = (linear.T - np.log(exposure.T)).T

    placement = Placement.of(linear, ())
    with placement.scope():
        mean, loss = placement.deliver((family.mean(linear), family.loss(rates, linear_rates)))
    deviance = 2 * np.maximum(loss, 0)
    if weights is not None:
        deviance = (np.where(np.asarray(weights) > 0, weights, np.nan).T * deviance.T).T
    return np.asarray(mean), np.sign(y - mean) * np.sqrt(deviance)
