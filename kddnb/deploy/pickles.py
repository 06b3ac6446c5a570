"""Open what an earlier release pickled. No other code knows its modules and classes."""

import inspect
import os
import pickle
import pkgutil
from dataclasses import MISSING, fields, is_dataclass
from functools import cache, reduce
from importlib import import_module
from typing import Any

from sklearn.base import BaseEstimator

from kddnb.additive.fitted import Model
from kddnb.deploy.model_file import related_of_log

# The parts of a Ranker, which were pickled as objects of their own. None of these modules is left.
_RANKER_MODULES = (
    "ranker.",
    "ranking.",
    "ensemble.scorecard",
    "features.views",
    "results.profile",
    "models.forest",
    "models.pairs",
)
_RANKER_PARTS = {
    "Ranker": "ranker.Ranker",
    "Model": "additive.fitted.Model",
    "Profile": "additive.fitted.Profile",
    "Spread": "additive.fitted.Spread",
    "Scorecard": "additive.model.AdditiveModel",
    "View": "additive.model.BinnedFeature",
    "Effect": "additive.model.Effect",
    "Tree": "additive.model.Tree",
}
_RENAMED = {"views": "features", "cards": "by_class"}
_PACKAGES = ("data", "metrics", "features", "models", "ensemble", "model_selection")


def _todays(module: str, name: str) -> Any:
    """What `name` in a released `module` is now. A name that moved is sought in every package."""
    old = module.removeprefix("kddnb.")
    if old.startswith(_RANKER_MODULES) and name in _RANKER_PARTS:
        return pkgutil.resolve_name(f"kddnb.{_RANKER_PARTS[name]}")
    packages = sorted(_PACKAGES, key=lambda package: not old.startswith(f"{package}."))
    homes = [
        f"kddnb.{package}.{found.name}"
        for package in packages
        for found in pkgutil.iter_modules(import_module(f"kddnb.{package}").__path__)
    ]
    for home in [*sorted(homes, key=lambda home: home != module), "kddnb.ranker"]:
        if getattr(found := vars(import_module(home)).get(name), "__module__", None) == home:
            return found
    raise pickle.UnpicklingError(f"kddnb has nothing in place of {module}.{name}.")


def _gathered(state: dict[str, Any]) -> dict[str, Any]:
    """A Ranker of the first release held its model's parts as attributes."""
    model = Model(
        columns=state["columns_"],
        by_class=state.pop("_cards"),
        positive=list(state["classes_"]).index(state.pop("pos_label_")),
        profile=state.pop("_profile"),
        metadata=state.pop("metadata_"),
        classes=state["classes_"].copy(),
        inputs=tuple(state["_input_names"]),
        named=state["_named"],
        preset=state["preset"],
        warnings=tuple(state.pop("warnings_")),
    )
    return state | {"model_": model}


def _migrate(instance: Any, state: dict[str, Any]) -> None:
    """Set the attributes of a pickle, with today's names, and the defaults of any that it lacks."""
    (cls,) = type(instance).__bases__
    object.__setattr__(instance, "__class__", cls)
    if isinstance(state.get("model_"), str):  # a Ranker of today
        return instance.__setstate__(state)
    state = _gathered(dict(state)) if "_cards" in state else state
    if is_dataclass(cls):
        state = {_RENAMED.get(key, key): value for key, value in state.items()}
        absent = [field for field in fields(cls) if field.name not in state]
        state |= {
            field.name: field.default
            if field.default_factory is MISSING
            else field.default_factory()
            for field in absent
        }
    else:
        settings = inspect.signature(cls).parameters.values()
        state = {setting.name: setting.default for setting in settings} | state
    vars(instance).update(state)
    if isinstance(instance, Model):
        vars(instance)["related"] = instance.related or related_of_log(instance.metadata)
        instance.__post_init__()


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] != "kddnb":
            return super().find_class(module, name)
        outer, *inner = name.split(".")
        found = reduce(getattr, inner, _todays(module, outer))
        if isinstance(found, type) and (is_dataclass(found) or issubclass(found, BaseEstimator)):
            return _migrating(found)
        return found


@cache
def _migrating(cls: type) -> type:
    """A stand-in for `cls`, whose objects become of that class as their state is set."""
    return type(cls.__name__, (cls,), {"__setstate__": _migrate})


def load_pickle(path: str | os.PathLike[str]) -> Any:
    """Open a pickle that this or any earlier release wrote, such as an estimator or a pipeline.

    - `path`: the file. As with any pickle, opening it runs whatever code it holds, so trust it.

    Pickle the result again, or `save` it if it is a `Ranker`, to need no migration next time.
    """
    with open(path, "rb") as file:
        return _Unpickler(file).load()
