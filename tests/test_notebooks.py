"""Every notebook runs alone, top to bottom, in a real Jupyter kernel and without the real data."""

import os
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NBS = Path(__file__).parents[1] / "nbs"


def committed_results():
    return {path: path.read_bytes() for path in NBS.glob("results/*")}


@pytest.mark.parametrize("path", sorted(NBS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebook_runs_and_leaves_the_results_alone(path):
    before = committed_results()
    env = {name: value for name, value in os.environ.items() if not name.startswith("KDDNB_")}
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=600).execute(cwd=str(NBS), env=env)
    assert committed_results() == before
