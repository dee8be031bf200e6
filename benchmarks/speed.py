"""Time howsure beside its fastest peers, with the same resamples and method on both sides.

    pip install ".[bench]" && python benchmarks/speed.py [JOB...]

Each side runs in a process of its own, warm, on all cores, and its best time counts.
R's coin is timed if Rscript can load it. All data is simulated, but for the penguins.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from small import SMALL, B, load

PENGUINS = Path(__file__).parents[1] / "examples/penguins.csv"


def columns(n):
    rng = np.random.default_rng(n)
    x = rng.lognormal(size=n)
    return x, x + rng.lognormal(size=n)


def against_foostrap(ours, theirs, n, resamples=B, method="percentile", **more):
    data = columns(n) if theirs in ("pearson", "ratio") else columns(n)[0]
    table = np.column_stack(data) if isinstance(data, tuple) else data
    options = {"statistic": theirs, "boot_samples": resamples, "ci_method": method, **more}
    return (
        lambda: load("howsure").bootstrap(
            data, ours, resamples=resamples, method=method, buckets=None
        ),
        lambda: load("foostrap").foostrap(table, **options),
    )


def defaults(n):
    x = columns(n)[0]
    return lambda: load("howsure").bootstrap(x), lambda: load("scipy.stats").bootstrap(
        (x,), np.mean
    )


def vectorized(n):
    def mean(x, axis):
        return x.mean(axis)

    x, options = columns(n)[0], {"vectorized": True, "method": "percentile"}

    def scipy(batch):
        return lambda: load("scipy.stats").bootstrap((x,), mean, batch=batch, **options)

    return lambda: load("howsure").bootstrap(x, mean, **options), scipy(None), scipy(100)


def permutation(n):
    def difference(a, b, axis):
        return b.mean(axis) - a.mean(axis)

    a, b = np.split(columns(n)[0], 2)
    return (
        lambda: load("howsure").permutation_test({"a": a, "b": b}, studentize=False),
        lambda: load("scipy.stats").permutation_test((a, b), difference, batch=50),
    )


def coin(n):
    script = f"""suppressMessages(library(coin)); x <- rlnorm({n}); g <- gl(2, {n // 2})
    cat(min(replicate(3, system.time(oneway_test(x ~ g, distribution = approximate({B},
      parallel = "multicore", ncpus = {os.cpu_count()})))[["elapsed"]])))"""
    return permutation(n)[0], ["Rscript", "-e", script]


def blocks(n):
    def ours():
        scheme = load("howsure").Blocks("stationary", 20)
        return load("howsure").bootstrap(x, scheme=scheme, method="percentile")

    def theirs():
        peer = load("tsbootstrap")
        options = {"statistic": "mean", "n_bootstraps": B, "backend": "compiled"}
        return peer.bootstrap_reduce(x, method=peer.StationaryBlock(avg_block_length=20), **options)

    x = columns(n)[0]
    return ours, theirs


def auc(n):
    x, y = columns(n)
    truth = x > np.median(x)

    def peer(sampling):
        options = {"iterations": 999, "sampling_method": sampling}
        return lambda: load("rapidstats").Bootstrap(**options).roc_auc(truth, y)

    def ours():
        return load("howsure").bootstrap(
            (truth, y), "auc", resamples=999, method="percentile", buckets=None
        )

    return ours, peer("multinomial"), peer("poisson")


def readout(n):
    """4 metrics in 9 segments, of which 19 rows in 20 are zero."""
    rng = np.random.default_rng(0)
    spend = (rng.random(n) < 0.05) * rng.lognormal(3, 1, n)
    data = {"spend": spend, "items": (spend > 0) * (1 + rng.poisson(1, n)) * 1.0}
    data |= {"visits": 1.0 + rng.poisson(2, n), "arm": rng.integers(2, size=n)}
    data["segment"] = rng.integers(9, size=n)
    metrics = ["mean(spend)", "mean(spend > 0)", "mean(items)", "sum(spend) / sum(visits)"]

    def one_arm(rows):
        spend, items, visits = (data[name][rows] for name in ("spend", "items", "visits"))
        for _ in range(0, B, 50):
            picks = rng.integers(len(spend), size=(50, len(spend)))
            drawn = spend[picks]
            means = drawn.mean(1), (drawn > 0).mean(1), items[picks].mean(1)
            yield *means, means[0] / visits[picks].mean(1)

    def numpy_loop():
        for segment in range(9):
            arms = [(data["segment"] == segment) & (data["arm"] == arm) for arm in (0, 1)]
            a, b = (np.hstack(list(one_arm(rows))) for rows in arms)
            np.quantile(b - a, [0.025, 0.975], axis=1)

    return lambda: load("howsure").compare(
        data, metrics, group="arm", by="segment", buckets=None
    ), numpy_loop


def experiment(library, arms, n=10**7):
    """With buckets, beside picking out each arm's values and Welch's t test."""
    arm = np.array(arms)[np.random.default_rng(0).integers(2, size=n)]
    data = {"x": columns(n)[0], "arm": arm}
    data = data if library == "NumPy" else load(library.lower()).DataFrame(data)

    def values(label):
        x, chosen = data["x"], data["arm"] == label
        return np.asarray(x.filter(chosen) if library == "Polars" else x[chosen])

    return (
        lambda: load("howsure").compare(data, "mean(x)", group="arm"),
        lambda: load("scipy.stats").ttest_ind(*map(values, arms), equal_var=False),
    )


def bucketed(verb, asked, n=10**6, **options):
    """With buckets, beside howsure's own draws of every unit."""
    (x, y), rng = columns(n), np.random.default_rng(0)
    data = {"x": x, "y": y, "z": rng.normal(size=n), "truth": x > np.median(x)}
    data["user"] = rng.integers(n // 20, size=n)

    def call(buckets):
        return getattr(load("howsure"), verb)(data, asked, buckets=buckets, **options)

    return partial(call, "auto"), partial(call, None)


def command_line():
    script = (
        "import numpy, pandas, scipy.stats, sys; x = pandas.read_csv(sys.argv[1]).body_mass_g;"
        "print(scipy.stats.bootstrap((x.dropna(),), numpy.mean).confidence_interval)"
    )
    commands = [_ci(), [sys.executable, "-c", script, PENGUINS]]
    return [partial(subprocess.run, each, check=True, capture_output=True) for each in commands]


def _ci(statistic="mean(body_mass_g)"):
    return [shutil.which("howsure", path=Path(sys.executable).parent), "ci", PENGUINS, statistic]


# Name, peer, target, and the calls to time: ours, then the peer's at each of its settings.
JOBS = [
    ("mean, n = 1e3", "foostrap", 3, partial(against_foostrap, "mean", "mean", 1000)),
    ("mean, n = 1e5", "foostrap", 5, partial(against_foostrap, "mean", "mean", 10**5)),
    ("mean, n = 3e6", "foostrap", 10, partial(against_foostrap, "mean", "mean", 3 * 10**6, 999)),
    ("mean, BCa, n = 2e4", "foostrap", 3,
     partial(against_foostrap, "mean", "mean", 20_000, B, "BCa")),
    ("mean, defaults, n = 5e3", "SciPy", 15, partial(defaults, 5000)),
    ("median, n = 1e5", "foostrap", 200, partial(against_foostrap, "median", "quantile", 10**5)),
    ("0.9 quantile, n = 1e5", "foostrap", 200,
     partial(against_foostrap, "quantile(0.9)", "quantile", 10**5, q=0.9)),
    ("correlation, n = 1e5", "foostrap", 3, partial(against_foostrap, "corr", "pearson", 10**5)),
    ("ratio, n = 1e5", "foostrap", 3, partial(against_foostrap, "sum(x) / sum(y)", "ratio", 10**5)),
    ("vectorized function, n = 1e3", "SciPy", 2.5, partial(vectorized, 1000)),
    ("permutation test, n = 2e4", "SciPy", 50, partial(permutation, 20_000)),
    ("permutation test, n = 2e4", "coin", 10, partial(coin, 20_000)),
    ("stationary blocks, n = 1e5", "tsbootstrap", 10, partial(blocks, 10**5)),
    ("AUC, n = 2e4", "rapidstats", 15, partial(auc, 20_000)),
    ("A/B readout, n = 1e5", "NumPy", 10, partial(readout, 10**5)),
    ("howsure ci, whole process", "pandas and SciPy", 1.3, command_line),
]  # fmt: skip
JOBS += [
    (f"{name}, defaults, n = 30", peer, 1, partial(list, [ours, *theirs]))
    for name, (ours, peers) in SMALL.items()
    for peer, theirs in peers.items()
]
JOBS += [
    (f"buckets, compare, {library}, {kind} arms, n = 1e7", "t test", 0.33,
     partial(experiment, library, arms))
    for library in ("NumPy", "pandas", "Polars")
    for kind, arms in (("integer", [0, 1]), ("text", ["control", "treated"]))
]  # fmt: skip
JOBS += [
    (f"buckets, {name}, n = 1e6", "every unit", 10, calls)
    for name, calls in {
        "auc": partial(bucketed, "bootstrap", "auc(truth, y)"),
        "trimmed mean": partial(bucketed, "bootstrap", "trimmed_mean(x)"),
        "clustered median": partial(bucketed, "bootstrap", "median(x)", cluster="user"),
        "regression": partial(bucketed, "regression", "y ~ x + z"),
    }.items()
]


def best_time(call):
    """The best of at least two runs and two seconds. The first may compile, so it never wins."""
    if isinstance(call, list):
        return float(subprocess.run(call, capture_output=True, text=True, check=True).stdout)
    times = []
    while len(times) < 2 or sum(times[1:]) < 2:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def timed_apart(python, job, settings):
    """The best time over these of a job's calls. One that crashes is tried again, then left out."""
    times = []
    for place in settings:
        command = [python, __file__, "--one", str(job), str(place)]
        runs = (subprocess.run(command, capture_output=True, text=True) for _ in range(5))
        times += [float(run.stdout) for run in islice((r for r in runs if not r.returncode), 1)]
    return min(times, default=float("nan"))


def report_limits():
    with tempfile.TemporaryDirectory() as empty:
        run = partial(subprocess.run, _ci(), capture_output=True, check=True)
        started = time.perf_counter()
        run(env=os.environ | {"NUMBA_CACHE_DIR": empty})
        print(f"\nFirst `howsure ci`, compiling: {time.perf_counter() - started:.1f} s")
    x = columns(30)[0]
    small = best_time(lambda: load("howsure").bootstrap(x, resamples=999))
    print(f"Mean of 30 rows, 999 resamples: {1000 * small:.2f} ms")
    bootstrap, x = (
        partial(load("howsure").bootstrap, resamples=999, buckets=None),
        columns(2 * 10**6)[0],
    )
    bca, plain = (best_time(partial(bootstrap, x, method=m)) for m in ("bca", "percentile"))
    print(f"Mean of 2e6 rows, 999 resamples: BCa {bca:.2f} s, percentile {plain:.2f} s")
    study = best_time(lambda: load("howsure").coverage("expon", n=100, experiments=10_000))
    print(f"Coverage of three methods, 10,000 experiments of n = 100: {study:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help="parts of the names of the jobs to run")
    parser.add_argument("--peers", default=sys.executable, help="a Python that has the peers")
    parser.add_argument("--one", nargs=2, type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.one:
        return print(best_time(JOBS[arguments.one[0]][3]()[arguments.one[1]]))
    print("| Job | Peer | Its time | howsure | Ratio | Target |\n|---|---|---|---|---|---|")
    for job, (name, peer, target, calls) in enumerate(JOBS):
        if any(part in name for part in arguments.jobs or [""]):
            ours = timed_apart(sys.executable, job, [0])
            theirs = timed_apart(arguments.peers, job, range(1, len(calls())))
            times = f"{1000 * theirs:,.1f} ms | {1000 * ours:,.1f} ms | {theirs / ours:,.2f}x"
            print(f"| {name} | {peer} | {times} | {target}x |", flush=True)
    return report_limits() if not arguments.jobs or "limits" in arguments.jobs else None


if __name__ == "__main__":
    main()
