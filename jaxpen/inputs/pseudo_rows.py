"""A running QR factorization of weighted rows, and the few rows that can stand in for them."""

import numpy as np
from scipy.linalg import lapack

_PANEL = 32


class RowSummary:
    """Holds R of `sqrt(weights) * [1, X - anchor]`, and what Q makes of the responses.

    Unlike a sum of products, R keeps every digit of collinear columns. The responses are fitted
    one by one, so of what X cannot explain, only each one's sum of squares matters.
    """

    def __init__(self, n_columns: int, n_responses: int) -> None:
        self.weight = 0.0
        self.anchor = np.zeros(n_columns + n_responses)
        """Near the mean of X and y, and exactly equal to any column that is constant."""
        self._triangle = np.zeros((n_columns + 1, n_columns + 1), order="F")
        self._explained = np.zeros((n_columns + 1, n_responses), order="F")
        self._unexplained = np.zeros(n_responses)

    def add(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        """For X (m, p), y (m, T) and positive weights."""
        m, p = X.shape
        rows = np.empty((m, 1 + len(self.anchor)), order="F")
        rows[:, 0], rows[:, 1 : 1 + p], rows[:, 1 + p :] = 1, X, y
        if self.weight == 0:
            heaviest = rows[weights.argmax(), 1:]
            self.anchor = heaviest + np.average(rows[:, 1:] - heaviest, axis=0, weights=weights)
        self.weight += weights.sum()
        rows[:, 1:] -= self.anchor
        rows *= np.sqrt(weights)[:, None]

        in_place = {"overwrite_a": True, "overwrite_b": True}
        self._triangle, reflectors, factor, _ = lapack.dtpqrt(
            0, min(_PANEL, 1 + p), self._triangle, rows[:, : 1 + p], **in_place
        )
        self._explained, rest, _ = lapack.dtpmqrt(
            0, reflectors, factor, self._explained, rows[:, 1 + p :], trans="T", **in_place
        )
        self._unexplained += np.einsum("ij,ij->j", rest, rest)

    def pseudo_rows(self, origin: np.ndarray) -> np.ndarray:
        """p + 2 rows of `[X, y] - origin` that have, at equal weights, the same moments."""
        p = len(self._triangle) - 1
        rows = np.zeros((p + 2, len(origin)))
        if self.weight == 0:
            return rows
        rows[:-1, :p], rows[:-1, p:] = self._triangle[:, 1:], self._explained
        rows[-1, p:] = np.sqrt(self._unexplained)
        mean = rows[0] / self._triangle[0, 0]

        # The other rows have the centred cross-products. A reflection makes them sum to zero too.
        height, total = len(rows), rows[1:].sum(axis=0)
        rows[0] = total / height**0.5
        rows[1:] -= total / (height - height**0.5)
        rows *= (height / self.weight) ** 0.5
        rows += (self.anchor - origin) + mean
        return rows
