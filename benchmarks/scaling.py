"""Time and memory on lazy tables of simulated Parquet, which is removed afterwards.

python benchmarks/scaling.py speed [SRC]   20 million rows, beside each engine's own query.
                                           With SRC, Dask is timed on that source tree too.
python benchmarks/scaling.py memory        100 million rows (2.5 GB), under a cap of 1 GB.
python benchmarks/scaling.py function      A function in pure Python, on one core and on two.
"""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
import polars as pl
import psutil

import howsure as hs

PARTITION = 1_000_000
CAP = 1e9  # Bytes. A job that holds more is stopped.
JOBS = {
    "means": lambda data: hs.compare(data, "mean(spend)", group="arm", seed=1),
    "clusters": lambda data: hs.compare(data, "mean(spend)", group="arm", cluster="user", seed=1),
    "median": lambda data: hs.bootstrap(data, "median(spend)", seed=1),
    "regression": lambda data: hs.regression(data, "spend ~ minutes + arm", seed=1),
}


@contextmanager
def simulated(rows: int) -> Iterator[str]:
    """A million users, each in one arm."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(rows // PARTITION):
            random = np.random.default_rng(number)
            frame = pl.DataFrame(
                {
                    "spend": random.lognormal(3, 1, PARTITION),
                    "minutes": random.gamma(2, 5, PARTITION),
                    "user": random.integers(0, 1_000_000, PARTITION),
                }
            )
            arm = pl.when(pl.col("user") % 2 == 0).then(pl.lit("old")).otherwise(pl.lit("new"))
            frame.with_columns(arm=arm).write_parquet(f"{folder}/{number:05}.parquet")
        yield folder


def opened(engine: str, folder: str) -> object:
    if engine == "duckdb":
        import duckdb

        return duckdb.read_parquet(f"{folder}/*.parquet")
    if engine == "dask":
        import dask.dataframe as dd

        return dd.read_parquet(folder)
    return pl.scan_parquet(folder)


def best(call: Callable[[], object], runs: int = 3) -> tuple[float, float]:
    """The least wall time of some runs, and the least processor time."""
    times = []
    for _ in range(runs):
        start = time.perf_counter(), time.process_time()
        call()
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    return tuple(np.min(times, axis=0).tolist())


def speed(other: str | None = None) -> None:
    with simulated(20_000_000) as folder:
        duck, polars = opened("duckdb", folder), opened("polars", folder)
        moments = pl.col("spend").mean().alias("mean"), pl.col("spend").var()
        own = {
            "duckdb": (duck, lambda: duck.aggregate("arm, avg(spend), var_samp(spend)").fetchall()),
            "polars": (polars, lambda: polars.group_by("arm").agg(moments).collect()),
        }
        for engine, (data, query) in own.items():
            plain, ours = best(query), best(lambda data=data: JOBS["means"](data))
            print(
                f"{engine}: {ours[0]:.2f} s ({ours[1]:.2f} of processor), beside {plain[0]:.2f} s "
                f"({plain[1]:.2f}) for its own mean and variance by group"
            )
        for source, runs in [(None, "3"), (other, "1")][: 1 + bool(other)]:
            print(f"dask, {source or 'this source'}: ", end="", flush=True)
            path = {"PYTHONPATH": source} if source else {}
            command = [sys.executable, __file__, "timed", "dask", "means", folder, runs]
            subprocess.run(command, env=os.environ | path, check=True)


def timed(engine: str, job: str, folder: str, runs: str = "1") -> None:
    JOBS[job](opened("polars", f"{folder}/00000.parquet").head(2000).collect())  # Loads kernels.
    data = opened(engine, folder)
    print("{:.1f} s ({:.1f} of processor)".format(*best(lambda: JOBS[job](data), int(runs))))


def capped(name: str, *arguments: str) -> None:
    """Run Python in a process of its own, and watch its resident memory."""
    peak, start = 0, time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with psutil.Popen([sys.executable, *arguments], **pipes) as run:
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, run.memory_info().rss)
            if peak > CAP:
                run.kill()
            time.sleep(0.02)
        said = run.stdout.read().strip()
    whole = f"{time.perf_counter() - start:.1f} s for the whole command"
    outcome = f"FAILED {said}" if run.returncode else said if "timed" in arguments else whole
    print(f"{name:20} {peak / 1e6:5.0f} MB  {outcome}", flush=True)


def memory(rows: str = "1e8") -> None:
    with simulated(int(float(rows))) as folder:
        means = [(engine, "means") for engine in ("duckdb", "polars", "dask")]
        for engine, job in [*means, *(("duckdb", job) for job in list(JOBS)[1:])]:
            capped(f"{engine} {job}", __file__, "timed", engine, job, folder)
        capped("shell means", "-m", "howsure", "compare", folder, "mean(spend)", "--group", "arm")


def function() -> None:
    """A statistic in pure Python, which threads cannot speed up."""
    data = np.random.default_rng(0).normal(size=200)

    def walsh(x: np.ndarray) -> float:
        values = x.tolist()
        return statistics.median((a + b) / 2 for a, b in itertools.combinations(values, 2))

    for workers in (1, 2):
        start = time.perf_counter()
        hs.bootstrap(data, walsh, method="percentile", resamples=4999, workers=workers, seed=1)
        print(f"Pure Python, workers={workers}: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore", hs.HowsureWarning)
    commands = {command.__name__: command for command in (speed, memory, function, timed)}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])
