"""Format version 1: what is stored for each result, and under which name.

Files outlive releases, so these names are fixed. They are listed here, not read from the classes,
so that a change to a class fails a test and cannot change the format unnoticed.
"""

from typing import NamedTuple

from jaxpen.results.fits import Fit, Path
from jaxpen.results.reports import Check, Criteria, Objective, Trace
from jaxpen.results.resampling import Bootstrap, Stability
from jaxpen.results.validation import CrossValidation, Tuning


class Layout(NamedTuple):
    cls: type
    arrays: tuple[str, ...]
    optional_arrays: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()
    """Results within the result."""


_SOLUTION = ("coef", "intercept", "rho", "gap", "converged", "n_iter")

LAYOUTS = {
    "Fit": Layout(Fit, ("lam", *_SOLUTION), ("centered_intercept",), parts=("trace",)),
    "Path": Layout(Path, ("lams", *_SOLUTION), ("centered_intercept",)),
    "CrossValidation": Layout(
        CrossValidation,
        ("lams", "mean", "se", "paired_se", "fold_errors", "predictions", "converged"),
        ("rhos", "gammas", "surface", "surface_lams", "surface_fold_errors"),
        parts=("fit", "fit_1se", "path"),
    ),
    "Tuning": Layout(Tuning, ("losses",), parts=("fit",)),
    "Bootstrap": Layout(Bootstrap, ("lam", "coef", "intercept", "converged")),
    "Stability": Layout(Stability, ("lams", "by_lam", "mean_selected", "converged"), ("n_failed",)),
    "Check": Layout(
        Check,
        ("ok", "intercept_gradient", "residual_sum", "kkt", "gap", "loss", "penalty", "unique"),
    ),
    "Criteria": Layout(Criteria, ("df", "gcv", "aic", "bic"), ("ebic", "noise_variance")),
    "Objective": Layout(Objective, ("loss", "penalty", "total")),
    "Trace": Layout(Trace, ("objective", "gap")),
}

PROBLEM_ARRAYS = ("penalty_factor", "lower", "upper", "tol", "gamma", "n_missing", "x_origin")
"""Stored beside a `Fit` or `Path` that has them."""
