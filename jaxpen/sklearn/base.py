"""What every estimator does: read the data, keep a fit's numbers, and predict from them."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

import jaxpen as jp
from jaxpen.inputs.arrays import ArrayLike, Placement
from jaxpen.inputs.forms.reading import read_matrix
from jaxpen.sklearn.data import Data
from jaxpen.sklearn.parameters import Constraint, validate_parameters
from jaxpen.sklearn.validation import VALIDATION_LOCK, read_sample_weight, validate_arrays


class LinearModel(BaseEstimator):
    """Fitted attributes are plain arrays and numbers, so pickles hold nothing of JAX."""

    _dtypes: tuple[type, ...] = (np.float64, np.float32)
    _constraints: ClassVar[dict[str, Constraint]] = {}
    """For the parameters that accept other values here than in most estimators."""

    def _read(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike) -> Data:
        validate_parameters(self, self._constraints)
        multi_output = get_tags(self).target_tags.multi_output
        X, y = validate_arrays(self, self._dtypes, X, y, multi_output=multi_output)
        with VALIDATION_LOCK:
            y, weights = self._read_response(y, read_sample_weight(sample_weight, len(y)))
        dtype = np.float32 if X.dtype == np.float32 else np.float64
        return Data(
            X,
            np.asarray(y, np.float64 if y.dtype.itemsize >= 8 else dtype),
            np.asarray(weights, dtype),
        )

    def _read_response(self, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return y, weights

    def _options(self) -> dict[str, Any]:
        """The keywords for `jp.fit`, `jp.path` and `jp.cv`."""
        return {
            "fit_intercept": bool(self.fit_intercept),
            "lower": 0.0 if self.positive else None,
            "max_iter": self.max_iter,
            "tol": self.tol,
        }

    def _fit_at(self, data: Data, alpha: ArrayLike, l1_ratio: float, **options: Any) -> None:
        lam, rho = np.asarray(alpha, float), float(l1_ratio)
        self._keep(data.solve(jp.fit, lam=lam, rho=rho, **self._options(), **options), data)

    def _keep(self, fit: jp.Fit, data: Data) -> None:
        self.coef_ = data.unpad(fit.coef)
        intercept = np.array(fit.intercept).reshape(data.y.shape[1:])[()]
        self.intercept_ = intercept if self.fit_intercept else 0.0
        # A start that is already exact takes no step, but scikit-learn counts from one.
        self.n_iter_: Any = np.maximum(fit.n_iter, 1).tolist()

    def _linear_predictor(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        X = validate_arrays(self, (np.float64, np.float32), X, reset=False)
        if X.dtype.kind == "f":
            return X @ self.coef_.T + self.intercept_
        # A product with integers would convert all of X at once.
        return read_matrix(X).combine(self.coef_, Placement.of(self.coef_, ())).T + self.intercept_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LinearRegressor(RegressorMixin, LinearModel):
    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predictions (m,), or (m, T) for T targets."""
        return self._linear_predictor(X)
