"""How a sample is drawn from a population, and the options that tell howsure so.

A design gives each row a standard normal z, which picks the row at that quantile of x. So rows
may depend on each other in any way, and still each comes from the population.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import signal
from scipy.special import ndtr, ndtri


class Design(NamedTuple):
    """`layout(n, rng)` gives z and the design's own columns, for n units.

    If it has an `arm`, x is `factor` times as large in arm 1.
    """

    name: str
    layout: Callable[[int, np.random.Generator], dict]
    options: dict
    factor: float = 1.5

    def sample(self, table, n, rng):
        columns = self.layout(n, rng)
        rows = (ndtr(columns.pop("z")) * len(table["x"])).astype(int)
        return self._treated({name: column[rows] for name, column in table.items()} | columns)

    def census(self, table):
        """The whole population, and the options that its true values need."""
        size = len(table["x"])
        whole = table | {"w": np.full(size, 1 / size)}
        if "arm" in self.layout(100, np.random.default_rng(0)):
            whole = {name: np.tile(column, 2) for name, column in whole.items()}
            whole["arm"] = np.repeat([0, 1], size)
        kept = {key: value for key, value in self.options.items() if key == "weights"}
        return self._treated(whole), kept

    def _treated(self, data):
        if "arm" in data:
            data["x"] = data["x"] * self.factor ** data["arm"]
        return data


def _rows(n, rng):
    return {"z": rng.standard_normal(n)}


def _groups(ratio):
    """n rows in arm 1, and `ratio` times as many in arm 0."""
    return lambda n, rng: _rows(n + ratio * n, rng) | {"arm": np.repeat([0, 1], [ratio * n, n])}


def _within(unit, rng, share=0.3):
    between = rng.standard_normal(unit.max() + 1)[unit]
    return np.sqrt(share) * between + np.sqrt(1 - share) * rng.standard_normal(len(unit))


def _pairs(n, rng):
    unit = np.arange(2 * n) // 2
    return {"z": _within(unit, rng, 0.6), "id": unit, "arm": np.arange(2 * n) % 2}


def _clusters(sizes, arms=False):
    def layout(n, rng):
        unit = np.repeat(np.arange(n), sizes(n, rng))
        return {"z": _within(unit, rng), "id": unit} | ({"arm": unit % 2} if arms else {})

    return layout


def _equal(n, rng):
    return 12


def _unequal(n, rng):
    return 2 + rng.lognormal(2, 0.8, n).astype(int)


def _one_giant(n, rng):
    sizes = rng.integers(8, 30, n)
    return np.r_[sizes[1:].sum(), sizes[1:]]


def _few_treated(n, rng):
    columns = _clusters(_unequal)(n, rng)
    return columns | {"arm": 1 * (columns["id"] < max(2, n // 5))}


def _series(coefficient):
    def layout(n, rng):
        shocks = np.sqrt(1 - coefficient**2) * rng.standard_normal(n + 100)
        return {"z": signal.lfilter([1], [1, -coefficient], shocks)[100:], "t": np.arange(n)}

    return layout


def _before_and_after(n, rng):
    """The last fifth of the series is arm 1."""
    return _series(0.4)(n, rng) | {"arm": 1 * (np.arange(n) >= 0.8 * n)}


def _drift(n, rng):
    """A slow level under much noise, so that no one autocorrelation is large."""
    level = _series(0.9)(n, rng)
    return level | {"z": np.sqrt(0.3) * level["z"] + np.sqrt(0.7) * rng.standard_normal(n)}


def _seasons(period, fixed, coefficient=0.3):
    """A `fixed` share of the variance is a pattern. The rest recalls the last cycle."""

    def layout(n, rng):
        each = [_series(coefficient)(n // period + 1, rng)["z"] for _ in range(period)]
        level = ndtri((np.arange(n) % period + rng.random(n)) / period)
        z = np.sqrt(fixed) * level + np.sqrt(1 - fixed) * np.ravel(each, order="F")[:n]
        return {"z": z, "t": np.arange(n)}

    return layout


def _weights(n, rng):
    return _rows(n, rng) | {"w": rng.lognormal(0, 1, n)}


def _strata(sizes, rows_in_a_cluster=1):
    """The strata are equal parts of the population, and overlap in x."""

    def layout(n, rng):
        counts = np.array(sizes(n))
        stratum = np.repeat(np.arange(len(counts)), counts)
        unit = np.repeat(np.arange(len(stratum)), rows_in_a_cluster)
        level = ndtri((stratum + rng.random(len(stratum))) / len(counts))[unit]
        z = np.sqrt(0.3) * level + np.sqrt(0.7) * _within(unit, rng)
        weights = 1 / (len(counts) * counts[stratum[unit]] * rows_in_a_cluster)
        return {"z": z, "stratum": stratum[unit], "id": unit, "w": weights}

    return layout


def _crossed(years=None, of_firm=0.4, of_year=0.3):
    """n firms, and as many years by default. Each has half its share of the variance."""

    def layout(n, rng):
        firm, year = np.divmod(np.arange(n * (years or n)), years or n)
        z = (_within(firm, rng, of_firm) + _within(year, rng, of_year)) / np.sqrt(2)
        return {"z": z, "firm": firm, "year": year}

    return layout


_SURVEY = {"strata": "stratum", "weights": "w"}
ROWS = Design("rows", _rows, {})
GROUPS = Design("two groups", _groups(1), {})
LOPSIDED = Design("groups of 1 to 20", _groups(20), {})
ALIKE = Design("like groups", _groups(1), {}, factor=1)
ALIKE_LOPSIDED = Design("like groups of 1 to 20", _groups(20), {}, factor=1)
PAIRS = Design("pairs", _pairs, {"pair": "id"})
EQUAL_CLUSTERS = Design("equal clusters", _clusters(_equal), {"cluster": "id"})
CLUSTERS = Design("clusters", _clusters(_unequal), {"cluster": "id"})
CLUSTER_TRIAL = Design("clusters in two groups", _clusters(_unequal, True), {"cluster": "id"})
ONE_GIANT = Design("half the rows in one cluster", _clusters(_one_giant), {"cluster": "id"})
FEW_TREATED = Design("a fifth of clusters treated", _few_treated, {"cluster": "id"})
CROSSED = Design("crossed clusters", _crossed(), {"cluster": ["firm", "year"]})
PANEL = Design("firms over six years", _crossed(6, 0.9, 0.02), CROSSED.options)
SERIES = Design("AR(0.6) series", _series(0.6), {"time": "t"})
SCALED_SERIES = Design(  # Its weights add up to 1, so a total's true value is the same for any n.
    "AR(0.6) series of weight 1",
    lambda n, rng: SERIES.layout(n, rng) | {"w": np.full(n, 1 / n)},
    {"time": "t", "weights": "w"},
)
PERIODS = Design("before and after, AR(0.4)", _before_and_after, {"time": "t"})
DRIFT = Design("drifting series", _drift, {"time": "t"})
SEASONS = Design("weekly seasons", _seasons(7, 0.3), {"time": "t"})
WEIGHTS = Design("lognormal weights", _weights, {"weights": "w"})
STRATA = Design("four strata", _strata(lambda n: np.array([1, 2, 3, 4]) * n // 10), _SURVEY)
SMALL_STRATA = Design("strata of 2, and one large", _strata(lambda n: [2] * 20 + [n - 40]), _SURVEY)
STRATA_OF_TWO = Design("strata of 2", _strata(lambda n: [2] * (n // 2)), {"strata": "stratum"})
TWO_IN_A_STRATUM = Design(
    "two clusters a stratum", _strata(lambda n: [2] * (n // 2), 10), _SURVEY | {"cluster": "id"}
)
