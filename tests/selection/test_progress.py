"""The progress bar, and Ctrl-C."""

import io

import jax
import pytest
import tqdm.auto

from jaxpen import responses
from tests.selection.checks import cv, three_responses


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def show_bars_on(monkeypatch):
    """Make the work a loop over responses, and send its bar to a stream without delay."""
    monkeypatch.setattr(responses, "_BLOCK_BYTES", 1)
    monkeypatch.setattr(tqdm.std.tqdm, "monitor_interval", 0)

    def redirect(stream):
        def bar(items, **options):
            return tqdm.std.tqdm(items, **options | {"file": stream, "delay": 0})

        monkeypatch.setattr(tqdm.auto, "tqdm", bar)
        return stream

    return redirect


@pytest.mark.parametrize(
    ("stream", "progress", "is_shown"),
    [(Terminal, True, True), (Terminal, False, False), (io.StringIO, True, False)],
    ids=["terminal", "silenced", "log_file"],
)
def test_the_bar_shows_only_where_it_is_wanted(show_bars_on, stream, progress, is_shown):
    output = show_bars_on(stream())
    cv(three_responses(), progress=progress)
    assert bool(output.getvalue()) == is_shown


def test_an_interrupt_stops_the_work_and_leaves_no_setting_behind(show_bars_on):
    show_bars_on(Terminal())
    blocks, x64_before = [], jax.config.jax_enable_x64

    def interrupting_metric(y, prediction):
        blocks.append(y)
        if len(blocks) == 2:
            raise KeyboardInterrupt
        return (y - prediction) ** 2

    with pytest.raises(KeyboardInterrupt):
        cv(three_responses(), metric=interrupting_metric)
    assert len(blocks) == 2
    assert jax.config.jax_enable_x64 == x64_before
