"""Data small enough that every test shares the programs of one padded shape."""

import numpy as np

_rng = np.random.default_rng(0)
X = _rng.normal(size=(63, 6)) + 2
SIGNAL = (X - 2) @ [1.0, -0.7, 0.4, 0, 0, 0]
Y = 3 + SIGNAL + _rng.normal(size=len(X))
TWO_TARGETS = np.column_stack([Y, 0.3 * SIGNAL + 2 * _rng.normal(size=len(X))])
COUNTS = _rng.poisson(np.exp(SIGNAL / 2))
LABELS = np.where(Y > 3.5, "yes", "no")
WEIGHTS = _rng.uniform(0.2, 3, size=len(X))
