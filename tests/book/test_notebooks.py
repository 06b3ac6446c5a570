"""Every notebook runs alone, top to bottom, in a real Jupyter kernel and without the real data.

A reader may change any number, so a notebook asserts only what holds for any input. What its prose
says of particular figures is asserted by the script of the same path under `figures/`, which runs
in the notebook's kernel after the last cell.
"""

from pathlib import Path

import nbformat
import pytest
from kernels import new_kernel

NBS = Path(__file__).parents[2] / "nbs"
NOTEBOOKS = sorted(path for path in NBS.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)

FIGURES = Path(__file__).parent / "figures"


def committed_results():
    return {path: path.read_bytes() for path in NBS.rglob("results/*.csv")}


def shows_something(outputs):
    return any(output.get("name") != "stderr" for output in outputs)


def markdown(outputs):
    return [output.get("data", {}).get("text/markdown") for output in outputs]


def run_cell(kernel, source):
    """The outputs of a cell, which must not fail."""
    messages = []
    reply = kernel.execute_interactive(source, timeout=600, output_hook=messages.append)["content"]
    assert reply["status"] == "ok", "\n".join([source, *reply.get("traceback", [])])
    shown = ("stream", "display_data", "execute_result")
    return [message["content"] for message in messages if message["msg_type"] in shown]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.relative_to(NBS).as_posix())
def test_notebook_runs_and_leaves_the_results_alone(path, monkeypatch):
    before = committed_results()
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    with new_kernel(path.parent, monkeypatch) as kernel:
        found = [run_cell(kernel, cell.source) for cell in cells]
        figures = FIGURES / path.relative_to(NBS).with_suffix(".py")
        if figures.exists():
            run_cell(kernel, figures.read_text(encoding="utf-8"))
    assert committed_results() == before
    for cell, outputs in zip(cells, found):
        saved = shows_something(cell.outputs)
        assert shows_something(outputs) == saved, f"the site shows saved outputs: {cell.source}"
        if path == NBS / "index.ipynb":
            assert markdown(outputs) == markdown(cell.outputs), "rerun it, then nbdev-readme"
