"""`ElasticNetCV` and `LassoCV`."""

from typing import Any

import numpy as np

from jaxpen.inputs.arrays import ArrayLike
from jaxpen.sklearn.elastic_net import GapRegressor
from jaxpen.sklearn.search import SearchedModel


class ElasticNetCV(GapRegressor, SearchedModel):
    """`ElasticNet` with `alpha`, and `l1_ratio` if it is a list, chosen by cross-validation.

    The parameters and attributes are those of `sklearn.linear_model.ElasticNetCV`. By default
    `tol` and `max_iter` are None, which gives exact solutions, and `eps` is None, which gives 1e-3
    unless the columns' scales need a longer grid. `precompute`, `copy_X`, `verbose`, `n_jobs`,
    `random_state` and `selection` have no effect.
    """

    def __init__(
        self,
        *,
        l1_ratio: ArrayLike = 0.5,
        eps: float | None = None,
        alphas: ArrayLike = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int | None = None,
        tol: float | None = None,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.l1_ratio = l1_ratio
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.cv = cv
        self.copy_X = copy_X
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    def _metric(self) -> Any:
        return "deviance"

    def _keep_errors(self, errors: np.ndarray) -> None:
        self.mse_path_ = np.squeeze(errors)


class LassoCV(ElasticNetCV):
    """`Lasso` with `alpha` chosen by cross-validation. It is `ElasticNetCV` with `l1_ratio=1`."""

    def __init__(
        self,
        *,
        eps: float | None = None,
        alphas: ArrayLike = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int | None = None,
        tol: float | None = None,
        copy_X: bool = True,
        cv: Any = None,
        verbose: int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        super().__init__(
            l1_ratio=1.0,
            eps=eps,
            alphas=alphas,
            fit_intercept=fit_intercept,
            precompute=precompute,
            max_iter=max_iter,
            tol=tol,
            copy_X=copy_X,
            cv=cv,
            verbose=verbose,
            n_jobs=n_jobs,
            positive=positive,
            random_state=random_state,
            selection=selection,
        )
