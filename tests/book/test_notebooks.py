"""Every notebook runs alone, top to bottom, in a real Jupyter kernel and without the real data.

A reader may change any number, so a notebook asserts only what holds for any input. What its prose
says of particular figures is asserted by the script of the same path under `figures/`, which runs
in the notebook's kernel after the last cell.

With `KDDNB_TWICE=1`, each chapter runs twice in its kernel, as after a second "Run All".
"""

import os
from pathlib import Path

import nbformat
import pytest
from kernels import new_kernel, run_cell

NBS = Path(__file__).parents[2] / "nbs"
NOTEBOOKS = sorted(path for path in NBS.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)

FIGURES = Path(__file__).parent / "figures"
CHAPTER_RUNS = 2 if os.environ.get("KDDNB_TWICE") == "1" else 1


def committed_results():
    return {path: path.read_bytes() for path in NBS.rglob("results/*.csv")}


def shows_something(outputs):
    return any(output.get("name") != "stderr" for output in outputs)


def markdown(outputs):
    return [output.get("data", {}).get("text/markdown") for output in outputs]


def code_cells(path):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.relative_to(NBS).as_posix())
def test_notebook_runs_and_leaves_the_results_alone(path, monkeypatch):
    before = committed_results()
    cells = code_cells(path)
    with new_kernel(path.parent, monkeypatch) as kernel:
        for _ in range(CHAPTER_RUNS if path.parent == NBS else 1):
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


def test_the_quick_start_runs_with_other_numbers_of_rows(monkeypatch):
    path = NBS / "guides" / "01_quick_start.ipynb"
    sources = [cell.source for cell in code_cells(path)]
    assert sum("10_000" in source for source in sources) == 2
    with new_kernel(path.parent, monkeypatch) as kernel:
        for rows in ("2_000", "300"):
            outputs = [run_cell(kernel, source.replace("10_000", rows)) for source in sources]
            assert any("image/png" in out.get("data", {}) for cell in outputs for out in cell)


def test_each_script_of_figures_has_its_notebook():
    scripts = [path.relative_to(FIGURES) for path in FIGURES.rglob("*.py")]
    assert [path for path in scripts if NBS / path.with_suffix(".ipynb") not in NOTEBOOKS] == []
