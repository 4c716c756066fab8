"""A result's problem as JSON, which keeps text, integers, floats and booleans apart."""

import datetime
from typing import Any

from jaxpen.families.family import Family
from jaxpen.families.standard import family_named
from jaxpen.inputs.frames import Encoding, Source
from jaxpen.inputs.labels import Label
from jaxpen.problem import Settings
from jaxpen.results.model import Model


def describe_model(model: Model) -> dict[str, Any]:
    settings, columns = model.settings, None
    if model.encoding is not None:
        columns = [{"name": each.name, "levels": each.levels} for each in model.encoding.sources]
    return {
        "family": settings.family.name,
        "family_is_built_in": _is_built_in(settings.family),
        "fit_intercept": settings.fit_intercept,
        "standardize": settings.standardize,
        "convention": settings.convention,
        "missing": settings.missing,
        "predict_needs": model.per_row,
        "columns": columns,
        "classes": model.classes and [_encode_label(label) for label in model.classes],
        "response_names": model.response_names,
        "exposure_is_weight": settings.exposure_is_weight,
    }


def restore_model(problem: dict[str, Any], arrays: dict[str, Any], family: Family | None) -> Model:
    settings = Settings(
        family=_restore_family(problem["family"], problem["family_is_built_in"], family),
        fit_intercept=problem["fit_intercept"],
        standardize=problem["standardize"],
        convention=problem["convention"],
        missing=problem["missing"],
        exposure_is_weight=problem.get("exposure_is_weight", False),
    )
    encoding = None
    if problem["columns"] is not None:
        sources = (Source(each["name"], _as_tuple(each["levels"])) for each in problem["columns"])
        encoding = Encoding(tuple(sources))
    return Model(
        settings=settings,
        per_row=tuple(problem["predict_needs"]),
        encoding=encoding,
        classes=_as_tuple(problem["classes"]),
        response_names=_as_tuple(problem.get("response_names")),
        **arrays,
    )


def _as_tuple(labels: list[Any] | None) -> Any:
    return None if labels is None else tuple(map(_decode_label, labels))


def _encode_label(label: Label) -> Any:
    """JSON has no bytes or dates, so those become objects with one key that names the type."""
    match label:
        case bytes():
            return {"bytes": label.hex()}
        case datetime.datetime():
            return {"datetime": label.isoformat()}
        case datetime.date():
            return {"date": label.isoformat()}
    return label


def _decode_label(value: Any) -> Any:
    match value:
        case {"bytes": text}:
            return bytes.fromhex(text)
        case {"datetime": text}:
            return datetime.datetime.fromisoformat(text)
        case {"date": text}:
            return datetime.date.fromisoformat(text)
    return value


def _is_built_in(family: Family) -> bool:
    """A user's family may have any name, so its functions decide."""
    try:
        return family_named(family.name) == family
    except ValueError:  # Named like a Tweedie family, with a power that has no built-in.
        return False


def _restore_family(name: str, is_built_in: bool, given: Family | None) -> Family:
    if not is_built_in:
        if not isinstance(given, Family) or given.name != name or _is_built_in(given):
            raise ValueError(
                f"The result was made with your own family {name!r}, whose functions are not "
                "saved. Pass that jaxpen.Family: jaxpen.load(file, family=...)."
            )
        return given
    family = family_named(name)
    if family is None:
        raise ValueError(f"This jaxpen has no family {name!r}. Run: pip install --upgrade jaxpen")
    if given not in (None, family):
        raise ValueError(f"The result has the built-in family {name!r}. Leave family= out.")
    return family
