"""The notebooks run from top to bottom, and are stored with the outputs of such a run."""

from pathlib import Path

import nbclient
import nbformat
import pytest

FOLDER = Path(__file__).parents[2] / "notebooks"

each_notebook = pytest.mark.parametrize(
    "file", sorted(FOLDER.glob("*.ipynb")), ids=lambda file: file.stem
)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def assert_has_plots_and_no_complaints(notebook):
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert [output for output in outputs if output.output_type == "error"] == []
    assert [output for output in outputs if "Warning" in output.get("text", "")] == []


@each_notebook
def test_runs(file, tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
    notebook = nbformat.read(file, as_version=4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    assert_has_plots_and_no_complaints(notebook)


@each_notebook
def test_is_stored_as_run_in_order(file):
    notebook = nbformat.read(file, as_version=4)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    assert_has_plots_and_no_complaints(notebook)
