"""Tests of each entry, written with operators alone to serve NumPy and JAX alike. NaN fails all."""

import math
from typing import Any


def is_finite(values: Any) -> Any:
    return abs(values) < math.inf


def is_amount(values: Any) -> Any:
    return (values >= 0) & (values < math.inf)


def is_positive(values: Any) -> Any:
    return (values > 0) & (values < math.inf)


def is_proportion(values: Any) -> Any:
    return (values >= 0) & (values <= 1)
