"""The cases, and their data."""

import dataclasses
from pathlib import Path
from typing import Literal

import numpy as np

import jaxpen as jp
from benchmarks.data import SIGNAL_TO_NOISE

_N_TRUE = 50
_ENTRIES_AT_ONCE = 2**24


@dataclasses.dataclass(frozen=True)
class Case:
    """A default lasso path of 100 lambdas, or its 10-fold cross-validation."""

    form: Literal["dense", "int8", "memmap"]
    n: int
    p: int
    n_responses: int = 1
    work: Literal["path", "cv"] = "path"

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.int8 if self.form == "int8" else np.float64)

    @property
    def data_bytes(self) -> int:
        return self.n * self.p * self.dtype.itemsize

    def write(self, folder: Path) -> None:
        """Independent columns: genotypes for int8, and otherwise standard normal."""
        rng, height = np.random.default_rng(0), max(_ENTRIES_AT_ONCE // self.p, 1)
        support = rng.choice(self.p, _N_TRUE, replace=False)
        effects = rng.standard_normal((_N_TRUE, self.n_responses))
        frequency = rng.integers(13, 128, self.p, np.uint8)  # Of the minor allele, out of 256.
        X = np.lib.format.open_memmap(folder / "X.npy", "w+", self.dtype, (self.n, self.p))
        for band in np.split(X, range(height, self.n, height)):
            if self.form == "int8":
                band[:] = (rng.integers(0, 256, (2, *band.shape), np.uint8) < frequency).sum(
                    0, np.int8
                )
            else:
                rng.standard_normal(out=band)
        X.flush()
        signal = X[:, support] @ effects
        y = signal + signal.std(axis=0) / SIGNAL_TO_NOISE**0.5 * rng.standard_normal(signal.shape)
        np.save(folder / "y.npy", y[:, 0] if self.n_responses == 1 else y)

    def read(self, folder: Path) -> tuple[np.ndarray, np.ndarray]:
        mode = "r" if self.form == "memmap" else None
        return np.load(folder / "X.npy", mmap_mode=mode), np.load(folder / "y.npy")

    def solve(self, X: np.ndarray, y: np.ndarray) -> jp.Path:
        found = getattr(jp, self.work)(X, y, progress=False)
        if not np.all(found.converged):
            raise RuntimeError(f"{self} did not converge.")
        return found.path if self.work == "cv" else found


FULL_SIZE = {
    "int8": Case("int8", 5000, 500_000),
    "tall": Case("memmap", 1_000_000, 500),
    "tall-cv": Case("memmap", 1_000_000, 500, work="cv"),
    "wide": Case("memmap", 2000, 250_000),
}

# For each: a case, and the size of it that is then multiplied by ten.
SCALING = {
    "dense-n": (Case("dense", 20_000, 500), "n"),
    "dense-p": (Case("dense", 500, 20_000), "p"),
    "dense-responses": (Case("dense", 2000, 200, n_responses=100), "n_responses"),
    "int8-p": (Case("int8", 500, 100_000), "p"),
    "memmap-n": (Case("memmap", 100_000, 500, work="cv"), "n"),
}
