"""Hand a draw to jaxpen, in the form that its structure asks for."""

import warnings

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import polars as pl
import scipy.sparse
from jax.experimental.sparse import BCOO

import jaxpen as jp
from tests.audit.draws import N_LAMS
from tests.audit.structures import ON_DEVICE

_CONTAINERS = {
    "numpy": np.array,
    "fortran": np.asfortranarray,
    "list": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "polars": lambda X: pl.DataFrame(X, orient="row"),
    "csr": scipy.sparse.csr_array,
    "csc": scipy.sparse.csc_matrix,
    "jax": jnp.asarray,
    "jit": jnp.asarray,
    "bcoo": lambda X: BCOO.fromdense(X, nse=X.size),
}


def fold_labels(structure):
    n = structure.shape[0]
    return np.arange(n) if structure.call == "loo" else np.arange(n) % 3


class Caller:
    def __init__(self, structure, folder):
        self.structure, self.folder = structure, folder
        self.run = jax.jit(self._run) if structure.container == "jit" else self._run

    def __call__(self, draw):
        """The result, and whether it came with a `ConvergenceWarning`."""
        structure = self.structure
        needs_x64 = structure.container in ON_DEVICE and structure.precision == np.float64
        with jax.enable_x64(needs_x64), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", jp.ConvergenceWarning)
            result = self.run(self._numbers(draw))
            return jax.tree.map(np.asarray, result), bool(caught)

    def _contain(self, X):
        if self.structure.container != "memmap":
            return _CONTAINERS[self.structure.container](X)
        file = self.folder / f"{len(list(self.folder.iterdir()))}.npy"
        np.save(file, X)
        return np.load(file, mmap_mode="r")

    def _numbers(self, draw):
        structure, first = self.structure, draw.problems[0]
        numbers = first.inputs | {"X": self._contain(first.X)}
        if structure.n_responses:
            numbers["y"] = np.column_stack([problem.y for problem in draw.problems])
        if structure.offset == "exposure" and structure.family == "poisson":
            numbers["exposure"] = np.exp(numbers.pop("offset"))
        if structure.offset == "exposure" and structure.family != "poisson":
            # The draw holds the rates and their weights.
            exposure = 2.0 ** (np.arange(len(first.y)) % 3 - 1)
            weights = numbers.get("weights", 1.0) / exposure
            numbers |= {
                "y": (numbers["y"].T * exposure).T,
                "weights": weights,
                "exposure": exposure,
            }
        del numbers["lam"]
        if structure.call == "fit":
            numbers["lam"] = draw.lams[0]
        elif structure.call != "default_path":
            numbers["lams"] = draw.lams
        extras = {
            "init": {"init": draw.init},
            "relax": {"gamma": draw.gamma},
            "tol": {"tol": 1e-12},
        }
        return numbers | extras.get(structure.extra, {})

    def _run(self, numbers):
        structure = self.structure
        options = {
            "family": structure.family,
            "fit_intercept": structure.fit_intercept,
            "standardize": structure.standardize,
            "convention": structure.convention,
            "missing": "drop" if structure.extra == "missing" else "raise",
            "solver": optax.adam(0.05) if structure.solver == "adam" else structure.solver,
            "max_iter": None if structure.solver == "auto" else 2000,
        }
        if structure.call == "fit":
            return jp.fit(**numbers, **options)
        if structure.call in ("path", "default_path"):
            return jp.path(**numbers, **options, n_lams=N_LAMS)
        folds = "loo" if structure.call == "loo" else fold_labels(structure)
        return jp.cv(**numbers, **options, folds=folds)
