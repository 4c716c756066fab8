"""Families with a canonical link in plain NumPy, independent of every solver."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, xlogy

NEWTON_STEPS = 8


@dataclass(frozen=True)
class Family:
    mean: Callable
    link: Callable
    variance: Callable  # of the mean
    cumulant: Callable  # its derivative is `mean`
    conjugate: Callable  # of the cumulant

    def loss(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        """Half the unit deviance."""
        return self.cumulant(eta) - y * eta + self.conjugate(y)

    def with_best_intercept(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        """The linear predictor, shifted so that the residuals sum to zero."""
        eta = eta + self.link(y.mean()) - self.link(self.mean(eta).mean())
        for _ in range(NEWTON_STEPS):
            mean = self.mean(eta)
            eta = eta + (y - mean).sum() / self.variance(mean).sum()
        return eta


FAMILIES = {
    "binomial": Family(
        mean=expit,
        link=logit,
        variance=lambda mean: mean * (1 - mean),
        cumulant=lambda eta: np.logaddexp(eta, 0),
        conjugate=lambda mean: xlogy(mean, mean) + xlogy(1 - mean, 1 - mean),
    ),
    "poisson": Family(
        mean=np.exp,
        link=np.log,
        variance=lambda mean: mean,
        cumulant=np.exp,
        conjugate=lambda mean: xlogy(mean, mean) - mean,
    ),
}
