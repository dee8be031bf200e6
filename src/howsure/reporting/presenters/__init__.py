"""One presenter for each kind of result. A module put in this package is found by itself."""

import functools
import importlib
import pkgutil
from typing import Any

from howsure.reporting.presenter import PRESENTERS, Presenter
from howsure.results.presentable import Presentable


def present(result: Presentable) -> Presenter[Any]:
    """The presenter of the nearest of the result's kinds that has one."""
    _register_built_in()
    for kind in result._kinds():
        if kind in PRESENTERS:
            return PRESENTERS[kind](result)
    name = type(result).__name__
    raise TypeError(f"{name} has no presenter. Define a subclass of Presenter with kind={name}.")


@functools.cache
def _register_built_in() -> None:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
