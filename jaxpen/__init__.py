"""Exact, differentiable ridge, lasso and elastic net in JAX."""

from jaxpen.api.batches import vmap_in_chunks
from jaxpen.api.evaluation import check, criteria, objective
from jaxpen.api.fitting import fit, lam_max, path
from jaxpen.api.penalties import convert_penalty, soft_threshold
from jaxpen.api.resampling import bootstrap, stability_selection
from jaxpen.api.training import proximal
from jaxpen.api.tuning import tune
from jaxpen.api.validation import cv
from jaxpen.families.family import Family
from jaxpen.families.standard import tweedie
from jaxpen.results.fits import Fit, Path
from jaxpen.results.reports import Check, Criteria, Objective, Trace
from jaxpen.results.resampling import Bootstrap, Stability
from jaxpen.results.validation import CrossValidation, EmptyModelWarning, Tuning
from jaxpen.status import ConvergenceWarning, Status
from jaxpen.storage.results import load, save
from jaxpen.tables import Summary

__version__ = "0.1.0"

__all__ = [
    "Bootstrap",
    "Check",
    "ConvergenceWarning",
    "Criteria",
    "CrossValidation",
    "EmptyModelWarning",
    "Family",
    "Fit",
    "Objective",
    "Path",
    "Stability",
    "Status",
    "Summary",
    "Trace",
    "Tuning",
    "bootstrap",
    "check",
    "convert_penalty",
    "criteria",
    "cv",
    "fit",
    "lam_max",
    "load",
    "objective",
    "path",
    "proximal",
    "save",
    "soft_threshold",
    "stability_selection",
    "tune",
    "tweedie",
    "vmap_in_chunks",
]
