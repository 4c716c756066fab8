"""What a fit's summary says."""

from typing import TYPE_CHECKING, Any

import numpy as np

from jaxpen.families.standard import BINOMIAL
from jaxpen.tables import Summary

if TYPE_CHECKING:
    from jaxpen.results.fits import Fit

_MOST_LISTED = 50


def summarize(fit: Fit, all_rows: bool, **more_heading: str) -> Summary:
    """For a fit of one response, on the host."""
    settings, coef = fit.model.settings, np.asarray(fit.coef)
    terms, values = fit.names, coef.copy()
    listed = np.arange(len(coef)) if all_rows else _largest_nonzero(coef)
    footnote = _count_unlisted(np.delete(coef, listed))
    if settings.fit_intercept:
        terms, values = ["(intercept)", *terms], np.append(fit.intercept, coef)
        listed = np.append(0, listed + 1)
    columns: dict[str, Any] = {"term": terms, "coef": values}
    with np.errstate(over="ignore"):
        if settings.family.has_log_link:
            columns["relativity"] = np.exp(values)
        elif settings.family is BINOMIAL:
            columns["odds_ratio"] = np.exp(values)
    return Summary(_heading(fit) | more_heading, columns, listed, footnote)


def _heading(fit: Fit) -> dict[str, str]:
    model, settings = fit.model, fit.model.settings
    family = settings.family.name
    if model.classes:
        family += f", {model.classes[1]!r} against {model.classes[0]!r}"
    if model.per_row:
        family += f", with {' and '.join(model.per_row)}"
    heading = {"family": family, "lam": f"{fit.lam:.6g}", "rho": f"{fit.rho:.6g}"}
    if model.gamma is not None:
        heading["gamma"] = f"{model.gamma:.6g}"
    outcome = "yes" if fit.converged else f"NO: {fit.status.message}"
    heading |= {
        "convention": settings.convention,
        "standardized": "yes (coefficients in the data's units)" if settings.standardize else "no",
        "converged": f"{outcome}, gap {fit.gap:.1e}",
        "nonzero": f"{np.count_nonzero(fit.coef)} of {len(fit.coef)}",
    }
    if model.n_missing:
        heading["rows dropped"] = str(model.n_missing)
    return heading


def _largest_nonzero(coef: np.ndarray) -> np.ndarray:
    """In the columns' order, which keeps the levels of a category together."""
    largest = np.argsort(-np.abs(coef), kind="stable")[:_MOST_LISTED]
    return np.sort(largest[coef[largest] != 0])


def _count_unlisted(unlisted: np.ndarray) -> str:
    if not unlisted.size:
        return ""
    n_smaller = np.count_nonzero(unlisted)
    counts = {"smaller in size": n_smaller, "at zero": unlisted.size - n_smaller}
    parts = [f"{count} {kind}" for kind, count in counts.items() if count]
    return f"Not listed: {', '.join(parts)}. Use summary(all_rows=True) to list every term."
