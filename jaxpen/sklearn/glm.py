"""`ElasticNetGLM` and `ElasticNetGLMCV`."""

from typing import Any, Self

import numpy as np
from sklearn.metrics import d2_tweedie_score
from sklearn.utils import Tags

import jaxpen as jp
from jaxpen.inputs.arrays import ArrayLike
from jaxpen.sklearn.base import LinearRegressor
from jaxpen.sklearn.search import SearchedModel

_POWERS = {"gaussian": 0.0, "poisson": 1.0, "gamma": 2.0}


class _GLM(LinearRegressor):
    def _options(self) -> dict[str, Any]:
        family = jp.tweedie(self.power) if self.family == "tweedie" else self.family
        return super()._options() | {"family": family}

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The mean response."""
        linear = self._linear_predictor(X)
        return linear if self.family == "gaussian" else np.exp(linear)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None) -> float:
        """D², the share of the family's deviance that the model explains."""
        power = _POWERS.get(self.family, self.power)
        return d2_tweedie_score(y, self.predict(X), sample_weight=sample_weight, power=power)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family != "gaussian"
        return tags


class ElasticNetGLM(_GLM):
    """Minimize half the mean deviance plus the penalty of `ElasticNet`.

    With `l1_ratio=0`, `alpha` is that of scikit-learn's `PoissonRegressor`, `GammaRegressor` and
    `TweedieRegressor`.

    Args:
        alpha: The penalty's strength.
        l1_ratio: 0 is ridge and 1 is the lasso.
        family: "poisson", "gamma" or "tweedie", all with a log link, or "gaussian".
        power: For "tweedie", the power of the mean in the variance, from 1 to 2.
        fit_intercept: Whether there is an intercept. It is never penalized.
        positive: Whether the coefficients must not be negative.
        max_iter: The most steps.
        tol: The relative duality gap that counts as converged. None gives the exact solution.

    Attributes:
        coef_: (p,).
        intercept_: A number.
        n_iter_: The steps taken.
    """

    def __init__(
        self,
        alpha: float = 0.01,
        *,
        l1_ratio: float = 0.5,
        family: str = "poisson",
        power: float = 1.5,
        fit_intercept: bool = True,
        positive: bool = False,
        max_iter: int | None = None,
        tol: float | None = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.family = family
        self.power = power
        self.fit_intercept = fit_intercept
        self.positive = positive
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike = None) -> Self:
        """For counts with an exposure, fit to `y / exposure` with `sample_weight=exposure`."""
        self._fit_at(self._read(X, y, sample_weight), self.alpha, self.l1_ratio)
        return self


class ElasticNetGLMCV(_GLM, SearchedModel):
    """`ElasticNetGLM` with `alpha`, and `l1_ratio` if it is a list, chosen by cross-validation.

    `alphas`, `eps` and `cv`, and the attributes `alpha_`, `alphas_` and `l1_ratio_`, are those
    of `ElasticNetCV`.

    Args:
        metric: "deviance", "mse", "mae", or a loss as a function of `(y, prediction)`.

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
        family: str = "poisson",
        power: float = 1.5,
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
        self.family = family
        self.power = power
        self.fit_intercept = fit_intercept
        self.positive = positive
        self.max_iter = max_iter
        self.tol = tol
