"""`Fit` and `Path`."""

import dataclasses
import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxpen.conventions import reweigh
from jaxpen.families.standard import GAUSSIAN
from jaxpen.inputs.arrays import ArrayLike
from jaxpen.inputs.frames import column_names
from jaxpen.inputs.shapes import read_count, read_number
from jaxpen.inputs.values import require
from jaxpen.numerics.context import with_tracing_context
from jaxpen.numerics.pytrees import pytree
from jaxpen.plots.errors import plot_residuals
from jaxpen.plots.paths import plot_path
from jaxpen.results.display import describe
from jaxpen.results.model import Model, Scale
from jaxpen.results.one_response import Response, is_one_fit, pick_response
from jaxpen.results.reports import Trace
from jaxpen.results.residuals import deviance_residuals
from jaxpen.results.summary import summarize
from jaxpen.status import Status
from jaxpen.tables import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@pytree
class Fit:
    """The solution at one lambda. With T responses, every field gains a leading axis T."""

    coef: Array
    """(p,), in the data's own units."""
    intercept: Array
    lam: Array
    rho: Array
    gap: Array
    """The duality gap, relative to the objective of the model without columns."""
    converged: Array
    status: Status
    n_iter: Array
    """Proximal, active-set and Newton steps together. A direct solve counts as one."""
    model: Model
    trace: Trace | None = None
    centered_intercept: Array | None = None
    """For float32 results, the linear predictor at `model.x_origin`. `predict` starts from it."""

    def predict(
        self,
        X: ArrayLike,
        *,
        offset: ArrayLike = None,
        exposure: ArrayLike = None,
        scale: Scale = "response",
    ) -> Any:
        """Predictions (m,), or (m, T). A fit that had an offset or exposure needs it here too.

        `scale` is "response" for the mean, "link" for the linear predictor, or "class".
        """
        per_row = {"offset": offset, "exposure": exposure}
        return self.model.predict(self, 0, X, scale, **per_row)

    @property
    def names(self) -> list[str]:
        """A name for each coefficient: from the dataframe, or "x0", "x1" and so on."""
        return column_names(self.model.encoding, self.coef.shape[-1])

    @property
    def n_missing(self) -> Array | None:
        """With `missing="drop"`, how many rows were left out."""
        return self.model.n_missing

    @property
    def is_empty(self) -> Array:
        """Whether every penalized coefficient is zero."""
        factor = self.model.penalty_factor
        return ((self.coef == 0) | (False if factor is None else factor == 0)).all(axis=-1)

    @with_tracing_context
    def rescale_response(self, c: ArrayLike) -> Fit:
        """The same model for the response `c * y`, with the `lam` and `rho` that give it.

        Offsets and bounds scale by `c` too.
        """
        if self.model.settings.family is not GAUSSIAN:
            raise ValueError("rescale_response is for the gaussian family only.")
        c = read_number("c", c, np.shape(self.lam))
        require("c", c, lambda c: np.isfinite(c) & (c != 0), "finite and not zero")
        xp = jnp if isinstance(self.coef, jax.Array) or isinstance(c, jax.Array) else np
        c = xp.asarray(c, self.coef.dtype)
        l2_ratio = abs(c) if self.model.settings.convention == "glmnet" else 1.0
        lam, rho = reweigh(self.lam, self.rho, abs(c), l2_ratio)
        model = self.model
        if model.lower is not None or model.upper is not None:
            infinite = xp.full_like(self.coef, np.inf)
            lower = c[..., None] * (-infinite if model.lower is None else model.lower)
            upper = c[..., None] * (infinite if model.upper is None else model.upper)
            ends = xp.minimum(lower, upper), xp.maximum(lower, upper)
            model = dataclasses.replace(model, lower=ends[0], upper=ends[1])
        coef, intercept = c[..., None] * self.coef, c * self.intercept
        centered = None if self.centered_intercept is None else c * self.centered_intercept
        return dataclasses.replace(
            self,
            coef=coef,
            intercept=intercept,
            lam=lam,
            rho=rho,
            model=model,
            trace=None,
            centered_intercept=centered,
        )

    def summary(self, *, all_rows: bool = False, response: Response = None) -> Summary:
        """A table of the terms. Unless `all_rows`, it lists the 50 largest that are not zero."""
        return summarize(pick_response(self, self.coef.shape[:-1], response), all_rows)

    def plot_residuals(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        weights: ArrayLike = None,
        offset: ArrayLike = None,
        exposure: ArrayLike = None,
        response: Response = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Deviance residuals against fitted values. For the gaussian family, `y - fitted`."""
        linear = self.predict(X, offset=offset, exposure=exposure, scale="link")
        points = deviance_residuals(self.model, linear, X, y, weights, exposure)
        by_response = [np.moveaxis(values, 0, -1) for values in points]
        fitted, residuals = pick_response(by_response, self.coef.shape[:-1], response)
        kind = "residual" if self.model.settings.family is GAUSSIAN else "deviance residual"
        return plot_residuals(
            ax, fitted, residuals, kind if weights is None else f"weighted {kind}"
        )

    def _repr_html_(self) -> str | None:
        return self.summary()._repr_html_() if is_one_fit(self.coef) else None

    def __repr__(self) -> str:
        shown = ("lam", "rho", "coef", "intercept", "gap", "converged")
        return describe("Fit", **{name: getattr(self, name) for name in shown})


@pytree
class Path:
    """The solutions at K lambdas. With T responses, every field gains a leading axis T."""

    lams: Array
    """(K,), in the order given."""
    coef: Array
    """(K, p)."""
    intercept: Array
    rho: Array
    gap: Array
    converged: Array
    status: Status
    n_iter: Array
    model: Model
    centered_intercept: Array | None = None

    def predict(
        self,
        X: ArrayLike,
        *,
        offset: ArrayLike = None,
        exposure: ArrayLike = None,
        scale: Scale = "response",
    ) -> Any:
        """Predictions (K, m), or (K, m, T)."""
        per_row = {"offset": offset, "exposure": exposure}
        return self.model.predict(self, 1, X, scale, **per_row)

    @property
    def names(self) -> list[str]:
        return column_names(self.model.encoding, self.coef.shape[-1])

    @property
    def n_missing(self) -> Array | None:
        return self.model.n_missing

    def plot(
        self, *, n_labels: int = 10, response: Response = None, ax: Axes | None = None
    ) -> Axes:
        """Each coefficient against lambda. The `n_labels` largest are named, if there is room."""
        lams, coef = pick_response((self.lams, self.coef), self.lams.shape[:-1], response)
        return plot_path(ax, lams, coef, self.names, read_count("n_labels", n_labels, least=0))

    def __len__(self) -> int:
        return self.lams.shape[-1]

    def __iter__(self) -> Iterator[Fit]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        """The `Fit` at one lambda, or the `Path` over a slice of them."""
        if not isinstance(index, slice | jax.core.Tracer):
            index = operator.index(index)
            if not -len(self) <= index < len(self):
                raise IndexError(f"The path has {len(self)} lambdas, so it has no index {index}.")

        def pick(values: Any, *rest: slice) -> Any:
            values = jnp.asarray(values) if isinstance(index, jax.core.Tracer) else values
            return values[(..., index, *rest)][()]

        fields = {
            "coef": pick(self.coef, slice(None)),
            "intercept": pick(self.intercept),
            "centered_intercept": jax.tree.map(pick, self.centered_intercept),
            "rho": self.rho,
            "gap": pick(self.gap),
            "converged": pick(self.converged),
            "status": Status(pick(self.status.code)),
            "n_iter": pick(self.n_iter),
            "model": self.model,
        }
        if isinstance(index, slice):
            return Path(lams=pick(self.lams), **fields)
        return Fit(lam=pick(self.lams), **fields)

    def __repr__(self) -> str:
        shown = ("lams", "rho", "coef", "converged")
        return describe("Path", **{name: getattr(self, name) for name in shown})
