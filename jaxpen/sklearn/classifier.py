"""`ElasticNetClassifier` and `ElasticNetClassifierCV`."""

from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

import jaxpen as jp
from jaxpen.inputs.arrays import ArrayLike
from jaxpen.sklearn.base import LinearModel
from jaxpen.sklearn.data import Data
from jaxpen.sklearn.search import SearchedModel


class _Classifier(ClassifierMixin, LinearModel):
    def _read_response(self, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) > 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(classes)} classes: "
                "wrap the estimator in OneVsRestClassifier."
            )
        if len(np.unique(codes[weights > 0])) < 2:
            raise ValueError("y needs two classes with positive weight, but it has one class.")
        by_class = compute_class_weight(
            self.class_weight, classes=classes, y=y, sample_weight=weights
        )
        self.classes_ = classes
        return codes, weights * by_class[codes]

    def _options(self) -> dict[str, Any]:
        return super()._options() | {"family": "binomial"}

    def _keep(self, fit: jp.Fit, data: Data) -> None:
        super()._keep(fit, data)
        self.coef_ = self.coef_[None]
        self.intercept_ = np.full(1, self.intercept_, self.coef_.dtype)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """(m,), the log odds of `classes_[1]`."""
        return self._linear_predictor(X)[:, 0]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(m,), the more likely label."""
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(int)]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(m, 2), in the order of `classes_`."""
        return expit(self._log_odds_by_class(X))

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """The logarithm of `predict_proba`, without underflow."""
        return log_expit(self._log_odds_by_class(X))

    def _log_odds_by_class(self, X: ArrayLike) -> np.ndarray:
        log_odds = self.decision_function(X)
        return np.column_stack([-log_odds, log_odds])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class ElasticNetClassifier(_Classifier):
    """Binary logistic regression: minimize the mean log loss plus the penalty of `ElasticNet`.

    `alpha` is that of scikit-learn's `LogisticRegression`, divided by the sum of the weights.

    Args:
        alpha: The penalty's strength.
        l1_ratio: 0 is ridge and 1 is the lasso.
        class_weight: A dict by label, or "balanced". It multiplies `sample_weight`.
        fit_intercept: Whether there is an intercept. It is never penalized.
        positive: Whether the coefficients must not be negative.
        max_iter: The most steps.
        tol: The relative duality gap that counts as converged. None gives the exact solution.

    Attributes:
        classes_: The two labels, sorted.
        coef_: (1, p).
        intercept_: (1,).
        n_iter_: The steps taken.
    """

    def __init__(
        self,
        alpha: float = 0.01,
        *,
        l1_ratio: float = 0.5,
        class_weight: dict[Any, float] | str | None = None,
        fit_intercept: bool = True,
        positive: bool = False,
        max_iter: int | None = None,
        tol: float | None = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.class_weight = class_weight
        self.fit_intercept = fit_intercept
        self.positive = positive
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None) -> Self:
        """Fit to `y` with any two labels."""
        self._fit_at(self._read(X, y, sample_weight), self.alpha, self.l1_ratio)
        return self


class ElasticNetClassifierCV(_Classifier, SearchedModel):
    """`ElasticNetClassifier` with `alpha`, and `l1_ratio` if it is a list, cross-validated.

    `alphas`, `eps` and `cv`, and the attributes `alpha_`, `alphas_` and `l1_ratio_`, are those
    of `ElasticNetCV`. A count of folds is stratified.

    Args:
        metric: "deviance", "auc", "misclassification", "mse", "mae", or a loss as a function of
            `(y, probability)`, where y is 0 or 1.

    Attributes:
        metric_path_: (alphas, folds), after an axis for `l1_ratio` if there are several.
    """

    def __init__(
        self,
        *,
        l1_ratio: ArrayLike = 0.5,
        alphas: ArrayLike = 100,
        eps: float | None = None,
        cv: Any = None,
        metric: Any = "deviance",
        class_weight: dict[Any, float] | str | None = None,
        fit_intercept: bool = True,
        positive: bool = False,
        max_iter: int | None = None,
        tol: float | None = None,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.alphas = alphas
        self.eps = eps
        self.cv = cv
        self.metric = metric
        self.class_weight = class_weight
        self.fit_intercept = fit_intercept
        self.positive = positive
        self.max_iter = max_iter
        self.tol = tol
