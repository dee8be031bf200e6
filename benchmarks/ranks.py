"""Time `rank` beside the same step-down intervals in vectorized NumPy, on simulated 0/1 scores.

python benchmarks/ranks.py [MODELS ITEMS]
"""

import sys
import time

import numpy as np
import polars as pl

import howsure as hs

B = 9999


def in_numpy(scores, rng):
    """`scores` has a row for each item and a column for each model."""
    n, k = scores.shape
    picks = rng.integers(n, size=(B, n)) + n * np.arange(B)[:, None]
    counts = np.bincount(picks.ravel(), minlength=B * n).reshape(B, n).astype(float)
    means = scores.mean(axis=0)
    deviations = scores.T @ counts.T / n - means[:, None]
    covariance = np.cov(deviations)
    errors = np.sqrt(np.add.outer(*[np.diag(covariance)] * 2) - 2 * covariance + np.eye(k))
    t, above = np.subtract.outer(means, means) / errors, np.zeros((k, k), bool)
    while True:
        weights, largest = ~above / errors, np.zeros(B)
        for i in range(k):
            own = (deviations[i] - deviations) * weights[i, :, None]
            np.maximum(largest, own.max(axis=0), out=largest)
        if not (new := (t > np.quantile(largest, 0.95)) & ~above).any():
            break
        above |= new
    own_intervals = np.quantile(deviations, [0.025, 0.975], axis=1) + means
    return 1 + above.sum(axis=0), k - above.sum(axis=1), own_intervals


def main(models=50, items=1000):
    rng = np.random.default_rng(0)
    ability = np.linspace(0, 1, models) + rng.normal(size=(items, 1))
    scores = 1.0 * (ability + rng.normal(size=ability.shape) > 0)
    item, model = np.indices(scores.shape).reshape(2, -1)
    names = pl.Series([f"model-{i}" for i in range(models)])
    table = pl.DataFrame({"model": names[model], "item": item, "correct": scores.ravel()})
    jobs = {
        "howsure": lambda: hs.rank(table, "mean(correct)", group="model", cluster="item", seed=1),
        "NumPy": lambda: in_numpy(scores, rng),
    }
    times, found = {name: [] for name in jobs}, {}
    for _ in range(8):
        for name, job in jobs.items():
            start = time.perf_counter(), time.process_time()
            found[name] = job()
            times[name].append((time.perf_counter() - start[0], time.process_time() - start[1]))
    ours, theirs = (np.min(each, axis=0) for each in times.values())
    print(f"{models} models on {items:,} items, best of 8")
    for clock, a, b in zip(("Wall", "Processor"), ours, theirs, strict=True):
        print(f"{clock}: howsure {a:.3f} s, NumPy {b:.3f} s, {b / a:.1f}x")
    width = np.mean([row.rank_high - row.rank_low + 1 for row in found["howsure"]])
    low, high, _ = found["NumPy"]
    print(f"Mean width in ranks: howsure {width:.1f}, NumPy {np.mean(high - low + 1):.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
