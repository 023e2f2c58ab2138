"""The tutorial notebook runs, and what it shows is typeset."""

from pathlib import Path

import pytest

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")
pytest.importorskip("ipykernel")

TUTORIAL = Path(__file__).parents[2] / "examples" / "tutorial.ipynb"


def test_the_tutorial_runs_and_is_typeset():
    notebook = nbclient.execute(nbformat.read(TUTORIAL, as_version=4), timeout=120, kernel_name="python3")
    cells = [cell for cell in notebook.cells if "typeset" in cell.metadata.get("tags", ())]
    assert len(cells) >= 8
    for cell in cells:
        assert {"text/markdown", "text/latex"} & cell.outputs[-1]["data"].keys(), cell.source
