"""What 95% means: the same experiments, with each method's intervals side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import howsure as hs
from howsure.app import limits
from howsure.app.form import Form, Progress, Reply
from howsure.app.populations import (
    POPULATIONS,
    STATISTIC_MENU,
    STATISTICS,
    distribution,
    drifting,
    self_selected,
    true_value,
)
from howsure.errors import HowsureError
from howsure.reporting.digits import Digits, percent, significant
from howsure.results.coverage import Coverage, MethodCoverage

RUNGS = 100
METHODS = {
    "t": "Textbook t",
    "percentile": "Percentile",
    "bca": "BCa",
    "auto": "howsure's default",
}
_FLAWED = {"series": drifting, "biased": self_selected}  # Both are of the normal population.


@dataclass(frozen=True)
class Preset:
    title: str
    population: str
    statistic: str
    n: int
    lesson: str


_PRESETS = [
    Preset(
        "All is well", "normal", "mean", 50,
        "The level describes the method, not one interval. Each interval holds the truth or "
        "misses it, and from inside one experiment you cannot tell which.",
    ),
    Preset(
        "A tiny sample", "normal", "mean", 5,
        "A few values understate their population's spread, so percentile and BCa intervals are "
        "too short. The t interval and the default allow for that. A larger sample closes the gap.",
    ),
    Preset(
        "A long tail", "long", "mean", 20,
        "Most samples never see the rare large values, so the misses fall on the low side. "
        "No method fully mends that: it takes more data.",
    ),
    Preset(
        "The maximum", "flat", "max", 30,
        "No resample goes beyond the sample, so percentile and BCa intervals never reach the true "
        "maximum. The default says so by leaving its upper end open.",
    ),
    Preset(
        "A time series", "series", "mean", 150,
        "Neighbouring days are alike, so treating them as independent makes every interval too "
        "short. Told that it is a series, howsure resamples blocks of days.",
    ),
    Preset(
        "A biased sample", "biased", "mean", 100,
        "The lowest quarter never answers the survey. Resampling measures noise, not bias: "
        "more data only makes each method surer of the wrong answer.",
    ),
]  # fmt: skip
_ALL_WELL = _PRESETS[0]
_SHORT = (
    "A method marked “too few” holds the truth less often than its level promises. "
    "See whether a larger sample mends it."
)
MENUS: dict[str, Any] = {
    "presets": _PRESETS,
    "populations": POPULATIONS | {"series": "A time series", "biased": "A biased survey"},
    "statistics": STATISTIC_MENU,
}


def simulate(form: Form, progress: Progress) -> Reply:
    population = form.choice("population", MENUS["populations"])
    statistic, n = form.choice("statistic", STATISTICS), form.whole("n", 2, limits.POINTS)
    truth = true_value("normal" if population in _FLAWED else population, statistic)
    if truth is None:
        raise HowsureError("This population has no maximum. Choose the flat one, which has.")
    options = {"n": n, "truth": truth, "level": form.number("level"), "seed": form.seed()}
    options["experiments"] = form.whole("experiments", 1, limits.EXPERIMENTS)
    runs = _run(population, statistic, options, progress)
    first = runs[0][1]
    ladders = [_ladder(title, run, row) for title, run, row in runs]
    preset = _preset(form, is_well=not any(ladder["short"] for ladder in ladders))
    text = {
        "truth": Digits(truth, standard_error=float(np.nanstd(first.estimates))).estimate,
        "statistic": STATISTICS[statistic].label,
        "level": percent(first.level),
        "shown": f"{min(RUNGS, first.experiments):,} of {first.experiments:,}",
        "lesson": preset.lesson,
    }
    plot = {"truth": truth, "range": _range(runs), "ladders": ladders, "preset": preset.title}
    return {"text": text, "plot": plot}


def _preset(form: Form, is_well: bool) -> Preset:
    """The case that these choices show, at any sample size. The one last pressed comes first."""
    population, statistic = form.text("population"), form.text("statistic")
    fitting = [
        each
        for each in _PRESETS
        if each.population == population
        and (each.statistic == statistic or population in _FLAWED)
        and (is_well or each is not _ALL_WELL)
    ]
    fitting.sort(key=lambda each: each.title != form.text("preset"))
    return fitting[0] if fitting else Preset("", "", "", 0, _ALL_WELL.lesson if is_well else _SHORT)


Run = tuple[str, Coverage, MethodCoverage]


def _run(population: str, statistic: str, options: dict[str, Any], progress: Progress) -> list[Run]:
    source = _FLAWED.get(population) or distribution(population)
    is_series = population == "series"
    methods = [method for method in METHODS if not (is_series and method == "bca")]
    part = 0.5 if is_series else 1.0
    run = hs.coverage(
        source, statistic, methods=methods, progress=lambda done: progress(part * done), **options
    )
    runs = [(METHODS[row.method], run, row) for row in run]
    if is_series:  # The seed gives the same samples again.
        options = options | {
            "scheme": hs.Blocks(),
            "progress": lambda done: progress(0.5 + done / 2),
        }
        run = hs.coverage(source, statistic, methods="auto", **options)
        runs.append(("Default, in blocks", run, run[0]))
    return runs


def _ladder(title: str, run: Coverage, row: MethodCoverage) -> Reply:
    lows, highs = row.lows[:RUNGS], row.highs[:RUNGS]
    holds = (lows <= run.truth) & (run.truth <= highs)
    # Short of its level by more than chance explains, at three standard errors.
    chance = 3 * np.sqrt(run.level * (1 - run.level) / run.experiments)
    places = 0 if run.experiments <= 100 else 1
    failed = f", {row.failed:.{places}%} with no interval" if row.failed else ""
    return {
        "title": title,
        "coverage": f"{row.coverage:.{places}%}",
        "short": row.coverage < run.level - chance,
        "misses": f"{row.too_low:.{places}%} too low, {row.too_high:.{places}%} too high{failed}",
        "width": f"Median width {significant(row.width, 3)}" if row.width < np.inf else "Unbounded",
        # JSON has no infinity. An end that is open or absent is null.
        "rungs": [
            [*(value if np.isfinite(value) else None for value in values), held]
            for *values, held in zip(lows, highs, run.estimates, holds, strict=False)
        ],
    }


def _range(runs: Sequence[Run]) -> list[float]:
    """One axis for all the ladders. The wildest few intervals run off it."""
    truth = runs[0][1].truth
    ends = np.concatenate([side[:RUNGS] for *_, row in runs for side in (row.lows, row.highs)])
    low, high = np.quantile(np.append(ends[np.isfinite(ends)], truth), [0.02, 0.94])
    low, high = min(low, truth), max(high, truth)
    margin = 0.2 * (high - low) or 1.0
    return [low - margin, high + margin]
