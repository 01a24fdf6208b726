from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.slow

NOTEBOOKS = sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb"))


def kinds_of_output(notebook):
    """For each cell, the formats that it shows. A warning would add "stderr"."""
    return [
        {kind for output in cell.outputs for kind in output.get("data") or [output.name]}
        for cell in notebook.cells
        if cell.cell_type == "code"
    ]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_what_its_saved_copy_shows(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)  # It would switch off the inline pictures.
    notebook = nbformat.read(path, as_version=4)
    saved = kinds_of_output(notebook)
    NotebookClient(notebook, timeout=300).execute(cwd=tmp_path)
    assert kinds_of_output(notebook) == saved
    assert any("image/png" in kinds for kinds in saved)
    assert not any("stderr" in kinds for kinds in saved)
