"""Every promised name imports, is known to type checkers and is documented."""

import ast
import inspect
import re
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import pytest
from sklearn.base import BaseEstimator

import kddnb


def parameters(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


def undocumented(function, text):
    quoted = set(re.findall(r"`\**(\w+)", text))
    return [name for name in parameters(function) if name not in quoted]


@pytest.mark.parametrize("name", kddnb.__all__)
def test_name_is_documented_with_its_parameters(name):
    thing = getattr(kddnb, name)
    assert thing.__name__ == name
    assert thing.__doc__
    if name.endswith("Display"):  # built by these two, as in scikit-learn
        both = thing.from_predictions.__doc__ + thing.from_estimator.__doc__
        assert undocumented(thing.from_predictions, both) == []
        assert undocumented(thing.from_estimator, both) == []
    elif not name.endswith("Warning"):
        assert undocumented(thing, thing.__doc__) == []


def test_type_checkers_see_the_names_that_python_does():
    tree = ast.parse(Path(kddnb.__file__).read_text(encoding="utf-8"))
    seen = {
        (node.module.removeprefix("kddnb."), alias.name)
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module.startswith("kddnb.")
        for alias in node.names
    }
    assert seen == {(module, name) for module, names in kddnb._HOMES.items() for name in names}
    assert sorted(name for _, name in seen) == sorted(kddnb.__all__)
    assert set(dir(kddnb)) == {*kddnb.__all__, "__version__"}


def test_no_finished_estimator_is_left_out():
    modules = [m.name for m in walk_packages(kddnb.__path__, "kddnb.") if "__main__" not in m.name]
    estimators = {
        thing
        for module in map(import_module, modules)
        for thing in vars(module).values()
        if inspect.isclass(thing) and issubclass(thing, BaseEstimator)
        if thing.__module__.startswith("kddnb.") and not thing.__module__.startswith("kddnb.papers")
    }
    bases = {base for estimator in estimators for base in estimator.__mro__[1:]}
    assert {estimator.__name__ for estimator in estimators - bases} <= set(kddnb.__all__)
