"""Packages import only from those before them, and nobody reaches into another's private names."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "kddnb"
ORDER = [
    ["data"],
    ["io"],
    ["metrics"],
    ["history"],
    ["features"],
    ["models"],
    ["ensemble"],
    ["results"],
    ["ranker.model"],
    ["ranker.fit", "ranker.explain", "ranker.deploy"],
    ["ranker"],
    ["papers", "cli"],
]
RANKS = {package: rank for rank, packages in enumerate(ORDER) for package in packages}
# Neighbours in a row do not know each other, but for these.
SIDEWAYS = {("ranker.deploy", "ranker.explain"), ("cli", "papers")}
MODULES = sorted(path for path in PACKAGE.glob("*/**/*.py") if path.name != "__init__.py")


def package_of(module):
    """The package in `ORDER` that holds a module. None for helpers such as `kddnb._runtime`."""
    parts = module.split(".")[1:]
    return next((name for n in (2, 1) if (name := ".".join(parts[:n])) in RANKS), None)


def imports(path):
    """Each module of ours that a file imports, at any depth, with the names that it takes."""
    home = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), home)
            if module.split(".")[0] == "kddnb":
                yield module, [alias.name for alias in node.names]


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.relative_to(PACKAGE).as_posix())
def test_a_module_imports_public_names_from_earlier_packages(path):
    own = package_of(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
    assert own is not None, "give its package a place in ORDER"
    for module, names in imports(path):
        other = package_of(module)
        if other not in (None, own):
            assert RANKS[other] < RANKS[own] or (own, other) in SIDEWAYS, module
        assert module != "kddnb" or names == ["__version__"], "import from the module itself"
        assert (PACKAGE.parent / module.replace(".", "/")).with_suffix(".py").exists() or (
            module == "kddnb"
        ), f"{module} has moved"
        assert not [name for name in names if name.startswith("_") and name != "__version__"]


def test_no_module_reads_a_private_attribute_that_it_does_not_define():
    found = []
    for path in MODULES:
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        defined = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        defined |= {"_replace", "_asdict", "_fields", "_getframe"}  # public, despite their looks
        for node in nodes:
            if not isinstance(node, ast.Attribute) or node.attr in defined:
                continue
            private = node.attr.startswith("_") and not node.attr.startswith("__")
            if private and ast.unparse(node.value) not in ("self", "cls", "super()"):
                found.append(f"{path.relative_to(PACKAGE)}: {ast.unparse(node)}")
    assert found == []
