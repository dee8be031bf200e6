"""Populations to draw experiments from, and the true value of a statistic in each."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from howsure.data.table import to_table
from howsure.data.user_data import user_data_of
from howsure.diagnostics.notes import Note, note
from howsure.errors import HowsureError, silenced
from howsure.estimators.plug_in.estimator import BoundTerms
from howsure.estimators.plug_in.quantities import Operand
from howsure.expressions.arithmetic import value_of
from howsure.expressions.syntax import Name
from howsure.options import Settings
from howsure.schemes.keys import generator
from howsure.schemes.parametric import distribution, spelled
from howsure.sources.memory import MemorySource
from howsure.sources.selection import Selection
from howsure.statistics.terms import StatisticCall
from howsure.verbs.growth import is_affordable

MANY = 500_000  # Rows that stand for an endless population.


@dataclass(frozen=True)
class Population:
    """`whole` gives data that stands for all of it; `how` says what that is, if it is not exact."""

    name: str
    draw: Callable[[np.random.Generator, int], Any]
    whole: Callable[[], Any]
    whole_size: int  # The n that would draw as much.
    how: str | None = None
    frozen: Any = None
    size: int | None = None
    notes: tuple[Note, ...] = ()
    is_users_code: bool = False  # Then drawing may itself be costly.


def population_of(source: Any, statistic: Any, settings: Settings) -> Population:
    source = distribution(source)
    if hasattr(source, "rvs"):
        return _of_distribution(source)
    if hasattr(source, "icdf"):
        raise HowsureError("Give a frozen SciPy distribution, such as scipy.stats.norm(0, 1).")
    if callable(source):
        return _of_function(source, settings.seed)
    if any(getattr(settings, name) is not None for name in ("cluster", "time", "counts", "strata")):
        raise HowsureError(
            "Data as a population is drawn row by row. For a design, give a function."
        )
    return _of_data(MemorySource(to_table(source), statistic, settings).selection)


def _by_sample(
    name: str, draw: Callable[[np.random.Generator, int], Any], key: int, *purpose: str
) -> Population:
    """One that a large random sample must stand for."""
    size = 4 * MANY
    return Population(name, draw, lambda: draw(generator(key, *purpose), size), size, "random rows")


def _of_distribution(source: Any) -> Population:
    try:
        frozen = source() if callable(source) else source
        frozen.rvs(size=1, random_state=0)
    except (TypeError, ValueError) as error:
        raise HowsureError(
            f"Give the distribution valid parameters, as in gamma(2). {error}"
        ) from None

    def draw(rng: np.random.Generator, n: int) -> Any:
        return frozen.rvs(size=n, random_state=rng)

    if not hasattr(frozen, "ppf"):  # It has several columns.
        name = type(frozen).__name__.removesuffix("_frozen")
        return _by_sample(name, draw, 0)
    name = spelled(frozen)

    def grid() -> Any:
        return generator(0).permutation(frozen.ppf((np.arange(MANY) + 0.5) / MANY))

    return Population(name, draw, grid, MANY, "evenly spaced quantiles", frozen)


def _of_function(function: Callable[..., Any], seed: int) -> Population:
    names = list(inspect.signature(function).parameters)
    # NumPy's and SciPy's own samplers take parameters first, and the size after them.
    sampler = "size" in names[2:] or names[:1] in (["args"], ["loc"], ["scale"])
    if len(names) < 2 or (sampler and names[0] != "rng"):
        raise HowsureError("A population function takes (rng, n), and returns a sample of n rows.")
    swapped = names[0] in ("n", "size")

    def draw(rng: np.random.Generator, n: int) -> Any:
        return function(n, rng) if swapped else function(rng, n)

    name = getattr(function, "__name__", "")
    name = name if name.isidentifier() else "a function"
    return replace(_by_sample(name, draw, seed, "truth"), is_users_code=True)


def _of_data(selection: Selection) -> Population:
    form, size = user_data_of(selection.table).only(selection.kept), selection.design.length
    repeats = max(1, MANY // size)

    def take(rows: Any) -> Any:
        arguments = form.take(rows)
        return arguments if form.kind == "tuple" else arguments[0]

    def whole() -> Any:
        """Repeated, so that a variance divides by as good as n."""
        return take(np.tile(np.arange(size), repeats))

    notes = selection.segments[0].notes
    return Population(
        f"{size:,} rows of data",
        lambda rng, n: take(rng.integers(size, size=n)),
        whole,
        size * repeats,
        size=size,
        notes=notes,
    )


def truth_of(
    population: Population, statistic: Any, settings: Settings, n: int
) -> tuple[float, tuple[Note, ...]]:
    """The statistic of the whole population, with a note if a large sample stood in for that."""

    def bind(data: Any) -> BoundTerms:
        source = MemorySource(to_table(data), statistic, replace(settings, scheme=None))
        return source.bind({None: None}, 0)

    if callable(statistic) or population.is_users_code:
        _check_cost(population, bind)
    terms, rough = bind(population.whole()), []
    [sample], quantity = terms.samples, terms.quantities[None][0]

    def true_value(operand: Operand) -> Any:
        exact = _known(population.frozen, operand.bound.call) if settings.where is None else None
        if exact is None:
            rough.append(operand)
            scale = n / population.whole_size if operand.bound.kind == "sum" else 1
            return operand.bound.value(sample.original)[0] * scale
        return exact

    truth = float(value_of(quantity.tree, true_value))
    if not np.isfinite(truth):
        raise HowsureError(f"{population.name} has no finite {quantity.name}. Choose another.")
    facts = {"rows": sample.model.design.length, "how": population.how}
    return truth, (note("estimated-truth", False, **facts),) if rough and population.how else ()


def _check_cost(population: Population, bind: Callable[[Any], BoundTerms]) -> None:
    def trial(rows: int) -> None:
        # Few rows may be refused where the whole would not, as when `where` keeps none.
        with suppress(HowsureError), silenced():
            bind(population.draw(generator(0), rows))

    if not is_affordable(trial, population.whole_size):
        raise HowsureError(
            f"Finding the true value takes {population.whole_size:,} rows, for which the function "
            "would need too much time or memory. Give the value as truth."
        )


def _known(frozen: Any, call: Any) -> Any:
    """A statistic of a distribution that SciPy gives exactly."""
    if (
        frozen is None
        or not isinstance(call, StatisticCall)
        or not isinstance(call.arguments[0], Name)
        or call.where is not None
    ):
        return None
    known: dict[str, Callable[[], Any]] = {
        "mean": frozen.mean,
        "var": frozen.var,
        "std": frozen.std,
        "median": frozen.median,
        "skew": lambda: frozen.stats("s"),
        "kurtosis": lambda: frozen.stats("k"),
        "quantile": lambda: frozen.ppf(dict(call.parameters)["q"]),
        "iqr": lambda: frozen.ppf(0.75) - frozen.ppf(0.25),
        "min": lambda: frozen.support()[0],
        "max": lambda: frozen.support()[1],
    }
    return np.float64(known[call.statistic.name]()) if call.statistic.name in known else None
