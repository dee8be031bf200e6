"""Time and memory on simulated Parquet files, with each worker's memory capped.

Run: python benchmarks/scaling.py [ROWS] [RESAMPLES]

The files take 32 bytes a row in a temporary folder, which is removed afterwards.
"""

import logging
import os
import sys
import tempfile
import threading
import time
import warnings
from pathlib import Path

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


def measure(client: Client, data: object, statistic: str, **options: object) -> tuple[float, float]:
    """Seconds, and the most megabytes that any worker held meanwhile."""
    pids = set(client.run(os.getpid).values())
    workers, peak, done = [psutil.Process(pid) for pid in pids], [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            peak[0] = max(peak[0], *(worker.memory_info().rss for worker in workers))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        start = time.perf_counter()
        hs.bootstrap(data, statistic, seed=1, progress=False, **options)
        seconds = time.perf_counter() - start
    finally:
        done.set()
        watcher.join()
    if pids != set(client.run(os.getpid).values()):
        raise SystemExit("A worker was restarted, so it went over its cap.")
    return seconds, peak[0] / 1e6


def report(client: Client, files: list[Path], resamples: int) -> None:
    def run(count: int, statistic: str, **options: object) -> float:
        seconds, peak = measure(client, dd.read_parquet(files[:count]), statistic, **options)
        each = seconds * WORKERS * 1e9 / (count * PARTITION)
        print(
            f"{statistic:26} {options!s:42} {count * PARTITION:>12,} rows {seconds:6.1f} s "
            f"{each:7.0f} core-ns a row {peak:5.0f} MB",
            flush=True,
        )
        return each

    ratio = "sum(spend) / sum(minutes)"
    for statistic in (ratio, "median(spend)"):  # Each worker loads its libraries and kernels.
        hs.bootstrap(dd.read_parquet(files[: 2 * WORKERS]), statistic, resamples=FEW)
    counts = [max(1, len(files) // part) for part in (10, 3, 1)]
    full = [run(count, "mean(spend)", resamples=resamples) for count in counts][-1]
    few = run(len(files), "mean(spend)", resamples=FEW)
    run(len(files), "median(spend)", resamples=9999)
    run(counts[0], ratio, resamples=resamples)
    run(counts[0], "mean(spend)", resamples=resamples, cluster="user")
    held = pd.concat(pd.read_parquet(f, columns=["spend"]) for f in files[: IN_MEMORY // PARTITION])
    hs.bootstrap(held[:10_000], resamples=FEW)
    seconds, _ = measure(client, held, "mean(spend)", resamples=resamples, workers=WORKERS)
    memory = seconds * WORKERS * 1e9 / len(held) / resamples
    drawing = (full - few) / (resamples - FEW)
    reading = few - FEW * drawing
    print(f"Each drawn row, whole call: {full / resamples:.3f} core-ns, and {memory:.3f} in memory")
    print(f"Ratio: {full / resamples / memory:.2f}")
    print(f"Model: seconds = rows x ({reading:.0f} + {drawing:.3f} x resamples) ns / cores")
    for cores, drawn in ((8, 999), (8, 9999), (256, 999), (256, 9999)):
        minutes = 10 * (reading + drawing * drawn) / cores / 60
        print(f"Predicted for 1e10 rows, {drawn} resamples, {cores} cores: {minutes:.1f} minutes")


def main(rows: int = 100_000_000, resamples: int = 1999) -> None:
    warnings.simplefilter("ignore", hs.HowsureWarning)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number:05}.parquet") for number in range(rows // PARTITION)]
        for number, file in enumerate(files):
            simulate(number).to_parquet(file, use_dictionary=False, compression=None)
        size = sum(file.stat().st_size for file in files)
        print(f"{size / 1e9:.1f} GB in {len(files)} files; {WORKERS} workers capped at {CAP}")
        cluster = LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=CAP,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=folder,
            silence_logs=logging.ERROR,
        )
        with cluster, Client(cluster) as client:
            report(client, files, resamples)


if __name__ == "__main__":
    main(*(int(float(argument)) for argument in sys.argv[1:]))
