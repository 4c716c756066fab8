"""`save` and `load`."""

from typing import Any

import numpy as np

from jaxpen.families.family import Family
from jaxpen.numerics.pytrees import is_traced
from jaxpen.results.fits import Fit, Path
from jaxpen.results.resampling import Bootstrap, Stability
from jaxpen.results.validation import CrossValidation
from jaxpen.status import CODES, Status
from jaxpen.storage.archive import File, read_archive, write_archive
from jaxpen.storage.layout import LAYOUTS, PROBLEM_ARRAYS
from jaxpen.storage.models import describe_model, restore_model

Arrays = dict[str, np.ndarray]

_KINDS = {layout.cls: kind for kind, layout in LAYOUTS.items()}


def save(result: Any, file: File) -> None:
    """Write any result to exactly `file`, as an `.npz`. A failed save leaves an old file whole.

    Examples:
        >>> import tempfile, jaxpen as jp
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     jp.save(jp.fit([0, 1, 2], [0, 2, 4], lam=0), f"{folder}/fit.npz")
        ...     jp.load(f"{folder}/fit.npz").predict([3]).round(6)
        array([6.])
    """
    if type(result) not in _KINDS:
        raise TypeError(
            f"save(result, file) takes one of {', '.join(LAYOUTS)}, not {type(result).__name__}."
        )
    if is_traced(result):
        raise TypeError("save needs values. Call it outside jit, vmap and grad.")
    write_archive(file, *_take_apart(result, prefix=""))


def load(file: File, *, family: Family | None = None) -> Any:
    """Read a result that `save` wrote, with NumPy arrays. No code in the file is ever run.

    Args:
        family: Your own `Family`, if the result was made with one. Functions are not saved.
    """
    contents, arrays = read_archive(file)
    try:
        return _put_together(contents, arrays, "", family)
    except KeyError as error:
        raise ValueError(f"{file} is damaged: {error} is missing or unknown.") from error


def _take_apart(result: Any, prefix: str) -> tuple[dict[str, Any], Arrays]:
    kind = _KINDS[type(result)]
    layout = LAYOUTS[kind]
    contents: dict[str, Any] = {"kind": kind}
    own = {name: getattr(result, name) for name in layout.arrays + layout.optional_arrays}
    match result:
        case Fit() | Path():
            contents["problem"] = describe_model(result.model)
            own |= {name: getattr(result.model, name) for name in PROBLEM_ARRAYS}
            own["status"] = result.status.name  # The codes shift when a status is added.
        case CrossValidation():
            contents["metric"] = result.metric
            contents["greater_is_better"] = result.greater_is_better
        case Bootstrap() | Stability():
            contents["names"] = result.names
    arrays = {
        prefix + name: _plain(name, value) for name, value in own.items() if value is not None
    }
    for name in layout.parts:
        # Reading `fit_1se` itself could warn.
        part, contents[name] = (
            getattr(result, "stored_fit_1se" if name == "fit_1se" else name),
            None,
        )
        if part is not None:
            contents[name], inner = _take_apart(part, f"{prefix}{name}/")
            arrays |= inner
    return contents, arrays


def _plain(name: str, value: Any) -> np.ndarray:
    """NumPy would pickle objects, and would write bfloat16 as raw bytes."""
    array = np.asarray(value)
    if array.dtype.kind not in "biufU":
        raise TypeError(f"{name} cannot be saved, for its dtype is {array.dtype}.")
    return array


def _put_together(
    contents: dict[str, Any], arrays: Arrays, prefix: str, family: Family | None
) -> Any:
    def optional(names: tuple[str, ...]) -> dict[str, Any]:
        return {
            name: arrays[prefix + name][()] if prefix + name in arrays else None for name in names
        }

    layout = LAYOUTS[contents["kind"]]
    fields: dict[str, Any] = {name: arrays[prefix + name][()] for name in layout.arrays}
    fields |= optional(layout.optional_arrays)
    for name in layout.parts:
        part = contents[name]
        fields[name] = part and _put_together(part, arrays, f"{prefix}{name}/", family)
    match contents["kind"]:
        case "Fit" | "Path":
            codes = np.vectorize(CODES.__getitem__, [np.int32])(arrays[prefix + "status"])
            fields["status"] = Status(codes[()])
            fields["model"] = restore_model(contents["problem"], optional(PROBLEM_ARRAYS), family)
        case "CrossValidation":
            fields["metric"] = contents["metric"]
            fields["greater_is_better"] = contents.get(
                "greater_is_better", fields["metric"] == "auc"
            )
            fields["stored_fit_1se"] = fields.pop("fit_1se")
            fields["stored_path"] = fields.pop("path")
            fields["stored_predictions"] = fields.pop("predictions")
        case "Bootstrap" | "Stability":
            fields["names"] = tuple(contents["names"])
    return layout.cls(**fields)
