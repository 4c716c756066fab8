"""Missing genotypes, which integer arrays store as a sentinel value."""

from collections.abc import Callable

import numpy as np

MISSING_CODES = (-9, -127, -128, -32767, -32768)
_MIN_ROWS = 20


def require_no_missing_code(
    values: np.ndarray,
    describe_cell: Callable[[int, int], str] = "row {}, column {}".format,
) -> None:
    """Raise if the integers `values` (n, p) hold a sentinel, and otherwise only 0, 1 and 2."""
    if values.dtype.kind != "i" or values.size == 0:
        return
    # In a few rows, such as those of a prediction, -9 could be any small measurement.
    codes = MISSING_CODES if len(values) >= _MIN_ROWS else MISSING_CODES[1:]
    code = values.min()
    if code not in codes or values.max() > 2:
        return
    if not all(np.isin(part[part < 0], codes).all() for part in np.array_split(values, 64)):
        return
    row = int(values.min(axis=1).argmin())
    cell = describe_cell(row, int(values[row].argmin()))
    raise ValueError(
        f"X has the missing genotype code {code} at {cell}: all its other values are 0, 1 or 2. "
        "Impute the missing values, or convert X to floats if the code is a real value."
    )
