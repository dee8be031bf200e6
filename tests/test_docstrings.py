"""Every public name explains itself, in step with its signature. Doctests run the examples."""

import importlib
import inspect
import pkgutil
import re

import pytest

import howsure as hs
from howsure import ml
from howsure.options import SHARED

PUBLIC = {name: getattr(module, name) for module in (hs, ml) for name in module.__all__}
METHODS = {
    method.__qualname__: method
    for owner in map(PUBLIC.get, ml.__all__)
    for name, method in inspect.getmembers(owner, inspect.isfunction)
    if not name.startswith("_") and method.__module__.startswith("howsure")
}
FUNCTIONS = {name: each for name, each in PUBLIC.items() if inspect.isfunction(each)} | METHODS
CLASSES = {
    name: each
    for name, each in PUBLIC.items()
    if inspect.isclass(each) and not issubclass(each, Exception)
}


def sections(thing):
    parts = re.split(r"(?m)^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(thing.__doc__ or ""))
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def entries(thing, *headings):
    text = "\n".join(sections(thing).get(heading, "") for heading in headings)
    lines = re.findall(r"(?m)^(\S.*?)(?: : .*)?$", text)
    return {name.strip("* ") for line in lines for name in line.split(",")}


def parameters(thing):
    return set(inspect.signature(thing).parameters) - {"self"}


@pytest.mark.parametrize("name", PUBLIC)
def test_it_has_an_example_and_points_to_no_file(name):
    assert ">>>" in sections(PUBLIC[name])["Examples"]
    assert not re.search(r"\w\.md\b|docs/", PUBLIC[name].__doc__)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_describes_its_parameters_and_what_it_returns(name):
    assert entries(FUNCTIONS[name], "Parameters") == parameters(FUNCTIONS[name])
    assert "options" not in parameters(FUNCTIONS[name]), "Decorate the verb with with_options."
    assert "Returns" in sections(FUNCTIONS[name])


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_or_its_base_describes_each_parameter(name):
    described = [entries(each, "Parameters", "Attributes") for each in CLASSES[name].__mro__]
    fields = getattr(CLASSES[name], "__dataclass_fields__", {}).values()
    internal = {"call", "intervals", "origin", "_model"} & {field.name for field in fields}
    assert parameters(CLASSES[name]) - internal - set().union(*described) == set()


def test_help_shows_every_shared_option_with_the_verbs_own_default():
    assert entries(hs.bootstrap, "Parameters") == {"data", "statistic", "method", *SHARED}
    assert inspect.signature(hs.coverage).parameters["resamples"].default == 999
    assert inspect.signature(hs.jackknife).parameters["seed"].default == 0
    assert "resamples" not in parameters(hs.jackknife)


def test_every_package_says_what_it_owns():
    packages = [each.name for each in pkgutil.walk_packages(hs.__path__, "howsure.") if each.ispkg]
    assert [name for name in packages if not importlib.import_module(name).__doc__] == []
