"""How the time and memory of every job of `jobs.py` grow, from n rows to ten times as many.

    python benchmarks/growth.py [--rows 2000000] [--shape continuous] [JOB...]

Each run has a process of its own, which holds only the columns in use, and takes 39 resamples. The
time is the better of two calls, as a virtual machine can be slow to hand over fresh memory. The
peak allowed is 400 MB, four times those columns, and the replicates. It needs Linux.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import timeit
import warnings
from pathlib import Path

import numpy as np
from jobs import JOBS, SHAPES, chosen, table

RESAMPLES = 39


def measure(job, folder):
    """Seconds, and the process's peak in megabytes."""
    data = {name: np.load(Path(folder) / f"{name}.npy") for name in job.columns}
    job({name: column[:10_000] for name, column in data.items()}, RESAMPLES)  # Loads the kernels.
    seconds = min(timeit.repeat(lambda: job(data, RESAMPLES), number=1, repeat=2))
    status = Path("/proc/self/status").read_text()
    return seconds, int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


def allowed(job, n):
    """Megabytes. The jackknife's replicates are a value and an influence for each row and term."""
    replicates = 2 * len(job.statistic) if job.verb == "jackknife" else 0
    return 400 + 8 * n * (4 * len(job.columns) + replicates) / 1e6


def measured_apart(name, folder):
    output = subprocess.check_output([sys.executable, __file__, "--one", name, folder], text=True)
    return [float(number) for number in output.split()]


def save(data, folder):
    for name, column in data.items():
        np.save(Path(folder) / name, column)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help="parts of the names of the jobs to run")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--shape", choices=SHAPES, default="continuous")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.one:
        print(*measure(JOBS[arguments.one[0]], arguments.one[1]))
        return
    n = arguments.rows
    print(f"| Job | {n:,} rows | {10 * n:,} rows | Time grows | Allowed |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        save(table(arguments.shape, n), small)
        save(table(arguments.shape, 10 * n), large)
        for name, job in chosen(arguments.jobs).items():
            runs = [measured_apart(name, folder) for folder in (small, large)]
            cells = [f"{seconds:.2f} s, {peak:,.0f} MB" for seconds, peak in runs]
            most = allowed(job, 10 * n)
            verdict = f"{most:,.0f} MB" + " (over)" * (runs[1][1] > most)
            growth = f"{runs[1][0] / runs[0][0]:.1f}x"
            print(f"| {name} | " + " | ".join([*cells, growth, verdict]) + " |", flush=True)


if __name__ == "__main__":
    main()
