"""The simulated populations and the statistics that the teaching pages offer."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.arrays import Floats

POPULATIONS = {
    "normal": "Normal",
    "skewed": "Skewed",
    "long": "Long-tailed",
    "humps": "Two-humped",
    "flat": "Flat",
    "coin": "A bent coin",
}


@dataclass(frozen=True)
class Statistic:
    """`reduce(values, axis=)` serves where a page must see the very rows that were drawn."""

    label: str
    reduce: Callable[..., Any]
    truth: Callable[[Any], float]


STATISTICS = {
    "mean": Statistic("mean", np.mean, lambda each: each.mean()),
    "median": Statistic("median", np.median, lambda each: each.median()),
    "std": Statistic("standard deviation", functools.partial(np.std, ddof=1), lambda e: e.std()),
    "max": Statistic("maximum", np.max, lambda each: each.support()[1]),
}
STATISTIC_MENU = {name: statistic.label.capitalize() for name, statistic in STATISTICS.items()}


@functools.cache
def distribution(name: str) -> Any:
    from scipy import stats

    edges = np.linspace(0, 100, 501)
    humps = sum(stats.norm(centre, 7).pdf(edges[1:] - 0.1) for centre in (30, 70))
    return {
        "normal": stats.norm(50, 10),
        "skewed": stats.gamma(1.5, scale=20),
        "long": stats.lognorm(1.4, scale=20),
        "humps": stats.rv_histogram((humps, edges), density=True, name="humps")(),
        "flat": stats.uniform(0, 100),
        "coin": stats.bernoulli(0.3),
    }[name]


def true_value(population: str, statistic: str) -> float | None:
    """None for the maximum of a population that has none."""
    truth = float(STATISTICS[statistic].truth(distribution(population)))
    return truth if np.isfinite(truth) else None


def drifting(rng: np.random.Generator, n: int) -> Floats:
    """A series about the normal population's mean, with its spread and a correlation of 0.8."""
    values = rng.normal(size=n)
    for day in range(1, n):
        values[day] = 0.8 * values[day - 1] + 0.6 * values[day]
    return np.asarray(distribution("normal").mean() + distribution("normal").std() * values)


def self_selected(rng: np.random.Generator, n: int) -> Floats:
    """The normal population, of which the lowest quarter never answers."""
    return np.asarray(distribution("normal").ppf(rng.uniform(0.25, 1, n)))
