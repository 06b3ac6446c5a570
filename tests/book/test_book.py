"""The notebooks make one book: a short course in order, linked, and fit to publish as saved."""

import json
import re
from itertools import pairwise
from pathlib import Path

import pytest

import kddnb

NBS = Path(__file__).parents[2] / "nbs"
CELLS = {
    path.relative_to(NBS).as_posix(): json.loads(path.read_text(encoding="utf-8"))["cells"]
    for path in sorted(NBS.rglob("*.ipynb"))
    if ".ipynb_checkpoints" not in path.parts
}
COURSE = [name for name in CELLS if name[0].isdigit()]
COMPONENTS = ["loading", "mvr", "model_tree", "auc_split", "stumps", "combination", "ucsd_lift"]


def text(name, kind):
    return "\n\n".join("".join(c["source"]) for c in CELLS[name] if c["cell_type"] == kind)


def links(markdown):
    return re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", markdown)


def test_the_top_holds_only_the_course():
    assert len(COURSE) <= 25
    rest = {name.split("/")[0] for name in CELLS if name not in COURSE}
    assert rest == {"index.ipynb", "guides", "ranker", "internals", "benchmarks"}


def test_the_course_is_the_only_chain_of_next_links():
    for name, following in pairwise(COURSE):
        last_line = text(name, "markdown").splitlines()[-1]
        assert last_line.startswith("Next: ") and links(last_line) == [following]
    assert [name for name in CELLS if "\nNext: " in text(name, "markdown")] == COURSE[:-1]


@pytest.mark.parametrize("word", COMPONENTS)
def test_a_named_component_is_taught_exported_and_tested_in_one_chapter(word):
    (name,) = [name for name in COURSE if word in name]
    assert len(text(name, "markdown").split()) >= 700
    assert "#| exports" in text(name, "code") and "assert " in text(name, "code")


def test_each_chapter_has_exercises_with_folded_answers():
    assert [name for name in COURSE if "# Answer" not in text(name, "code")] == []


def test_links_lead_to_files():
    dead = []
    for name in CELLS:
        for target in links(text(name, "markdown")):
            path = (NBS / name).parent / target
            if not path.exists() and not Path(f"{path}.py").exists():
                dead.append((name, target))
    assert dead == []


@pytest.mark.parametrize("folder", ["guides", "benchmarks"])
def test_a_landing_page_links_every_page_of_its_section(folder):
    pages = {path.name for path in (NBS / folder).glob("*.ipynb")} - {"index.ipynb"}
    assert pages <= set(links(text(f"{folder}/index.ipynb", "markdown")))


def test_the_front_page_names_a_working_import_for_each_component():
    rows = re.findall(
        r"^\| \[.+?\]\((\d\w+\.ipynb)\) \| (`.+`) \|", text("index.ipynb", "markdown"), re.M
    )
    assert len(rows) == len(COMPONENTS)
    for chapter, names in rows:
        assert any(word in chapter for word in COMPONENTS)
        module = "kddnb." + re.search(r"default_exp (\S+)", text(chapter, "code"))[1]
        for name in re.findall(r"`(.+?)`", names):
            assert name == module or getattr(kddnb, name).__module__ == module


def test_each_has_a_title_a_summary_and_a_page_of_its_own():
    assert [name for name in CELLS if not re.match(r"# .+\n\n> .+", text(name, "markdown"))] == []
    pages = {re.sub(r"\d+_(?=\w+\.ipynb)", "", name) for name in CELLS}  # the site drops the number
    assert len(pages) == len(CELLS)


def test_every_plot_has_alternative_text():
    bare = {
        name
        for name, cells in CELLS.items()
        for cell in cells
        if any("image/png" in output.get("data", {}) for output in cell.get("outputs", []))
        and "#| fig-alt: " not in "".join(cell["source"])
    }
    assert bare == set()


def test_saved_outputs_hold_no_error_warning_or_local_path():
    faults = [
        name
        for name, cells in CELLS.items()
        for cell in cells
        for output in cell.get("outputs", [])
        if output["output_type"] == "error"
        or re.search(
            r"Warning: |/(tmp|home|Users|root|work)/",
            "".join(output.get("text") or output.get("data", {}).get("text/plain", "")),
        )
    ]
    assert faults == []
