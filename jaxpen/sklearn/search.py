"""Choose `alpha` and `l1_ratio` by cross-validation, by the rules of scikit-learn's `LassoCV`."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_scalar
from sklearn.utils.metadata_routing import MetadataRouter

import jaxpen as jp
from jaxpen.inputs.arrays import ArrayLike
from jaxpen.inputs.solving import ScaledRatio
from jaxpen.sklearn.base import LinearModel
from jaxpen.sklearn.folds import make_folds, route, router_to_splitter
from jaxpen.sklearn.padding import pad_folds
from jaxpen.sklearn.parameters import ARRAY, PROPORTION

_DEFAULT_EPS = 1e-3


def read_alphas(alphas: ArrayLike, allow_zero: bool = True) -> np.ndarray:
    listed = list(alphas) if np.ndim(alphas) else [alphas]
    boundaries = "left" if allow_zero else "neither"
    for index, alpha in enumerate(listed):
        name = f"alphas[{index}]" if len(listed) > 1 else "alphas"
        check_scalar(alpha, name, Real, min_val=0.0, include_boundaries=boundaries)
    return np.array(listed, float)


class SearchedModel(LinearModel):
    """An estimator with the parameters `alphas`, `eps`, `l1_ratio` and `cv`."""

    _constraints: ClassVar = {"l1_ratio": PROPORTION | ARRAY}

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None, **params: Any
    ) -> Self:
        """Search, and keep the best fit on all rows. `params` are routed to the splitter."""
        data = self._read(X, y, sample_weight)
        folds = make_folds(self, data, route(self, sample_weight, params))
        options = self._options()
        options["folds"] = pad_folds(folds, data.padded_shape[0])
        l1_ratios = np.atleast_1d(self.l1_ratio).astype(float)
        searches = [
            data.solve(jp.cv, rho=rho, metric=self._metric(), **self._grid(rho), **options)
            for rho in l1_ratios
        ]
        # A given grid keeps its values, which a search on float32 data has rounded.
        alphas = np.array(
            [
                self._grid(rho).get("lams", search.lams)
                for rho, search in zip(l1_ratios, searches, strict=True)
            ]
        )
        errors = np.array([search.fold_errors.T for search in searches])
        # scikit-learn counts every fold alike, where `jp.cv` goes by the folds' weights.
        losses = (-1 if searches[0].greater_is_better else 1) * np.nanmean(errors, axis=-1)
        best_ratio, best_alpha = np.unravel_index(np.nanargmin(losses), losses.shape)

        has_own_grids = isinstance(self.alphas, Integral) and len(l1_ratios) > 1
        self.alphas_ = alphas if has_own_grids else alphas[0]
        self.alpha_ = alphas[best_ratio, best_alpha]
        if "l1_ratio" in self.get_params(deep=False):
            self.l1_ratio_ = l1_ratios[best_ratio]
        self._keep_errors(errors)
        self._keep(searches[best_ratio].path[best_alpha], data)
        return self

    def _grid(self, l1_ratio: float) -> dict[str, Any]:
        if not isinstance(self.alphas, Integral):
            return {"lams": np.sort(read_alphas(self.alphas))[::-1]}
        # Ridge has no largest alpha for `eps` to refer to. Its grid spans the spectrum of X.
        min_ratio = ScaledRatio(_DEFAULT_EPS) if self.eps is None else float(self.eps)
        return {"n_lams": int(self.alphas), "min_ratio": min_ratio if l1_ratio else None}

    def _metric(self) -> Any:
        return self.metric

    def _keep_errors(self, errors: np.ndarray) -> None:
        """`errors` is (l1_ratios, alphas, folds)."""
        self.metric_path_ = errors if len(errors) > 1 else errors[0]

    def get_metadata_routing(self) -> MetadataRouter:
        """`fit` routes metadata, such as `groups`, to the splitter."""
        return router_to_splitter(self)
