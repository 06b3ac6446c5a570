"""---
title: Python reference
description: Every promised name, with its parameters
page-navigation: false
toc-depth: 3
---"""

# nbdev runs this script when it builds the site, and takes what it prints as the page.

import inspect
import json
import re
from pathlib import Path

import kddnb

NBS = Path(kddnb.__file__).parents[1] / "nbs"
PARTS = {
    "ranker": "Ranker and its files",
    "deploy": "Old pickles",
    "io": "Reading tables",
    "datasets": "The contests' data, and made-up data",
    "data": "Warnings",
    "history": "Event logs",
    "metrics": "Metrics",
    "model_selection": "Evaluation and plots",
    "features": "Transformers",
    "models": "Classifiers",
    "ensemble": "Ensembles",
}


def notebook_link(thing):
    """A link, by its title, to the notebook that exports a class or function, if one does."""
    header = Path(inspect.getfile(thing)).read_text(encoding="utf-8")
    if not (found := re.search(r"File to edit: \S*?nbs/(\S+\.ipynb)", header)):
        return ""
    path = found[1]
    first_cell = json.loads((NBS / path).read_text(encoding="utf-8"))["cells"][0]
    title = first_cell["source"][0].removeprefix("# ").strip()
    return f"Notebook: [{title}]({path})."


def call(name, function):
    """The call as a user writes it: without `self` or types, and wrapped if it is long."""
    signature = inspect.signature(function)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    listed = str(inspect.Signature([p for p in parameters if p.name != "self"]))
    lines = [name]
    for piece in re.split(r"(?<=,)(?= )", listed):
        if len(lines[-1] + piece) > 92:
            lines.append("   ")
        lines[-1] += piece
    return "```python\n" + "\n".join(lines) + "\n```"


def description(thing):
    """A docstring, with the parameters that open its list items marked for the style sheet."""

    def mark(names):
        return re.sub(r"`[^`]+`", r"\g<0>{.parameter}", names[0])

    return re.sub(r"^- (`[^`]+`(, | and )?)+:", mark, inspect.getdoc(thing) or "", flags=re.M)


def members(cls):
    """The methods and properties that kddnb, not scikit-learn, gives a class."""
    for name, member in inspect.getmembers(cls):
        function = member.fget if isinstance(member, property) else member
        if not name.startswith("_") and getattr(function, "__module__", "").startswith("kddnb."):
            yield name, member


def entry(name):
    thing = getattr(kddnb, name)
    yield f"### `{name}` {{#{name}}}"
    if not name.endswith(("Warning", "Display")):
        yield call(name, thing)
    yield description(thing)
    yield notebook_link(thing)
    if inspect.isclass(thing):
        for label, member in members(thing):
            yield f"#### `{name}.{label}` {{#{name}.{label} .member}}"
            if not isinstance(member, property):
                yield call(label, member)
            yield description(member)


names = {part: [] for part in PARTS}
for name in kddnb.__all__:
    names[getattr(kddnb, name).__module__.split(".")[1]].append(name)

print("""Import each name from `kddnb` itself.
[These names are promised](internals/package/public_names.ipynb) to later releases.

| Part | Names |
|-|---|""")
for part, heading in PARTS.items():
    print(f"| {heading} |", ", ".join(f"`{name}`" for name in names[part]), "|")
for part, heading in PARTS.items():
    print(f"\n## {heading}\n")
    for name in names[part]:
        print(*entry(name), "", sep="\n\n")
