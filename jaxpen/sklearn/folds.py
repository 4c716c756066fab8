"""The `cv` parameter, and the metadata that scikit-learn routes to it."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from jaxpen.sklearn.data import Data
from jaxpen.sklearn.padding import Pair
from jaxpen.sklearn.validation import VALIDATION_LOCK


def router_to_splitter(estimator: BaseEstimator) -> MetadataRouter:
    # `check_cv` would use up a generator of folds, and only a splitter can ask for metadata.
    splitter = estimator.cv if hasattr(estimator.cv, "split") else check_cv(None)
    to_split = MethodMapping().add(caller="fit", callee="split")
    router = MetadataRouter(owner=estimator).add_self_request(estimator)
    return router.add(splitter=splitter, method_mapping=to_split)


def route(estimator: BaseEstimator, sample_weight: Any, params: dict[str, Any]) -> Any:
    """The metadata for the splitter and any scorer, or None if routing is off."""
    if get_config()["enable_metadata_routing"]:
        return process_routing(estimator, "fit", sample_weight=sample_weight, **params)
    if params:
        raise ValueError(
            f"Passing {sorted(params)} to {type(estimator).__name__}.fit is only supported if "
            "enable_metadata_routing=True, which you can set using `sklearn.set_config`."
        )
    return None


def make_folds(estimator: BaseEstimator, data: Data, routed: Any) -> list[Pair]:
    metadata = routed.splitter.split if routed else {}
    with VALIDATION_LOCK:
        splitter = check_cv(estimator.cv, data.y, classifier=is_classifier(estimator))
        pairs = list(splitter.split(data.X, data.y, **metadata))
    rows = np.arange(len(data.y))
    folds = [(rows[train], rows[test]) for train, test in pairs]
    if not folds:
        raise ValueError("cv gave no folds. A generator gives its folds only once: pass a list.")
    return folds
