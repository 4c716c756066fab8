"""How often each column is selected."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from jaxpen.plots.axes import given_or_new, leading, name_style, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_frequencies(
    ax: Axes | None, frequency: np.ndarray, names: Sequence[str], n_labels: int
) -> Axes:
    ax = given_or_new(ax)
    shown = leading(ax, frequency, n_labels)
    rows = np.arange(len(shown))
    ax.barh(rows, frequency[shown])
    ax.set_yticks(rows, [shorten(names[column]) for column in shown], **name_style())
    ax.set(xlim=(0, 1), ylim=(max(len(shown), 1) - 0.5, -0.5))
    note = f" (top {len(shown)} of {len(names)})" if len(shown) < len(names) else ""
    ax.set_xlabel(f"selection frequency{note}")
    return ax
