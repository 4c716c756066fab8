"""What the plots share: the axes, the lambda scale, and the way that names are written."""

from typing import TYPE_CHECKING, Any

import numpy as np

from jaxpen.tables import on_one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes

VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}
"""For the user's text, in which a dollar sign is only a dollar sign."""

_LONGEST_NAME = 28
_LINE_SPACING = 1.5  # Leaves some slack, for a layout engine may yet shrink the axes.


def given_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need matplotlib. Run: pip install matplotlib") from error
    return pyplot.subplots(layout="constrained")[1]


def set_lam_axis(ax: Axes, lams: np.ndarray) -> None:
    """Lambda falls to the right, so that models grow in reading order."""
    positive = lams[lams > 0]
    ratio = positive.max() / positive.min() if positive.size else 1
    # Within a narrow range a log scale labels its minor ticks, which collide.
    if ratio < 30:
        ax.locator_params(axis="x", nbins=4)
    elif np.any(lams == 0):
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())))
    else:
        ax.set_xscale("log")
    ax.xaxis.set_inverted(True)
    ax.set_xlabel("lam")


def name_style() -> dict[str, Any]:
    from matplotlib.font_manager import FontProperties

    return {"fontsize": FontProperties(size="small").get_size_in_points(), **VERBATIM}


def line_height(ax: Axes) -> float:
    """The share of the axes' height that one name needs."""
    height_in_points = ax.bbox.height * 72 / ax.figure.dpi
    return float(_LINE_SPACING * name_style()["fontsize"] / height_in_points)


def leading(ax: Axes, sizes: np.ndarray, most: int) -> np.ndarray:
    """The columns to name, largest first: no zeros, and no more than fit one above another."""
    order = np.argsort(-sizes, kind="stable")[: min(most, int(1 / line_height(ax)))]
    return order[sizes[order] > 0]


def shorten(name: str) -> str:
    """Cut from the middle, since a category's level is at the end."""
    name, half = on_one_line(name), _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"
