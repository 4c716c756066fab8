"""`Bootstrap` and `Stability`. With T responses, every field gains a leading axis T."""

from typing import TYPE_CHECKING

import numpy as np
from jax import Array

from jaxpen.inputs.shapes import read_count
from jaxpen.numerics.pytrees import pytree, static
from jaxpen.plots.frequencies import plot_frequencies
from jaxpen.results.display import describe
from jaxpen.results.one_response import Response, pick_response

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@pytree
class Bootstrap:
    lam: Array
    coef: Array
    """(B, p), one row for each resample. It is NaN if the resample has no weight or one class."""
    intercept: Array
    converged: Array
    names: tuple[str, ...] = static()

    @property
    def frequency(self) -> Array:
        """(p,), the share of the converged resamples in which each coefficient is not zero."""
        has_converged = (self.converged * np.ones(self.coef.shape[:-1], self.coef.dtype))[..., None]
        with np.errstate(invalid="ignore"):
            return ((self.coef != 0) * has_converged).sum(axis=-2) / has_converged.sum(axis=-2)

    @property
    def n_failed(self) -> Array:
        """The number of resamples that have no fit or did not converge."""
        return (~self.converged).sum(axis=-1)

    def plot(
        self, *, n_labels: int = 20, response: Response = None, ax: Axes | None = None
    ) -> Axes:
        """A bar for each of the `n_labels` highest frequencies, if there is room."""
        frequency = pick_response(self.frequency, self.coef.shape[:-2], response)
        return plot_frequencies(ax, frequency, self.names, read_count("n_labels", n_labels))

    def __repr__(self) -> str:
        return describe("Bootstrap", lam=self.lam, coef=self.coef, converged=self.converged)


@pytree
class Stability:
    lams: Array
    by_lam: Array
    """(K, p), the share of halves that select each column at each lambda."""
    mean_selected: Array
    """How many columns a half selects at one lambda or another, on average."""
    converged: Array
    names: tuple[str, ...] = static()
    n_failed: Array | None = None
    """The number of halves that are left out, because they have no fit or did not converge."""

    @property
    def frequency(self) -> Array:
        """(p,), each column's highest share at any lambda."""
        return self.by_lam.max(axis=-2)

    def expected_false(self, threshold: float) -> Array:
        """Meinshausen and Bühlmann's bound on the false columns with `frequency >= threshold`."""
        if not 0.5 < threshold <= 1:
            raise ValueError(f"threshold must be above 0.5 and at most 1, not {threshold}.")
        return self.mean_selected**2 / ((2 * threshold - 1) * self.by_lam.shape[-1])

    def plot(
        self, *, n_labels: int = 20, response: Response = None, ax: Axes | None = None
    ) -> Axes:
        """A bar for each of the `n_labels` highest frequencies, if there is room."""
        frequency = pick_response(self.frequency, self.by_lam.shape[:-2], response)
        return plot_frequencies(ax, frequency, self.names, read_count("n_labels", n_labels))

    def __repr__(self) -> str:
        return describe("Stability", lams=self.lams, by_lam=self.by_lam, converged=self.converged)
