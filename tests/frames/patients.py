"""One small table of mixed columns, and its matrix encoded without jaxpen."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import jaxpen as jp
from tests.problems import ELASTIC_NET, Problem

N = 40
_rng = np.random.default_rng(0)
COLUMNS = {
    "age": _rng.normal(50, 10, N).round(2),
    "area": np.resize(["west", "east", "north"], N),
    "smoker": _rng.random(N) < 0.4,
    "band": _rng.choice([2, 10, 30], N),
    "sex": _rng.choice(["F", "M"], N),
}
NAMES = ["age", "area=east", "area=north", "area=west", "smoker", "band", "sex=F", "sex=M"]

each_library = pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])


def matrix(names=NAMES):
    def term(name):
        column, _, level = name.partition("=")
        return COLUMNS[column].astype(str) == level if level else COLUMNS[column]

    return np.column_stack([term(name) for name in names]).astype(float)


Y = matrix() @ [0.1, 1.0, -1.0, 0.0, 2.0, 0.05, 0.3, 0.0] + 0.3 * _rng.standard_normal(N)
PROBLEM = Problem(matrix(), Y, lam=0.05, rho=ELASTIC_NET)


def frame(library=pd, **changes):
    columns = {name: values.tolist() for name, values in COLUMNS.items()}
    return library.DataFrame(columns | changes)


def with_cell(library, name, row, value):
    values = COLUMNS[name].tolist()
    values[row] = value
    return frame(library, **{name: values})


def fit(X, y=Y, **keywords):
    return jp.fit(X, y, PROBLEM.lam, PROBLEM.rho, **keywords)
