"""One call's arguments, read into a `Problem`."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Mapping
from typing import Any, get_args

import numpy as np

from jaxpen.conventions import Convention
from jaxpen.families.standard import BINOMIAL, GAUSSIAN, has_exposure_weights
from jaxpen.inputs.arrays import Placement
from jaxpen.inputs.by_column import read_by_column
from jaxpen.inputs.columns import read_frame
from jaxpen.inputs.folds import Splits, read_folds
from jaxpen.inputs.forms.dense import DenseForm
from jaxpen.inputs.forms.reading import read_data
from jaxpen.inputs.frames import (
    Encoding,
    align_columns,
    column_names,
    encode,
    get_response_names,
    learn_encoding,
    require_same_rows,
)
from jaxpen.inputs.origins import recentre
from jaxpen.inputs.padding import spare_rows, with_spare_weights
from jaxpen.inputs.response import (
    Classes,
    convert_to_rates,
    drop_missing,
    read_classes,
    read_exposure,
    read_family,
    read_offset,
)
from jaxpen.inputs.shapes import read_choice, read_flag, read_number, read_shaped
from jaxpen.inputs.values import require
from jaxpen.problem import Missing, Problem, Settings

_PER_ROW = ("y", "weights", "offset", "exposure", "groups", "folds")


@dataclasses.dataclass(frozen=True)
class Request:
    settings: Settings
    given: dict[str, Any]
    """The array arguments by name, as the user passed them. Absent ones are None."""

    encoding: Encoding | None
    classes: Classes | None
    per_row: tuple[str, ...]
    """Which of "offset" and "exposure" were given."""
    origins: tuple[Any, Any] | None = None
    """What has been subtracted from X and from y already."""
    is_upcast: bool = False
    """Whether float32 data is solved in float64."""
    exposure: Any = None
    """Set if `y` has been divided by it, and the weights multiplied."""
    response_names: tuple[str, ...] | None = None

    @staticmethod
    def read(
        arguments: Mapping[str, Any],
        encoding: Encoding | None = None,
        classes: Classes | None = None,
    ) -> Request:
        """Read X, y, rho and the problem keywords from a public function's `locals()`.

        The encoding and the classes are learnt from the data, unless a fit has them already.
        """
        family = read_family(arguments["family"])
        settings = Settings(
            family=family,
            fit_intercept=read_flag("fit_intercept", arguments["fit_intercept"]),
            standardize=read_flag("standardize", arguments["standardize"]),
            convention=read_choice("convention", arguments["convention"], get_args(Convention)),
            missing=read_choice("missing", arguments["missing"], get_args(Missing)),
            exposure_is_weight=arguments.get("exposure_is_weight", has_exposure_weights(family)),
        )
        X = arguments["X"]
        require_same_rows(X, {name: arguments.get(name) for name in _PER_ROW})
        if (columns := read_frame(X)) is not None:
            encoding = encoding or learn_encoding(columns, arguments["categorical"])
            X = encode(columns, encoding)
        elif arguments["categorical"] is not None:
            raise ValueError("categorical names columns of a dataframe, but X is not one.")

        y, classes = read_classes(arguments["y"], family, classes)
        X, y = read_data(X, y)
        row_shapes = (len(y),), y.shape
        response_names = get_response_names(arguments["y"])
        weights, offset, exposure = (
            align_columns(arguments[name], response_names)
            for name in ("weights", "offset", "exposure")
        )
        exposure = read_exposure(family, exposure, *row_shapes)
        weighted_exposure = exposure if settings.exposure_is_weight else None
        given = {
            "X": X,
            "y": y,
            "rho": read_number("rho", arguments["rho"], y.shape[1:]),
            "weights": read_shaped("weights", weights, *row_shapes),
            "offset": read_offset(
                offset, None if settings.exposure_is_weight else exposure, *row_shapes
            ),
            **read_by_column(arguments, encoding, X.shape[1]),
        }
        if settings.missing == "drop":
            given |= drop_missing(y, given["weights"])
        if family is not GAUSSIAN:
            require(
                "y", given["y"], family.allows, f"{family.wording} for the {family.name} family"
            )
        if weighted_exposure is not None:
            given["y"], given["weights"] = convert_to_rates(given["y"], given["weights"], exposure)
        per_row = tuple(name for name in ("offset", "exposure") if arguments[name] is not None)
        return Request(
            settings,
            given,
            encoding,
            classes,
            per_row,
            exposure=weighted_exposure,
            response_names=response_names,
        )

    def including(self, **arrays: Any) -> Request:
        return dataclasses.replace(self, given=self.given | arrays)

    def splits(self, arguments: Mapping[str, Any]) -> Splits:
        folds, groups, seed = (arguments[name] for name in ("folds", "groups", "seed"))
        return read_folds(folds, groups, self.given["y"], seed, self.settings.family is BINOMIAL)

    @property
    def batch(self) -> tuple[int, ...]:
        """(T,) for several responses, else ()."""
        return tuple(self.given["y"].shape[1:])

    @property
    def n_columns(self) -> int:
        return int(self.given["X"].shape[1])

    @property
    def names(self) -> list[str]:
        return column_names(self.encoding, self.n_columns)

    @functools.cached_property
    def placement(self) -> Placement:
        data = [self.given[name] for name in ("X", "y", "weights", "offset")]
        placement = Placement.of(self.given["X"], data, self.given)
        if placement.on_host and placement.dtype == np.float32 and _has_large_mean(data[1]):
            return dataclasses.replace(placement, dtype=np.dtype(np.float64))
        return placement.upcast() if self.is_upcast else placement

    @contextlib.contextmanager
    def scope(self, placement: Placement) -> Iterator[None]:
        with placement.scope(), self.given["X"].reading():
            yield

    def problem(self, placement: Placement, may_pad: bool = False) -> Problem:
        """Call it in the `scope`. Responses, if several, are on the leading axis."""
        given, centred = self.given, self.settings.fit_intercept and self.origins is None
        form = given["X"] if placement.on_host else given["X"].for_jax_call()
        weights, n_spare = placement.cast(given["weights"]), 0
        if may_pad and placement.on_host and type(form) is DenseForm:
            n_spare = spare_rows(*form.shape)
            form = DenseForm(form.values, n_spare)
            weights = with_spare_weights(weights, form.shape[0], n_spare, placement.dtype)
        shift = functools.partial(
            recentre, weights=given["weights"], dtype=placement.dtype, n_spare=n_spare
        )
        X, x_origin = form.place(given["weights"], placement.dtype, centred)
        is_shiftable = centred and self.settings.family is GAUSSIAN
        y, y_origin = shift(given["y"], enabled=is_shiftable, is_response=True)
        if self.origins is not None:
            x_origin, y_origin = map(placement.cast, self.origins)
        offset, offset_origin = given["offset"], placement.cast(0.0)
        if offset is not None:
            offset, offset_origin = shift(offset, enabled=centred, is_response=True)
            offset = offset.T
        return Problem(
            X=X,
            y=y.T,
            rho=placement.cast(given["rho"]),
            weights=None if weights is None else weights.T,
            offset=offset,
            penalty_factor=placement.cast(given["penalty_factor"]),
            lower=placement.cast(given["lower"]),
            upper=placement.cast(given["upper"]),
            x_origin=x_origin,
            y_origin=y_origin,
            offset_origin=offset_origin,
            settings=self.settings,
        )


def _has_large_mean(y: np.ndarray) -> bool:
    """Whether float32 predictions would lose more than 3 digits of a float64 response's range."""
    if y.dtype.itemsize < 8:
        return False
    low, high = y.min(axis=0).astype(float), y.max(axis=0).astype(float)
    return bool(np.any((low < high) & (np.abs(high) / 1000 + low > high) & np.isfinite(high)))
