"""The notebooks run, and are committed without their outputs."""

import os
from pathlib import Path

import nbclient
import nbformat
import pytest

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_holds_no_outputs_and_runs(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    client = nbclient.NotebookClient(notebook, kernel_name="python3")
    client.execute(cwd=str(tmp_path), env=os.environ | {"FLOWFIT_ENV": "test"})
    assert any(cell.get("outputs") for cell in notebook.cells)
