"""Time the wild cluster bootstrap beside wildboottest, and measure memory and coverage.

Run: python benchmarks/regression.py speed PYTHON_WITH_WILDBOOTTEST
     python benchmarks/regression.py rows|clusters|shapes|series [EXPERIMENTS]
     python benchmarks/regression.py memory ROWS

All data is simulated, and the coefficient of x is always 1.
"""

import itertools
import json
import resource
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

ROWS, CLUSTERS, RESAMPLES, REPEATS = 20_000, 50, 9999, 2
Data = dict[str, np.ndarray]
Cell = tuple[str, Callable[[np.random.Generator], Data]]


def timed_data(size: int) -> Data:
    random = np.random.default_rng(size)
    cluster = random.integers(0, CLUSTERS, ROWS)
    columns = {f"x{i}": random.normal(size=ROWS) for i in range(1, size)}
    noise = random.normal(size=CLUSTERS)[cluster] + random.normal(size=ROWS)
    return columns | {"y": noise, "cluster": cluster}


def best_time(task: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        task()
        return time.perf_counter() - start

    task()
    return min(once() for _ in range(REPEATS))


def time_peer(size: int) -> None:
    """Runs in the peer's own interpreter. Building its model is not charged to it."""
    import statsmodels.api as sm
    from wildboottest.wildboottest import wildboottest

    data = timed_data(size)
    regressors = np.column_stack([np.ones(ROWS), *(data[f"x{i}"] for i in range(1, size))])
    model = sm.OLS(data["y"], regressors)
    test = partial(wildboottest, model, RESAMPLES, data["cluster"], show=False, seed=1)
    one = {p: best_time(partial(test, param="x1", parallel=p)) for p in (False, True)}
    every = best_time(partial(test, parallel=min(one, key=one.get)))
    print(json.dumps([min(one.values()), every, float(test(param="x1")["p-value"].iloc[0])]))


def speed(python: str) -> None:
    import howsure as hs

    print(f"{ROWS:,} rows, {CLUSTERS} clusters, {RESAMPLES:,} resamples")
    print("coefficients | howsure, all, with intervals | peer, all | peer, one | p-values")
    for size in (2, 4, 10):
        command = [python, __file__, "peer", str(size)]
        one, every, p = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        formula = "y ~ " + " + ".join(f"x{i}" for i in range(1, size))
        call = partial(hs.regression, timed_data(size), formula, cluster="cluster", seed=1)
        own = best_time(call)
        print(
            f"{size} | {own * 1e3:.1f} ms | {every * 1e3:.0f} ms, {every / own:.0f}x | "
            f"{one * 1e3:.0f} ms, {one / own:.1f}x | {call()['x1'].p_value:.3f} and {p:.3f}"
        )


def memory_jobs() -> dict[str, tuple[str, dict[str, object]]]:
    import howsure as hs

    five = "y ~ x + a + b + c + d"
    return {
        "pairs": ("y ~ x", {}),
        "pairs, studentized": ("y ~ x", {"method": "symmetric"}),
        "pairs, studentized, 5 regressors": (five + " + x:a", {"method": "symmetric"}),
        "weights": ("y ~ x", {"weights": "w"}),
        "strata": ("y ~ x", {"strata": "few"}),
        "50 clusters": ("y ~ x", {"cluster": "few"}),
        "50 clusters, 5 regressors": (five, {"cluster": "few"}),
        "clusters of 2": ("y ~ x", {"cluster": "twos"}),
        "series": ("y ~ x", {"time": "t"}),
        "Wild": ("y ~ x", {"scheme": hs.Wild()}),
        "Residual": ("y ~ x", {"scheme": hs.Residual()}),
        "Bayesian": ("y ~ x", {"scheme": hs.Bayesian()}),
        "10 categories": ("y ~ x + C(ten)", {}),
        "10 categories, clusters of 2": ("y ~ x + C(ten)", {"cluster": "twos"}),
    }


def peak(job: str, rows: int) -> None:
    """Runs in a process of its own, which holds only the columns in use."""
    import howsure as hs
    from howsure.verbs.regression import columns_of

    formula, options = memory_jobs()[job]
    named = [options[key] for key in ("weights", "strata", "cluster", "time") if key in options]
    random = np.random.default_rng(0)
    makers = {
        "w": lambda: random.uniform(1, 2, rows),
        "few": lambda: random.integers(50, size=rows),
        "ten": lambda: random.integers(10, size=rows),
        "twos": lambda: np.arange(rows) // 2,
        "t": lambda: np.arange(rows),
    }
    normal = partial(random.normal, size=rows)
    data = {name: makers.get(name, normal)() for name in [*columns_of(formula), *named]}
    hs.regression(data, formula, resamples=39, seed=1, **options)
    used = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6  # Linux counts KiB.
    print(f"{job} | {used:.0f} MB | {400 + 4 * len(data) * 8 * rows / 1e6:.0f} MB")


def memory(rows: str) -> None:
    print("job | peak of the whole process | 400 MB and four times the columns", flush=True)
    for job in memory_jobs():
        subprocess.run([sys.executable, __file__, "peak", rows, job], check=True)


def independent(regressor: str, noise: str, n: int, random: np.random.Generator) -> Data:
    x = {
        "normal": random.normal(size=n),
        "lognormal": random.lognormal(size=n),
        "rare dummy": 1.0 * (np.arange(n) < max(3, n // 10)),
    }[regressor]
    errors = random.exponential(size=n) - 1 if noise == "skewed" else random.normal(size=n)
    z, scale = random.normal(size=n), 0.5 + np.abs(x) if noise == "unequal" else 1
    return {"x": x, "z": z, "y": x + z + scale * errors}


def clustered(regressor: str, sizes: str, count: int, random: np.random.Generator) -> Data:
    lengths = np.full(count, 15) if sizes == "equal" else 2 + random.lognormal(2.2, 0.9, count)
    unit = np.repeat(np.arange(count), lengths.astype(int))

    def shared(share: float) -> np.ndarray:
        between, within = random.normal(size=count)[unit], random.normal(size=len(unit))
        return share**0.5 * between + (1 - share) ** 0.5 * within

    x = 1.0 * (unit < count // 2) if regressor == "treatment" else shared(0.5)
    z = shared(0.3)
    return {"x": x, "z": z, "y": x + z + shared(0.3) * (1 + np.abs(x) / 2), "unit": unit}


SHAPES = (
    "one giant", "few treated", "skewed regressor", "heavy tails", "binary response",
    "random slopes", "no cluster effect", "tiny clusters",
)  # fmt: skip


def shaped(shape: str, count: int, random: np.random.Generator) -> Data:
    """Clusters unlike those that the default was chosen on."""
    lengths = random.integers(*((2, 5) if shape == "tiny clusters" else (8, 30)), count)
    if shape == "one giant":
        lengths[0] = lengths[1:].sum()
    unit = np.repeat(np.arange(count), lengths)
    x, z, noise = random.normal(size=(3, count))[:, unit] + random.normal(size=(3, len(unit)))
    if shape == "few treated":
        x = 1.0 * (unit < max(2, count // 5))
    elif shape == "skewed regressor":
        x = random.lognormal(size=count)[unit]
    elif shape == "heavy tails":
        noise = random.standard_t(3, count)[unit] + random.standard_t(3, len(unit))
    elif shape == "binary response":
        x, noise = 1.0 * (unit % 2), 1.0 * (noise > 1.2)
    elif shape == "random slopes":
        noise += x * random.normal(size=count)[unit]
    elif shape == "no cluster effect":
        noise = random.normal(size=len(unit))
    return {"x": x, "z": z, "y": x + z + noise, "unit": unit}


def serial(coefficient: float, n: int, random: np.random.Generator) -> Data:
    from scipy.signal import lfilter

    x, z, noise = lfilter([1], [1, -coefficient], random.normal(size=(3, n + 100)))[:, 100:]
    return {"x": x, "z": z, "y": x + z + noise, "unit": np.arange(n)}


def cells(make: Callable[..., Data], *choices: tuple[object, ...]) -> Iterator[Cell]:
    for each in itertools.product(*choices):
        yield ", ".join(map(str, each)), partial(make, *each)


def coverage(study: str, experiments: int) -> None:
    """Each cell shows the coverage of 95% intervals, and their median width over auto's."""
    import howsure as hs

    regressors, noises = ("normal", "lognormal", "rare dummy"), ("equal", "unequal", "skewed")
    chosen, options, methods = {
        "rows": (
            cells(independent, regressors, noises, (15, 40, 200)),
            {},
            ("auto", "t", "studentized", "expanded", "bca", "percentile"),
        ),
        "clusters": (
            cells(clustered, ("continuous", "treatment"), ("equal", "unequal"), (6, 10, 16, 30)),
            {"cluster": "unit"},
            ("auto", "wild", "t", "percentile"),
        ),
        "shapes": (
            cells(shaped, SHAPES, (4, 5, 7, 12, 25)),
            {"cluster": "unit"},
            ("auto", "wild", "t"),
        ),
        "series": (
            cells(serial, (0.0, 0.5, 0.8), (50, 100, 500)),
            {"time": "unit"},
            ("auto", "t", "expanded", "percentile"),
        ),
    }[study]
    print(" | ".join(["cell", *methods]))
    misses = []
    for place, (name, make) in enumerate(chosen):
        random, ends = np.random.default_rng(place), []
        for seed in range(experiments):
            fit = partial(hs.regression, make(random), "y ~ x + z", resamples=999, seed=seed)
            usual = fit(**options)["x"]
            wild = fit(scheme=hs.Wild(), **options)["x"] if "wild" in methods else usual
            ends.append(
                [(wild.low, wild.high) if m == "wild" else usual.interval(m) for m in methods]
            )
        low, high = np.transpose(ends, (2, 1, 0))
        held, widths = 100 * ((low <= 1) & (high >= 1)).mean(axis=1), np.median(high - low, axis=1)
        misses.append(np.abs(held - 95))
        shown = (f"{h:.1f} ({w / widths[0]:.2f})" for h, w in zip(held, widths, strict=True))
        print(" | ".join([name, *shown]), flush=True)
    print(" | ".join(["mean distance from 95", *(f"{m:.1f}" for m in np.mean(misses, axis=0))]))


def main(job: str, argument: str = "1000", name: str = "") -> None:
    warnings.simplefilter("ignore")
    if job == "speed":
        speed(argument)
    elif job == "memory":
        memory(argument)
    elif job == "peak":
        peak(name, int(argument))
    elif job == "peer":
        time_peer(int(argument))
    else:
        coverage(job, int(argument))


if __name__ == "__main__":
    main(*sys.argv[1:])
