"""Time an ROC band of 20,000 simulated rows at 101 points, beside a scikit-learn loop.

python benchmarks/roc_band.py
"""

import time

import numpy as np
from sklearn.metrics import roc_curve

import howsure as hs

ROWS, RESAMPLES, LOOPED = 20_000, 9999, 200  # The loop's time is scaled up from so many.


def seconds(work):
    """The least of three runs: by the clock, and of processor time."""
    found = []
    for _ in range(3):
        start = np.array([time.perf_counter(), time.process_time()])
        work()
        found.append([time.perf_counter(), time.process_time()] - start)
    return np.min(found, axis=0)


def main():
    rng, grid = np.random.default_rng(1), np.linspace(0, 1, 101)
    y = rng.random(ROWS) < 0.3
    score = rng.normal(size=ROWS) + y

    def loop():
        for _ in range(LOOPED):
            rows = rng.integers(0, ROWS, ROWS)
            np.interp(grid, *roc_curve(y[rows], score[rows])[:2])

    own = seconds(lambda: hs.curve((y, score), "roc", grid=grid, resamples=RESAMPLES, seed=1))
    peer = seconds(loop) * RESAMPLES / LOOPED
    for name, ours, theirs in zip(("Clock", "Processor"), own, peer, strict=True):
        print(f"{name}: {ours:.2f} s, against {theirs:.1f} s: {theirs / ours:.0f}x")


if __name__ == "__main__":
    main()
