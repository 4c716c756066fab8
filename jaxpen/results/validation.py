"""`CrossValidation` and `Tuning`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

import jax
import numpy as np
from jax import Array

from jaxpen.inputs.shapes import read_choice
from jaxpen.numerics.meshes import to_host
from jaxpen.numerics.pytrees import is_traced, pytree, static
from jaxpen.plots.errors import plot_curve
from jaxpen.results.display import describe
from jaxpen.results.fits import Fit, Path
from jaxpen.results.one_response import Response, is_one_fit, pick_response
from jaxpen.results.summary import summarize
from jaxpen.status import warn
from jaxpen.tables import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class EmptyModelWarning(UserWarning):
    """`lam_1se` leaves every penalized coefficient at zero, although `lam_min` does not."""


@jax.tree_util.register_static
class Deferred[Value]:
    """A field that is costly, and so is worked out only when someone asks for it."""

    def __init__(self, work_out: Callable[[], Value]) -> None:
        self._work_out: Callable[[], Value] | None = work_out
        self._value: Value

    def get(self) -> Value:
        if self._work_out is not None:
            self._value = self._work_out()
            self._work_out = None  # It holds on to the data.
        return self._value

    def __reduce__(self) -> tuple[Callable[[Value], Value], tuple[Value]]:
        return _itself, (self.get(),)


def _itself[Value](value: Value) -> Value:
    return value


@pytree
class CrossValidation:
    """With T responses, every field but `predictions` gains a leading axis T.

    With several `rho` or `gamma`, the fields describe the best, and `surface` has them all.
    """

    lams: Array
    mean: Array
    """(K,), the folds' errors, averaged by the folds' weights."""
    se: Array
    paired_se: Array
    """(K,), the standard error of each lambda's difference from `lam_min`."""
    fold_errors: Array
    """(F, K). NaN for a fold that has no weight."""
    fit: Fit
    """On all rows, at `lam_min`."""
    stored_fit_1se: Fit
    converged: Array
    """Whether every fit did, in every fold."""
    rhos: Array | None
    gammas: Array | None
    surface: Array | None
    """`mean` for every candidate: (R, K), (G, K) or (R, G, K)."""
    surface_lams: Array | None
    surface_fold_errors: Array | None
    stored_path: Path | Deferred[Path]
    stored_predictions: Array | Deferred[Array]
    metric: str = static()
    greater_is_better: bool = static()

    @property
    def path(self) -> Path:
        """The fits on all rows."""
        stored = self.stored_path
        return stored.get() if isinstance(stored, Deferred) else stored

    @property
    def predictions(self) -> Array:
        """(n,) or (n, T), out of fold, at `lam_min`. NaN for a row that no fold holds out.

        After a one-pass fit of X on disk, the first use reads X again.
        """
        stored = self.stored_predictions
        return stored.get() if isinstance(stored, Deferred) else stored

    @property
    def fit_1se(self) -> Fit:
        """On all rows, at `lam_1se`. It warns if this model is empty and `fit` is not."""
        if not is_traced((self.fit, self.stored_fit_1se)):
            count = np.count_nonzero(to_host(self.empty_1se) & ~to_host(self.fit.is_empty))
            if count:
                where = f" for {count} of the responses" if np.ndim(self.lam_min) else ""
                message = (
                    f"lam_1se selects the empty model{where}. Use lam_min. With paired=True, "
                    "cv uses a smaller standard error."
                )
                warn(message, EmptyModelWarning)
        return self.stored_fit_1se

    @property
    def lam_min(self) -> Array:
        return self.fit.lam

    @property
    def lam_1se(self) -> Array:
        """The largest lambda whose error is within one standard error of the least."""
        return self.fit_1se.lam

    @property
    def rho(self) -> Array:
        return self.fit.rho

    @property
    def gamma(self) -> Array | None:
        return self.fit.model.gamma

    @property
    def n_missing(self) -> Array | None:
        return self.fit.n_missing

    @property
    def empty_1se(self) -> Array:
        """Whether `lam_1se` selects no penalized column."""
        return self.stored_fit_1se.is_empty

    def summary(
        self,
        at: Literal["lam_min", "lam_1se"] = "lam_min",
        *,
        all_rows: bool = False,
        response: Response = None,
    ) -> Summary:
        """The table of the fit at one of the two chosen lambdas, with its held-out error."""
        is_at_minimum = read_choice("at", at, ("lam_min", "lam_1se")) == "lam_min"
        chosen = self.fit if is_at_minimum else self.fit_1se
        fields = chosen, self.lams, self.mean, self.se, self.converged
        fit, lams, mean, se, converged = pick_response(fields, self.lams.shape[:-1], response)
        place = np.abs(lams - fit.lam).argmin()
        heading = {
            "lam": f"{fit.lam:.6g} ({at})",
            "held out": f"{self.metric} {mean[place]:.6g}, standard error {se[place]:.3g}",
        }
        if not converged:
            heading["warning"] = "some of the fits that were compared did not converge"
        return summarize(fit, all_rows, **heading)

    def plot(self, *, response: Response = None, ax: Axes | None = None) -> Axes:
        """The held-out error against lambda, with standard errors, `lam_min` and `lam_1se`."""
        fields = self.lams, self.mean, self.se, self.fit, self.stored_fit_1se
        lams, mean, se, *fits = pick_response(fields, self.lams.shape[:-1], response)
        chosen = {
            f"{name} = {fit.lam:.3g}, {np.count_nonzero(fit.coef)} nonzero": fit.lam
            for name, fit in zip(("lam_min", "lam_1se"), fits, strict=True)
        }
        return plot_curve(ax, lams, mean, se, self.metric, chosen)

    def _repr_html_(self) -> str | None:
        return self.summary()._repr_html_() if is_one_fit(self.fit.coef) else None

    def __repr__(self) -> str:
        shown = {name: getattr(self, name) for name in ("rho", "lams", "empty_1se", "converged")}
        return describe(
            "CrossValidation", lam_min=self.lam_min, lam_1se=self.stored_fit_1se.lam, **shown
        )


@pytree
class Tuning:
    fit: Fit
    """On all rows, with the penalty that had the least held-out loss."""
    losses: Array
    """The held-out loss at each step."""

    @property
    def lam(self) -> Array:
        return self.fit.lam

    @property
    def rho(self) -> Array:
        return self.fit.rho

    @property
    def penalty_factor(self) -> Array | None:
        return self.fit.model.penalty_factor

    def __repr__(self) -> str:
        return describe("Tuning", lam=self.lam, rho=self.rho, losses=self.losses)
