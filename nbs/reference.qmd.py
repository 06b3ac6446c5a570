"""---
title: Python reference
description: Every promised name, with its parameters
---"""

# nbdev runs this script when it builds the site, and takes what it prints as the page.

import inspect
import re
from itertools import groupby
from pathlib import Path

import kddnb

PARTS = {
    "data": "Data",
    "metrics": "Metrics",
    "features": "Transformers",
    "models": "Classifiers",
    "ensemble": "Ensembles",
    "results": "Evaluation and plots",
    "ranking": "The Ranker",
}


def part_of(name):
    return getattr(kddnb, name).__module__.split(".")[1]


def notebook_of(thing):
    header = Path(inspect.getfile(thing)).read_text(encoding="utf-8")
    return re.search(r"File to edit: \S*/(\w+\.ipynb)", header)[1]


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
    return "\n".join(lines)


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
        yield f"```python\n{call(name, thing)}\n```"
    yield inspect.getdoc(thing)
    for label, member in members(thing) if inspect.isclass(thing) else []:
        heading = label if isinstance(member, property) else " ".join(call(label, member).split())
        yield f"::: {{.member}}\n`.{heading}`\n\n{inspect.getdoc(member) or ''}\n:::"
    yield f"Explained in [notebook {notebook_of(thing)[:3]}]({notebook_of(thing)})."


print("Import each name from `kddnb` itself. [These names are promised](990_public_names.ipynb).\n")
names = sorted(kddnb.__all__, key=lambda name: list(PARTS).index(part_of(name)))
for part, group in groupby(names, part_of):
    print(f"## {PARTS[part]}", *(block for name in group for block in entry(name)), "", sep="\n\n")
