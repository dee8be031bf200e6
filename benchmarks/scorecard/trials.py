"""Run one cell on one population many times, and measure what came of it."""

import warnings
import zlib
from typing import NamedTuple

import numpy as np
from cells import Cell
from populations import SETS, table_of

import howsure as hs

RUN = {"resamples": 999, "workers": 1}
RIVALS = ("percentile", "bca", "expanded", "expanded_bca", "t")
STUDENTIZED = ("studentized", "symmetric")  # Rivals too, where they need no nested bootstrap.
FURTHER = 4  # One experiment in this many is asked again, for its logarithm or a test's power.


class Run(NamedTuple):
    family: str
    cell: Cell
    n: int
    part: str  # A key of `SETS`.
    population: str

    @property
    def name(self):
        return "; ".join(filter(None, [self.source, self.cell.variant]))

    @property
    def source(self):
        """What fixes its samples."""
        return f"{self.cell.name}; {self.cell.design.name}; {self.n}; {self.population}"

    def samples(self, folder, count):
        """Each sample, with the options to ask it by. The first ones are always the same."""
        table, design = table_of(SETS[self.part][self.population], folder), self.cell.design
        rng = np.random.default_rng(zlib.crc32(self.source.encode()))
        for seed in range(count):
            yield design.sample(table, self.n, rng), design.options | RUN | {"seed": seed}

    def truth(self, folder):
        """NaN if the population has no such value, as when a ratio's median is 0."""
        whole, options = self.cell.design.census(table_of(SETS[self.part][self.population], folder))
        return _summary(_answer(self.cell.ask, whole, options | {"resamples": 39, "seed": 0}))[0]


def _answer(ask, data, options):
    try:
        return ask(data, **options)
    except hs.HowsureError:
        return None


def _ends(result, method=None):
    try:
        return result.interval(method) if method else (result.low, result.high)
    except (hs.HowsureError, AttributeError):
        return np.nan, np.nan


def _field(results, name):
    return np.array([getattr(result, name, None) for result in results], float)


def false_values(truth, estimates):
    """As far below and above the truth as the estimates' 1% and 99% points are from their median.

    That is 2.3 standard errors for a normal estimate, where an exact test has a power of 64%.
    """
    low, middle, high = np.nanquantile(estimates, [0.01, 0.5, 0.99])
    return truth + low - middle, truth + high - middle


def _summary(result):
    """All but the replicates, which would fill the memory."""
    if result is None:
        return np.nan, np.nan, np.nan, ""
    doubts = " ".join(note.code for note in result.notes if note.doubt)
    return result.estimate, result.standard_error, result.p_value, doubts


def experiments(run, folder, count):
    """Arrays with an entry for each experiment. A refusal leaves NaN. None if there is no truth."""
    cell, summaries, ends = run.cell, [], {}
    with warnings.catch_warnings(action="ignore"):
        if not np.isfinite(truth := run.truth(folder)):
            return None
        for data, options in run.samples(folder, count):
            result = _answer(cell.ask, data, options | ({"null": truth} if cell.is_test else {}))
            summaries.append(_summary(result))
            if cell.is_test:
                continue
            if not ends:
                has_errors = result and result.intervals.distribution.estimand.smooth
                ends = {name: [] for name in (None, *RIVALS, *STUDENTIZED * bool(has_errors))}
            for method in ends.keys() - {"textbook"}:
                ends[method].append(_ends(result, method))
            if cell.textbook:
                ends.setdefault("textbook", []).append(cell.textbook(data))
        *numbers, doubts = zip(*summaries, strict=True)
        found = dict(zip(("estimate", "error", "p"), np.array(numbers, float), strict=True))
        found |= {"truth": truth, "doubts": doubts}
        found["ends"] = {method or "auto": np.array(each, float) for method, each in ends.items()}
        return found | _asked_again(run, folder, count // FURTHER, found)


def _asked_again(run, folder, count, found):
    cell, samples = run.cell, list(run.samples(folder, count))
    if cell.log:
        return {"log ends": np.exp([_ends(_answer(cell.log, *each)) for each in samples])}
    if not cell.is_test:
        return {}
    nulls = false_values(found["truth"], found["estimate"])
    results = [[_answer(cell.ask, d, o | {"null": null}) for d, o in samples] for null in nulls]
    return {"false p": np.array([_field(each, "p_value") for each in results])}


def _of_ends(ends, truth, below, above):
    low, high = ends.T
    slack = 1e-9 * abs(truth)  # A quantile of tied data may be exactly an end.
    return {
        "coverage": 100 * np.mean((low <= truth + slack) & (truth - slack <= high)),
        "too low": 100 * np.mean(high < truth - slack),
        "too high": 100 * np.mean(low > truth + slack),
        # Ties can put a false value at the truth, and ruling that out is a miss.
        "power below": 100 * np.mean(low > below) * (below < truth - slack),
        "power above": 100 * np.mean(high < above) * (above > truth + slack),
        "width": np.median(np.nan_to_num(high - low, nan=np.inf, posinf=np.inf)),
    }


def _power(scores):
    return scores["power below"] + scores["power above"]


def measures(found):
    """Percentages and ratios, over the experiments that have an answer."""
    answered = np.isfinite(found["estimate"])
    truth, estimates = found["truth"], found["estimate"][answered]
    scores = {
        "refused": 100 * np.mean(~answered),
        "doubted": 100 * np.mean(np.array(found["doubts"])[answered] != ""),
        "error": np.sqrt(np.mean(found["error"][answered] ** 2)) / estimates.std(),
    }
    if "false p" in found:
        below, above = 100 * np.mean(found["false p"] <= 0.05, axis=1)
        size = 100 * np.mean(found["p"][answered] <= 0.05)
        return scores | {"size": size, "power below": below, "power above": above}
    false = false_values(truth, estimates)
    methods = {m: _of_ends(ends[answered], truth, *false) for m, ends in found["ends"].items()}
    scores |= methods.pop("auto")
    scores["width"] /= np.diff(np.quantile(estimates, [0.025, 0.975]))[0]
    # A method holds its level if it covers within two standard errors of 95%.
    least = 95 - 2 * np.sqrt(95 * 5 / len(estimates))
    scores["holds"] = scores["coverage"] >= least
    scores["BCa coverage"] = methods["bca"]["coverage"]
    if holding := {m: each for m, each in methods.items() if each["coverage"] >= least}:
        scores["rival"] = max(holding, key=lambda method: _power(holding[method]))
        scores["power"] = _power(scores) / _power(holding[scores["rival"]])
    scores["against"] = {m: _power(scores) / _power(each) for m, each in holding.items()}
    if "log ends" in found:
        both = found["ends"]["auto"][: len(found["log ends"])], found["log ends"]
        verdicts = [
            [np.sign(each - value).sum(axis=1) / 2 for value in (*false, truth)] for each in both
        ]
        same = np.trunc(verdicts[0]) == np.trunc(verdicts[1])
        scores["agreement"] = 100 * same[:, np.isfinite(verdicts).all(axis=(0, 1))].mean()
    return scores
