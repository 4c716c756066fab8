"""The cross-validation curve, and residuals."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from jaxpen.plots.axes import VERBATIM, given_or_new, set_lam_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEW_POINTS = 2000


def plot_curve(
    ax: Axes | None,
    lams: np.ndarray,
    mean: np.ndarray,
    se: np.ndarray,
    metric: str,
    chosen: Mapping[str, float],
) -> Axes:
    """`chosen` has the two lambdas to mark, by their text in the legend."""
    ax = given_or_new(ax)
    set_lam_axis(ax, lams)
    ax.errorbar(lams, mean, se, fmt="o", markersize=3, ecolor="0.7", elinewidth=0.8)
    for (label, lam), style in zip(chosen.items(), ("--", ":"), strict=True):
        ax.axvline(lam, color="0.2", linestyle=style, linewidth=1, label=label)
    ax.set_ylabel(f"held-out {metric}", **VERBATIM)
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom, top + 0.15 * (top - bottom))  # Room for the legend.
    ax.legend(loc="upper center", fontsize="small", framealpha=1)
    return ax


def plot_residuals(ax: Axes | None, fitted: np.ndarray, residuals: np.ndarray, kind: str) -> Axes:
    ax = given_or_new(ax)
    is_used = ~np.isnan(residuals)
    # A crowd is fainter, to show its density, and a bitmap, to keep a PDF small.
    is_crowded = np.count_nonzero(is_used) > _FEW_POINTS
    ax.scatter(
        fitted[is_used],
        residuals[is_used],
        s=4 if is_crowded else 14,
        alpha=0.25 if is_crowded else 0.7,
        linewidths=0,
        rasterized=bool(is_crowded),
    )
    ax.axhline(0, color="0.3", linewidth=0.6)
    ax.locator_params(axis="x", nbins=5)
    ax.set(xlabel="fitted value", ylabel=kind)
    return ax
