"""The part of a random problem that decides what is compiled: everything but its numbers."""

import dataclasses

import numpy as np

from tests.families.problems import FAMILIES

N_STRUCTURES = 80
ON_HOST = ("numpy", "fortran", "list", "pandas", "polars", "memmap", "csr", "csc")
ON_DEVICE = ("jax", "jit", "bcoo")
SPARSE = ("csr", "csc", "bcoo")

# A value that is listed twice is dealt twice as often.
CHOICES = {
    "call": ["fit", "fit", "fit", "path", "path", "default_path", "cv", "loo"],
    "family": ["gaussian"] * 5 + list(FAMILIES),
    "shape": [(40, 6), (40, 6), (30, 60), (30, 60), (24, 320), (200, 5), (12, 1), (5, 5)],
    "container": ["numpy", "memmap", *ON_HOST, *ON_DEVICE],
    "dtype": ["float64"] * 5 + ["float32"] * 2 + ["int8", "int64", "bool"],
    "counts_as_large": [False, True],
    "penalty": ["lasso"] * 3 + ["elastic_net"] * 3 + ["ridge"] * 2 + ["none"],
    "solver": ["auto"] * 14 + ["proximal", "adam"],
    "convention": ["jaxpen", "jaxpen", "sum", "mean", "glmnet"],
    "fit_intercept": [True, True, True, False],
    "standardize": [False, True],
    "n_responses": [None, None, None, None, 2],
    "has_weights": [False, True],
    "offset": [None, None, "offset", "exposure"],
    "factors": [None, None, "positive", "zero_and_infinite"],
    "bounds": [(), (), (), ("lower",), ("upper",), ("lower", "upper")],
    "extra": [None, None, None, "init", "init", "tol", "missing", "relax"],
}


@dataclasses.dataclass(frozen=True)
class Structure:
    number: int
    call: str
    family: str
    shape: tuple[int, int]
    container: str
    dtype: str
    counts_as_large: bool
    """Whether X takes the routes for data that is too large to copy or to factorize."""
    penalty: str
    solver: str
    convention: str
    fit_intercept: bool
    standardize: bool
    n_responses: int | None
    has_weights: bool
    offset: str | None
    factors: str | None
    bounds: tuple[str, ...]
    extra: str | None

    @property
    def precision(self):
        """A list's numbers are Python's, whatever array they came from."""
        return np.float32 if self.dtype == "float32" and self.container != "list" else np.float64

    def __str__(self):
        parts = (self.call, self.family, self.penalty, self.container, self.dtype)
        return f"{self.number:02}-{'-'.join(parts)}"


def _made_valid(structure):
    """The nearest structure that the API offers and that can be judged."""
    changes = {}
    if structure.offset == "exposure" and structure.family in ("gaussian", "binomial"):
        changes["offset"] = "offset"
    if structure.extra == "init" and structure.call != "fit":
        changes["extra"] = None
    if structure.extra == "relax" and structure.solver != "auto":
        changes["extra"] = None  # A blend has no objective, by which alone those are judged.
    if structure.call == "default_path" and structure.penalty == "none":
        changes["call"] = "path"
    return dataclasses.replace(structure, **changes)


def _deal():
    """Each option is shuffled on its own, so every value occurs and the pairs are random."""
    rng = np.random.default_rng(0)
    hands = {
        name: [values[card % len(values)] for card in rng.permutation(N_STRUCTURES)]
        for name, values in CHOICES.items()
    }
    return [
        _made_valid(Structure(number, **{name: hand[number] for name, hand in hands.items()}))
        for number in range(N_STRUCTURES)
    ]


STRUCTURES = _deal()
