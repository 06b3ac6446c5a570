"""In a real kernel, every plot shows, and shows once."""

from pathlib import Path

import nbformat
from kernels import new_kernel, run_cell

GUIDES = Path(__file__).parents[2] / "nbs" / "guides"


def images(kernel, source):
    return sum("image/png" in output.get("data", {}) for output in run_cell(kernel, source))


def test_the_quick_start_shows_its_plots_on_a_second_run_too(monkeypatch):
    cells = nbformat.read(GUIDES / "01_quick_start.ipynb", as_version=4).cells
    code = [cell for cell in cells if cell.cell_type == "code"]
    saved = [sum("image/png" in out.get("data", {}) for out in cell.outputs) for cell in code]
    with new_kernel(GUIDES, monkeypatch) as kernel:
        assert [images(kernel, cell.source) for cell in 2 * code] == 2 * saved and any(saved)
        assert images(kernel, "import matplotlib.pyplot as plt; plt.plot([0, 1]);") == 1
        assert images(kernel, "ranker.plot_effects(2)") == 1
        assert images(kernel, "ranker.plot_effects(2);") == 1
