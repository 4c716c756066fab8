"""Plots show the right numbers, under labels that can be read."""

import dataclasses
import itertools
import sys

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import jaxpen as jp
from tests.reporting.results import stacked, with_coef, with_family


def assert_readable(ax):
    """No two labels overlap, and the names of curves are inside the axes."""
    ax.figure.draw_without_rendering()
    names = [text for text in ax.texts if text.get_text()]
    low, high = sorted(ax.get_xlim())
    ticks = [tick for tick in ax.get_xticklabels(which="both") if tick.get_text()]
    ticks = [tick for tick in ticks if low <= tick.get_position()[0] <= high]
    for group in (names, ticks, ax.get_yticklabels()):
        for one, other in itertools.combinations(group, 2):
            assert not one.get_window_extent().overlaps(other.get_window_extent()), (one, other)
    for name in names:
        assert all(ax.bbox.contains(*corner) for corner in name.get_window_extent().corners())


def test_path_names_its_curves_verbatim(cv, ax):
    assert cv.path.plot(ax=ax) is ax
    assert_readable(ax)
    assert [text.get_text() for text in ax.texts[:3]] == cv.path.names[:3]
    np.testing.assert_array_equal(ax.lines[1].get_xydata().T, [cv.lams, cv.path.coef[:, 0]])


@pytest.mark.parametrize("size", [(6.4, 4.8), (3.5, 2)])
def test_labels_keep_apart_among_thousands_of_ties(cv, size):
    path = with_coef(cv.path, np.linspace(0, 1, len(cv.lams))[:, None] * np.ones(4088))
    assert_readable(path.plot(n_labels=99, ax=Figure(size, layout="constrained").subplots()))
    names = tuple(f"a rather long name for column number {column}" for column in range(4088))
    stability = jp.Stability(cv.lams, path.coef, 1.0, True, names)
    assert_readable(stability.plot(n_labels=99, ax=Figure(size).subplots()))


@pytest.mark.parametrize("lams", [[1.0], [0.0], [0.1, 0.0, 10.0], [0.011, 0.012, 0.013]])
def test_any_lams_are_drawn(cv, ax, lams):
    dataclasses.replace(cv.path[-len(lams) :], lams=np.array(lams)).plot(ax=ax)
    assert_readable(ax)
    assert ax.get_xlim()[1] < min(lams) <= max(lams) < ax.get_xlim()[0]


def test_empty_models_are_drawn(cv, ax):
    assert_readable(with_coef(cv.path, 0 * cv.path.coef).plot(ax=ax))
    ax.clear()
    assert_readable(jp.Stability(cv.lams, np.zeros((2, 1)), 0.0, True, ("a",)).plot(ax=ax))


def test_curve_marks_both_lambdas(cv, ax):
    stacked(dataclasses.replace(cv, mean=cv.mean + 1), cv).plot(response=1, ax=ax)
    assert_readable(ax)
    curve, *marks = ax.lines
    np.testing.assert_array_equal(curve.get_ydata(), cv.mean)
    assert [mark.get_xdata()[0] for mark in marks] == [cv.lam_min, cv.lam_1se]
    bars = np.array(ax.collections[0].get_segments())
    np.testing.assert_allclose(bars[:, 1, 1], cv.mean + cv.se)


def test_frequencies_are_sorted(ax):
    coef = np.array([[0.0, 1, 0], [1, 1, 0]])
    jp.Bootstrap(1.0, coef, np.zeros(2), True, ("$a_{$", "_b", "c")).plot(ax=ax)
    assert_readable(ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["_b", "$a_{$"]
    assert [bar.get_width() for bar in ax.patches] == [1, 0.5]


def test_gaussian_residuals(cv, data, ax):
    X, y = data
    both = stacked(cv.fit.rescale_response(2), cv.fit)
    both.plot_residuals(X, np.column_stack([2 * y, y]), response=1, ax=ax)
    fitted = cv.fit.predict(X)
    np.testing.assert_allclose(ax.collections[0].get_offsets().T, [fitted, y - fitted])


def test_deviance_residuals_with_labels_and_weights(cv, data, ax):
    X, y = data
    fit, weights = with_family(cv.fit, "binomial", classes=("no", "yes")), np.arange(len(y))
    fit.plot_residuals(X, np.where(y > 0, "yes", "no"), weights=weights, ax=ax)
    chance = np.where(y > 0, fit.predict(X), 1 - fit.predict(X))
    expected = np.sign(y) * np.sqrt(-2 * weights * np.log(chance))
    np.testing.assert_allclose(ax.collections[0].get_offsets()[:, 1], expected[1:], atol=1e-8)


def test_residuals_check_their_data(cv, data, ax):
    X, y = data
    with pytest.raises(ValueError, match="index of y differs"):
        cv.fit.plot_residuals(X, y[::-1], ax=ax)
    with pytest.raises(ValueError, match="y must be finite and not negative"):
        with_family(cv.fit, "poisson").plot_residuals(X, y, ax=ax)
    with pytest.raises(ValueError, match="made with exposure="):
        with_family(cv.fit, "poisson", per_row=("exposure",)).plot_residuals(X, abs(y), ax=ax)


def test_without_axes_each_plot_has_its_own_figure(cv):
    assert cv.plot().figure is not cv.path.plot().figure
    pyplot.close("all")


def test_missing_matplotlib_says_how_to_install_it(cv, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        cv.path.plot()
