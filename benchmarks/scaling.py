"""Time and memory on simulated Parquet files, with each worker's memory capped.

Run: python benchmarks/scaling.py [ROWS] [RESAMPLES]

The files take 32 bytes a row in a temporary folder, which is removed afterwards.
"""

import itertools
import logging
import os
import statistics
import sys
import tempfile
import threading
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster

import howsure as hs

PARTITION = 1_000_000
WORKERS, CAP = 2, "700MB"
IN_MEMORY = 10_000_000
FEW = 39  # The fewest resamples that a 95% interval allows.


def simulate(number: int) -> pd.DataFrame:
    random = np.random.default_rng(number)
    return pd.DataFrame(
        {
            "spend": random.lognormal(3, 1, PARTITION),
            "minutes": random.gamma(2, 5, PARTITION),
            "score": random.normal(size=PARTITION),
            "user": random.integers(0, 1_000_000, PARTITION),
        }
    )


class Cost(NamedTuple):
    seconds: float
    processor: float  # Seconds, over the workers and this process, which holds the scheduler.
    megabytes: float  # The most that any worker held.


def measure(client: Client, data: object, statistic: str, **options: object) -> Cost:
    pids = set(client.run(os.getpid).values())
    workers, peak, done = [psutil.Process(pid) for pid in pids], [0], threading.Event()

    def clocks() -> np.ndarray:
        used = sum(sum(worker.cpu_times()[:2]) for worker in workers)
        return np.array([time.perf_counter(), time.process_time() + used])

    def watch() -> None:
        while not done.wait(0.05):
            peak[0] = max(peak[0], *(worker.memory_info().rss for worker in workers))

    watcher, start = threading.Thread(target=watch), clocks()
    watcher.start()
    try:
        hs.bootstrap(data, statistic, seed=1, progress=False, **options)
    finally:
        done.set()
        watcher.join()
    if pids != set(client.run(os.getpid).values()):
        raise SystemExit("A worker was restarted, so it went over its cap.")
    return Cost(*(clocks() - start), peak[0] / 1e6)


def report(client: Client, files: list[Path], resamples: int) -> None:
    def run(data: object, rows: int, statistic: str, **options: object) -> np.ndarray:
        """Nanoseconds for each row: of the clock on all cores, and of processor time."""
        cost = measure(client, data, statistic, **options)
        print(
            f"{statistic:26} {options!s:40} {rows:>12,} rows {cost.seconds:6.1f} s "
            f"{cost.processor:6.1f} processor s {cost.megabytes:5.0f} MB",
            flush=True,
        )
        return np.array([cost.seconds * WORKERS, cost.processor]) * 1e9 / rows

    def on_files(count: int, statistic: str, **options: object) -> np.ndarray:
        return run(dd.read_parquet(files[:count]), count * PARTITION, statistic, **options)

    ratio, counts = "sum(spend) / sum(minutes)", [max(1, len(files) // k) for k in (5, 2, 1)]
    for statistic in (ratio, "median(spend)"):  # Each worker loads its libraries and kernels.
        hs.bootstrap(dd.read_parquet(files[: 4 * WORKERS]), statistic, resamples=FEW)
    full = [on_files(count, "mean(spend)", resamples=resamples) for count in counts][-1]
    few = on_files(len(files), "mean(spend)", resamples=FEW)
    on_files(len(files), "median(spend)", resamples=9999)
    on_files(counts[0], ratio, resamples=resamples)
    on_files(len(files), "mean(spend)", resamples=resamples, cluster="user")
    held = pd.concat(pd.read_parquet(f, columns=["spend"]) for f in files[: IN_MEMORY // PARTITION])
    hs.bootstrap(held[:10_000], resamples=FEW)
    print("In memory:")
    memory = run(held, len(held), "mean(spend)", resamples=resamples, workers=WORKERS)
    for clock, costs in zip(
        ("clock", "processor"), zip(full, few, memory, strict=True), strict=True
    ):
        print(f"By {clock} time:")
        model(*costs, resamples)


def model(full: float, few: float, memory: float, resamples: int) -> None:
    drawing = (full - few) / (resamples - FEW)
    reading = few - FEW * drawing
    print(
        f"  {full / resamples:.3f} ns for each drawn row, whole call: "
        f"{full / memory:.2f} times the {memory / resamples:.3f} in memory"
    )
    print(f"  time = rows x ({reading:.0f} + {drawing:.3f} x resamples) ns / cores")
    for cores, drawn in itertools.product((8, 256), (999, 9999)):
        minutes = 10 * (reading + drawing * drawn) / cores / 60
        print(f"  predicted for 1e10 rows, {drawn} resamples, {cores} cores: {minutes:.1f} minutes")


def time_a_function() -> None:
    """A statistic in pure Python, which threads cannot speed up."""
    data = np.random.default_rng(0).normal(size=200)

    def walsh(x: np.ndarray) -> float:
        values = x.tolist()
        return statistics.median((a + b) / 2 for a, b in itertools.combinations(values, 2))

    for workers in (1, WORKERS):
        start = time.perf_counter()
        hs.bootstrap(data, walsh, method="percentile", resamples=4999, workers=workers, seed=1)
        print(f"Pure Python, workers={workers}: {time.perf_counter() - start:.1f} s")


def capped(folder: str) -> LocalCluster:
    return LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        memory_limit=CAP,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=folder,
        silence_logs=logging.ERROR,
    )


def main(rows: int = 100_000_000, resamples: int = 1999) -> None:
    warnings.simplefilter("ignore", hs.HowsureWarning)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number:05}.parquet") for number in range(rows // PARTITION)]
        for number, file in enumerate(files):
            simulate(number).to_parquet(file, use_dictionary=False, compression=None)
        size = sum(file.stat().st_size for file in files)
        print(f"{size / 1e9:.1f} GB in {len(files)} files; {WORKERS} workers capped at {CAP}")
        with capped(folder) as cluster, Client(cluster) as client:
            report(client, files, resamples)
    time_a_function()


if __name__ == "__main__":
    main(*(int(float(argument)) for argument in sys.argv[1:]))
