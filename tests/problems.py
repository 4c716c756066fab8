"""Seeded problems. Every new shape or set of keywords compiles, so tests share these few."""

import dataclasses

import numpy as np
import pytest

SMALL = (40, 4)
TALL = (40, 6)
WIDE = (30, 60)
VERY_WIDE = (40, 600)  # Wide enough that the solver uses a working set.

RIDGE, ELASTIC_NET, LASSO = 0.0, 0.5, 1.0
ARRAY_KEYWORDS = ("weights", "offset", "penalty_factor", "lower", "upper")
NUMERIC_INPUTS = ("X", "y", "lam", "rho", *ARRAY_KEYWORDS)

each_penalty = pytest.mark.parametrize(
    "rho", [RIDGE, ELASTIC_NET, LASSO], ids=["ridge", "elastic_net", "lasso"]
)
tall_and_very_wide = pytest.mark.parametrize("shape", [TALL, VERY_WIDE], ids=["tall", "very_wide"])


@dataclasses.dataclass(frozen=True)
class Problem:
    """The arguments of one fit."""

    X: np.ndarray
    y: np.ndarray
    lam: float = 0.1
    rho: float = LASSO
    weights: np.ndarray | None = None
    offset: np.ndarray | None = None
    penalty_factor: np.ndarray | None = None
    lower: np.ndarray | None = None
    upper: np.ndarray | None = None
    fit_intercept: bool = True
    standardize: bool = False
    convention: str = "jaxpen"

    def replace(self, **changes):
        return dataclasses.replace(self, **changes)

    def with_entry(self, name, index, value):
        """A copy in which part of one array is overwritten."""
        array = np.array(getattr(self, name), dtype=float)
        array[index] = value
        return self.replace(**{name: array})

    def _given(self, names):
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @property
    def inputs(self):
        """The numeric arguments, which JAX can trace."""
        return self._given(NUMERIC_INPUTS)

    @property
    def options(self):
        """The arguments that are not numbers."""
        return self._given(("fit_intercept", "standardize", "convention"))

    @property
    def keywords(self):
        """Everything but X, y, lam and rho."""
        return self._given(ARRAY_KEYWORDS) | self.options

    @property
    def per_row_data(self):
        return self._given(("weights", "offset"))


def plain(shape=SMALL, seed=0, **changes):
    """Standard normal X, and y = 2 x0 - x1 + 0.5 x2 + 0.3 noise."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal(shape)
    y = X[:, :3] @ [2.0, -1.0, 0.5] + 0.3 * rng.standard_normal(len(X))
    return Problem(X, y).replace(**changes)


def full(shape=TALL, seed=0, **changes):
    """Every array keyword at once, on columns with unequal means and scales.

    Column 0 presses against its upper bound and column 1 against its lower bound.
    """
    n, p = shape
    base = plain(shape, seed)
    rng = np.random.default_rng([seed, 1])
    lower, upper = np.full(p, -5.0), np.full(p, 5.0)
    upper[0], lower[1] = 0.03, -0.01
    problem = Problem(
        X=base.X * rng.uniform(0.5, 2.0, p) + rng.standard_normal(p),
        y=base.y + 3.0,
        weights=rng.uniform(0.5, 2.0, n),
        offset=0.3 * rng.standard_normal(n),
        penalty_factor=rng.uniform(0.5, 1.5, p),
        lower=lower,
        upper=upper,
        standardize=True,
    )
    return problem.replace(**changes)


def neutral_keywords(shape):
    """Every array keyword, at the value that has no effect."""
    n, p = shape
    return {
        "weights": np.ones(n),
        "offset": np.zeros(n),
        "penalty_factor": np.ones(p),
        "lower": np.full(p, -np.inf),
        "upper": np.full(p, np.inf),
    }


def twins(distance, **changes):
    """Two nearly equal columns, and a response that depends on their small difference."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal(SMALL)
    X[:, 1] = X[:, 0] + distance * rng.standard_normal(len(X))
    y = X[:, 0] + (X[:, 0] - X[:, 1]) / distance + 0.1 * rng.standard_normal(len(X))
    return Problem(X, y).replace(**changes)


def with_duplicate(problem, column=0):
    """Overwrite the last column with a copy of another."""
    return problem.with_entry("X", np.s_[:, -1], problem.X[:, column])


def orthogonal_design(shape):
    """Centred columns with X'X = n I, so that all singular values are tied."""
    X = plain(shape).X
    return np.linalg.qr(X - X.mean(axis=0)).Q * np.sqrt(len(X))
