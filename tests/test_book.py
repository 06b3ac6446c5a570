"""The notebooks make one book: in order, linked, and fit to publish as they are saved."""

import json
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

NBS = Path(__file__).parents[1] / "nbs"
CELLS = {
    path.name: json.loads(path.read_text(encoding="utf-8"))["cells"]
    for path in sorted(NBS.glob("*.ipynb"))
}
CHAPTERS = [name for name in CELLS if name[0].isdigit()]


def text(name, kind):
    return "\n\n".join("".join(c["source"]) for c in CELLS[name] if c["cell_type"] == kind)


def links(markdown):
    return re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", markdown)


def test_next_links_make_one_chain_in_number_order():
    last_lines = {name: text(name, "markdown").splitlines()[-1] for name in CHAPTERS}
    broken = {
        name: last_lines[name]
        for name, following in pairwise(CHAPTERS)
        if not last_lines[name].startswith("Next: ") or links(last_lines[name]) != [following]
    }
    assert broken == {}


def test_links_lead_to_files():
    dead = [
        (name, target)
        for name in CELLS
        for target in links(text(name, "markdown"))
        if not (NBS / target).exists() and not (NBS / f"{target}.py").exists()
    ]
    assert dead == []


def test_each_has_a_title_a_summary_and_a_page_of_its_own():
    assert [name for name in CELLS if not re.match(r"# .+\n\n> .+", text(name, "markdown"))] == []
    for part in (slice(3), slice(4, None)):  # the site drops the number
        counts = Counter(name[part] for name in CHAPTERS)
        assert [key for key, count in counts.items() if count > 1] == []


def test_exported_code_imports_only_from_earlier_notebooks():
    code = {name: text(name, "code") for name in CHAPTERS}
    homes = {
        module: name for name in code for module in re.findall(r"default_exp (\S+)", code[name])
    }
    forward = [
        (name, module)
        for name in CHAPTERS
        for cell in CELLS[name]
        if (source := "".join(cell["source"])).startswith("#| export")
        for module in re.findall(r"from kddnb\.(\S+) import", source)
        if homes.get(module, "") >= name
    ]
    assert forward == []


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
