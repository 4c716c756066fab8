"""A few fits, shared because each one compiles."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import jaxpen as jp

matplotlib.use("agg")


@pytest.fixture(scope="package")
def data():
    """The names are those that HTML, TeX and legends would take for markup."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(40, 3)), columns=["$a_{$", "_hidden", "<b>&x"])
    X["area"] = rng.choice(["north", "süd"], 40)
    y = X.iloc[:, :3] @ [3, -2, 1] + rng.normal(size=40)
    return X, y


@pytest.fixture(scope="package")
def cv(data):
    return jp.cv(*data, n_lams=12, folds=3)


@pytest.fixture
def ax():
    return Figure().subplots()
