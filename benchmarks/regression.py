"""Time regressions beside statsmodels, pyfixest and wildboottest, and measure memory.

Run: python benchmarks/regression.py models [PYTHON_WITH_PYFIXEST]
     python benchmarks/regression.py speed PYTHON_WITH_WILDBOOTTEST
     python benchmarks/regression.py memory ROWS

All data is simulated.
"""

import json
import resource
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

ROWS, CLUSTERS, RESAMPLES, REPEATS = 20_000, 50, 9999, 2
Data = dict[str, np.ndarray]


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


def logistic(rows: int, size: int) -> None:
    """The loop is timed on some resamples, and scaled to them all."""
    import statsmodels.api as sm

    import howsure as hs

    random = np.random.default_rng(0)
    regressors = sm.add_constant(random.normal(size=(rows, size - 1)))
    y = 1.0 * (random.logistic(size=rows) < regressors @ np.linspace(-0.5, 0.5, size))
    start, count = sm.Logit(y, regressors).fit(disp=0).params, 400_000 // rows

    def loop() -> None:
        for picks in random.integers(rows, size=(count, rows)):
            sm.Logit(y[picks], regressors[picks]).fit(start, disp=0)

    data = {f"x{i}": regressors[:, i] for i in range(1, size)}
    formula = "y ~ " + " + ".join(data)
    own = best_time(partial(hs.regression, data | {"y": y}, formula, family="binomial", seed=1))
    peer = best_time(loop) * RESAMPLES / count
    print(
        f"logistic, {rows:,} by {size} | {own:.2f} s | {peer:.1f} s | {peer / own:.0f}x", flush=True
    )


PANELS = ("firm", "firm + year", "buyer")  # What is absorbed.


def panel_data() -> Data:
    """500 firms in 50 states, over 10 years. The years and 500 buyers cross the states."""
    random = np.random.default_rng(0)
    firm, year = np.divmod(np.arange(5000), 10)
    x, y = random.normal(size=(2, 5000)) + random.normal(size=(2, 500))[:, firm]
    ids = {"firm": firm, "year": year, "state": firm // 10, "buyer": random.permutation(firm)}
    return {"x": x, "y": y} | ids


def time_pyfixest(absorbed: str) -> None:
    """Runs in the peer's own interpreter."""
    import pandas as pd
    import pyfixest

    data = pd.DataFrame(panel_data())

    def test() -> tuple[float, float]:
        fit = pyfixest.feols(f"y ~ x | {absorbed}", data, vcov={"CRV1": "state"})
        found = fit.wildboottest(param="x", reps=RESAMPLES, seed=1)
        return float(fit.coef()["x"]), float(found["Pr(>|t|)"])

    print(json.dumps([best_time(test), *test()]))


def models(python: str | None) -> None:
    import howsure as hs

    print("job | howsure | peer | ratio | estimates and wild p-values")
    logistic(2000, 6)
    logistic(20_000, 11)
    for absorbed in PANELS if python else ():
        command = [str(python), __file__, "pyfixest", absorbed]
        peer, slope, p = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        call = partial(hs.regression, panel_data(), f"y ~ x | {absorbed}", cluster="state", seed=1)
        own, wild = best_time(call), call(scheme=hs.Wild())["x"]
        print(
            f"absorbing {absorbed} | {own * 1e3:.1f} ms | {peer:.2f} s | {peer / own:.0f}x | "
            f"{wild.estimate:.8f} and {slope:.8f}; {wild.p_value:.3f} and {p:.3f}"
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
        "absorbed, firms of 10 and years": ("y ~ x | firm + year", {"cluster": "firm"}),
        "absorbed, firms and random buyers": ("y ~ x | firm + buyer", {"cluster": "few"}),
        "logistic": ("I(y > 0) ~ x", {"family": "binomial"}),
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
        "firm": lambda: np.arange(rows) // 10,
        "year": lambda: np.arange(rows) % 10,
        "buyer": lambda: random.integers(rows // 50, size=rows),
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


def main(job: str, argument: str = "", name: str = "") -> None:
    warnings.simplefilter("ignore")
    if job == "speed":
        speed(argument)
    elif job == "models":
        models(argument or None)
    elif job == "pyfixest":
        time_pyfixest(argument)
    elif job == "memory":
        memory(argument)
    elif job == "peak":
        peak(name, int(argument))
    elif job == "peer":
        time_peer(int(argument))
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
