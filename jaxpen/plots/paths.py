"""Coefficient paths, with the largest named at their ends."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from jaxpen.plots.axes import given_or_new, leading, line_height, name_style, set_lam_axis, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

_LEADER = 0.05
"""The share of the axes' width between a curve's end and its name."""


def plot_path(
    ax: Axes | None, lams: np.ndarray, coef: np.ndarray, names: Sequence[str], n_labels: int
) -> Axes:
    ax = given_or_new(ax)
    from matplotlib.collections import LineCollection

    order = np.argsort(-lams)
    lams, coef = lams[order], coef[order]
    peaks = np.abs(np.nan_to_num(coef)).max(axis=0)
    named = leading(ax, peaks, n_labels)
    unnamed = np.setdiff1d(np.flatnonzero(peaks), named)

    set_lam_axis(ax, lams)
    ax.set_ylabel("coefficient")
    ax.plot(lams, np.zeros_like(lams), color="0.3", linewidth=0.6)
    # One collection draws thousands of curves far faster than as many lines.
    curves = [np.column_stack([lams, coef[:, column]]) for column in unnamed]
    ax.add_collection(LineCollection(curves, colors="0.75", linewidths=0.6, zorder=1))
    ax.autoscale_view()
    if named.size:
        lines = ax.plot(lams, coef[:, named], marker="o" if len(lams) == 1 else "")
        _name_ends(ax, lines, [names[column] for column in named], lams[-1], coef[-1, named])
    return ax


def _name_ends(
    ax: Axes, lines: list[Line2D], names: list[str], lam: float, ends: np.ndarray
) -> None:
    """The names go inside the axes, where they cannot be cut off or run into another plot."""
    bottom, top = ax.get_ylim()
    heights = _spread((np.nan_to_num(ends) - bottom) / (top - bottom), line_height(ax))
    labels = [
        ax.annotate(
            shorten(name),
            (lam, end),
            xytext=(0, height),
            textcoords="axes fraction",
            verticalalignment="center",
            color=line.get_color(),
            **name_style(),
        )
        for line, name, end, height in zip(lines, names, ends, heights, strict=True)
    ]
    widest = max(label.get_window_extent().width for label in labels) / ax.bbox.width
    start = max(1 - 1.15 * widest - 0.01, 0.3)
    _end_curves_at(ax, lam, start - _LEADER)
    for label, end, height in zip(labels, ends, heights, strict=True):
        label.set_x(start)
        leader = {"arrowstyle": "-", "color": label.get_color(), "linestyle": ":", "linewidth": 0.7}
        ax.annotate("", (lam, end), (start, height), textcoords="axes fraction", arrowprops=leader)


def _spread(wanted: np.ndarray, gap: float) -> np.ndarray:
    """The nearest heights between 0 and 1 that keep their order and are `gap` apart."""
    from scipy.optimize import isotonic_regression  # Too slow to import with the package.

    order = np.argsort(wanted)
    stacked = gap * np.arange(len(wanted))
    bases = isotonic_regression(wanted[order] - stacked).x
    heights = np.empty(len(wanted))
    heights[order] = np.clip(bases, gap / 2, 1 - gap / 2 - stacked[-1]) + stacked
    return heights


def _end_curves_at(ax: Axes, lam: float, share: float) -> None:
    """Stretch the axis so that `lam` is at `share` of its width, with no ticks beyond it."""
    left, right = ax.get_xlim()
    scale = ax.xaxis.get_transform()
    start, end = scale.transform(np.array([left, lam]))
    ax.set_xlim(left, scale.inverted().transform(np.array([start + (end - start) / share]))[0])
    for minor in (True, False):
        ticks = ax.get_xticks(minor=minor)
        ax.set_xticks(ticks[(ticks >= max(right, 0)) & (ticks <= left)], minor=minor)
