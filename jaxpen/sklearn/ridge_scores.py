"""The scores by which scikit-learn's `RidgeCV` compares alphas. Higher is better."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import _safe_indexing  # Public, in spite of its name.
from sklearn.utils.validation import validate_data

import jaxpen as jp
from jaxpen.sklearn.data import Data
from jaxpen.sklearn.padding import Pair
from jaxpen.sklearn.ridge import Ridge

Scorer = Callable[..., float]


class _Echo(RegressorMixin, BaseEstimator):
    """Lets a scorer, which wants an estimator, score predictions that are already made."""

    def predict(self, predictions: np.ndarray) -> np.ndarray:
        return predictions

    decision_function = predict


def weights_for(scorer: Scorer, weights: np.ndarray) -> dict[str, Any]:
    """The scorer's keywords when there is no metadata routing, as in `GridSearchCV`."""
    if hasattr(scorer, "_accept_sample_weight"):
        takes_weights = scorer._accept_sample_weight()
    else:
        takes_weights = "sample_weight" in inspect.signature(scorer).parameters
    if takes_weights:
        return {"sample_weight": weights}
    warnings.warn(f"{scorer} takes no sample_weight, so the scores are unweighted.", stacklevel=3)
    return {}


def leave_one_out(
    data: Data, alphas: np.ndarray | None, **options: Any
) -> tuple[np.ndarray, jp.CrossValidation]:
    """The K alphas, by default from the spectrum of X, and the search among them."""
    search = data.solve(jp.cv, lams=alphas, folds="loo", **options)
    grids = np.atleast_2d(search.lams)
    widest = grids[grids[:, -1].argmin()]
    if (grids != widest).any():
        # Some target stretched its default grid, and all must be compared on the same one.
        search = data.solve(jp.cv, lams=widest, folds="loo", **options)
    return widest, search


def squared_errors(data: Data, search: jp.CrossValidation) -> np.ndarray:
    """(n, T, K), times the rows' weights."""
    weights = data.weights[:, None, None]
    return np.where(weights > 0, weights * _by_row(data, search), 0)


def leave_one_out_predictions(data: Data, alphas: np.ndarray, **options: Any) -> np.ndarray:
    """(n, T, K). A row of weight zero is not predicted, and gets its own response."""
    search = data.solve(
        jp.cv, lams=alphas, folds="loo", metric=_prediction, greater_is_better=False, **options
    )
    y = data.y.reshape(len(data.y), -1, 1)
    return np.where(data.weights[:, None, None] > 0, _by_row(data, search), y)


def _prediction(y: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """As a metric, it makes the "error" of a fold of one row that row's prediction."""
    return prediction


def _by_row(data: Data, search: jp.CrossValidation) -> np.ndarray:
    by_target = np.reshape(search.fold_errors, (data.n_targets, *search.fold_errors.shape[-2:]))
    return by_target.swapaxes(0, 1)[: len(data.y)]


def score_predictions(
    scorer: Scorer, y: np.ndarray, predictions: np.ndarray, metadata: dict[str, Any]
) -> np.ndarray:
    """(K,), for `predictions` with K along the last axis."""
    by_alpha = np.moveaxis(predictions, -1, 0)
    return np.array([scorer(_Echo(), each.reshape(y.shape), y, **metadata) for each in by_alpha])


def score_fold(
    scorer: Scorer,
    data: Data,
    given: tuple[Any, Any],
    fold: Pair,
    alphas: np.ndarray,
    metadata: dict[str, Any],
    **options: Any,
) -> list[float]:
    """Score a fitted `Ridge` for each alpha, on the held-out rows of the X and y as `given`."""
    train, test = fold
    path = data.solve(jp.path, rows=train, lams=alphas, **options)
    is_frame = hasattr(given[0], "columns")
    X = _safe_indexing(given[0], test) if is_frame else data.X[test]
    y = _safe_indexing(given[1], test) if hasattr(given[1], "iloc") else data.y[test]
    held_out = {
        name: np.asarray(value)[test] if np.shape(value)[:1] == (len(data.y),) else value
        for name, value in metadata.items()
    }
    scores = []
    for alpha, fit in zip(alphas, path, strict=True):
        model = Ridge(alpha, fit_intercept=options["fit_intercept"])
        model._keep(fit, data)
        validate_data(model, X, skip_check_array=True)  # It records the feature names.
        scores.append(scorer(model, X, y, **held_out))
    return scores
