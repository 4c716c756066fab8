"""scikit-learn's LARS, which follows the lasso path exactly and has no tolerance."""

import numpy as np
from sklearn.linear_model import lars_path


def path(task, tol):
    knots, _, coef_at_knots = lars_path(
        task.X,
        task.centred_y,
        Gram="auto",
        alpha_min=task.lams[-1],
        method="lasso",
        max_iter=10 * min(task.X.shape),  # ample; a larger limit makes LARS allocate more
    )
    # The path is linear between knots. Both grids decrease, and np.interp wants them to increase.
    position = np.interp(-task.lams, -knots, np.arange(len(knots)))
    before = np.floor(position).astype(int)
    after = np.ceil(position).astype(int)
    weight = (position - before)[:, None]
    coef = (1 - weight) * coef_at_knots.T[before] + weight * coef_at_knots.T[after]
    return task.with_intercept(coef)
