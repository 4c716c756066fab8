"""`RidgeCV`."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import MultiOutputMixin
from sklearn.metrics import check_scoring, get_scorer
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

import jaxpen as jp
from jaxpen.inputs.arrays import ArrayLike
from jaxpen.sklearn import ridge_scores
from jaxpen.sklearn.base import LinearRegressor
from jaxpen.sklearn.data import Data
from jaxpen.sklearn.folds import make_folds, route, router_to_splitter
from jaxpen.sklearn.padding import Pair
from jaxpen.sklearn.parameters import ARRAY, NONE, POSITIVE
from jaxpen.sklearn.search import read_alphas


class RidgeCV(MultiOutputMixin, LinearRegressor):
    """`Ridge` with `alpha` chosen by exact leave-one-out, or on the folds of `cv`.

    The parameters and attributes are those of `sklearn.linear_model.RidgeCV`. By default `alphas`
    is None, which gives 100 values that span the spectrum of X. `alphas_` holds those that were
    compared. `gcv_mode` has no effect.
    """

    _constraints: ClassVar = {"alphas": ARRAY | POSITIVE | NONE}
    # Leave-one-out divides by one minus the leverage, for which float32 has too few digits.
    _dtypes = (np.float64,)

    def __init__(
        self,
        alphas: ArrayLike = None,
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None, **params: Any
    ) -> Self:
        """Search, and refit on all rows. `params` are routed to the splitter and the scorer."""
        data = self._read(X, y, sample_weight)
        if len(data.y) == 1:
            raise ValueError("Cross-validation needs more than 1 sample.")
        routed = route(self, sample_weight, params)
        if routed:
            metadata = routed.scorer.score
        elif sample_weight is not None:
            metadata = ridge_scores.weights_for(self._scorer(), data.weights)
        else:
            metadata = {}
        alphas = None if self.alphas is None else read_alphas(self.alphas, self.cv is not None)
        search = None
        if self.cv is None:
            self.alphas_, search = ridge_scores.leave_one_out(data, alphas, **self._ridge_options())
            scores = self._score_left_out(data, search, metadata)
        else:
            scores = self._score_folds(
                data, (X, y), alphas, metadata, make_folds(self, data, routed)
            )

        # An undefined score loses to any other.
        best = np.argmax(np.where(np.isnan(scores), -np.inf, scores), axis=-1)
        self.alpha_ = self.alphas_[best]
        self.best_score_ = np.fmax.reduce(scores, axis=-1)
        if search is not None and np.all(search.lam_min == self.alpha_):
            self._keep(search.fit, data)
        else:
            self._fit_at(data, self.alpha_, l1_ratio=0)
        if getattr(X, "dtype", None) == np.float32:
            self._narrow_to_float32()
        return self

    def _options(self) -> dict[str, Any]:
        return {"fit_intercept": bool(self.fit_intercept), "convention": "sum"}

    def _ridge_options(self) -> dict[str, Any]:
        return self._options() | {"rho": 0.0}

    def _score_left_out(
        self, data: Data, search: jp.CrossValidation, metadata: dict[str, Any]
    ) -> np.ndarray:
        """(K,), or (T, K) if each target has its own alpha."""
        is_per_target = self.alpha_per_target and data.n_targets > 1
        if self.scoring is None:
            results = ridge_scores.squared_errors(data, search)
            scores = -results.mean(axis=0 if is_per_target else (0, 1))
        else:
            options = self._ridge_options()
            results = ridge_scores.leave_one_out_predictions(data, self.alphas_, **options)
            scores = self._score_predictions(data.y, results, metadata, is_per_target)
        if self.store_cv_results:
            self.cv_results_ = results.reshape(*data.y.shape, -1)
        return scores

    def _score_predictions(
        self, y: np.ndarray, predictions: np.ndarray, metadata: dict[str, Any], is_per_target: bool
    ) -> np.ndarray:
        scorer = self._scorer()
        if not is_per_target:
            return ridge_scores.score_predictions(scorer, y, predictions, metadata)
        targets = zip(y.T, predictions.swapaxes(0, 1), strict=True)
        return np.array(
            [ridge_scores.score_predictions(scorer, *each, metadata) for each in targets]
        )

    def _score_folds(
        self,
        data: Data,
        given: tuple[Any, Any],
        alphas: np.ndarray | None,
        metadata: dict[str, Any],
        folds: list[Pair],
    ) -> np.ndarray:
        for name in ("store_cv_results", "alpha_per_target"):
            if getattr(self, name):
                raise ValueError(f"cv!=None and {name}=True are incompatible")
        scorer, options = self._scorer(), self._ridge_options()
        if alphas is None:
            alphas, _ = ridge_scores.leave_one_out(data, None, **options)
        self.alphas_ = alphas
        by_fold = [
            ridge_scores.score_fold(scorer, data, given, fold, alphas, metadata, **options)
            for fold in folds
        ]
        return np.mean(by_fold, axis=0)

    def _scorer(self) -> ridge_scores.Scorer:
        if self.scoring is not None:
            return check_scoring(self, self.scoring)
        scorer = get_scorer("r2")
        is_routed = get_config()["enable_metadata_routing"]
        return scorer.set_score_request(sample_weight=True) if is_routed else scorer

    def _narrow_to_float32(self) -> None:
        for name in ("coef_", "intercept_", "cv_results_"):
            value = getattr(self, name, None)
            if isinstance(value, np.ndarray | np.generic):
                setattr(self, name, value.astype(np.float32))

    def get_metadata_routing(self) -> MetadataRouter:
        """`fit` routes metadata to the splitter and the scorer."""
        to_score = MethodMapping().add(caller="fit", callee="score")
        return router_to_splitter(self).add(scorer=self._scorer(), method_mapping=to_score)
