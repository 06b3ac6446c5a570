"""Every notebook runs alone, top to bottom, in a real Jupyter kernel and without the real data."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import pytest
from nbclient import NotebookClient
from traitlets.config import Config

NBS = Path(__file__).parents[1] / "nbs"
NOTEBOOKS = sorted(path for path in NBS.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)


def committed_results():
    return {path: path.read_bytes() for path in NBS.rglob("results/*.csv")}


def cells_that_show_something(notebook):
    return [
        cell.source
        for cell in notebook.cells
        if any(output.get("name") != "stderr" for output in cell.get("outputs", []))
    ]


def markdown_outputs(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return [output.get("data", {}).get("text/markdown") for output in outputs]


def run(notebook, folder):
    env = {name: value for name, value in os.environ.items() if not name.startswith("KDDNB_")}
    env["OMP_NUM_THREADS"] = "1"  # the other cores are running other tests
    with TemporaryDirectory() as scratch:
        # Two kernels that start at once can choose the same TCP port. Sockets in a folder cannot.
        sockets = {} if os.name == "nt" else {"transport": "ipc", "ip": f"{scratch}/kernel"}
        client = NotebookClient(notebook, timeout=600, config=Config(KernelManager=sockets))
        client.shutdown_kernel = "immediate"  # unloading the libraries takes longer than most cells
        client.execute(cwd=str(folder), env=env)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.relative_to(NBS).as_posix())
def test_notebook_runs_and_leaves_the_results_alone(path):
    before = committed_results()
    notebook = nbformat.read(path, as_version=4)
    saved = cells_that_show_something(notebook)
    run(notebook, path.parent)
    assert committed_results() == before
    assert cells_that_show_something(notebook) == saved, "the site shows saved outputs: save them"


def test_the_front_page_shows_todays_results():
    notebook = nbformat.read(NBS / "index.ipynb", as_version=4)
    saved = markdown_outputs(notebook)
    run(notebook, NBS)
    assert markdown_outputs(notebook) == saved, "rerun index.ipynb, then nbdev-readme"
