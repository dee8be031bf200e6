"""Time `power` beside tea-tasting's `simulate`: 1,000 experiments from simulated revenue.

python benchmarks/power.py [ROWS [EXPERIMENTS_OF_TEA_TASTING]]

Its time is in proportion to the experiments, so fewer may be run, and are then scaled to 1,000.
"""

import sys
import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tea_tasting as tt

import howsure as hs

LIFT = 0.05


def treat(table):
    place = table.schema.get_field_index("spend")
    return table.set_column(place, "spend", pc.multiply(table["spend"], 1 + LIFT))


def by_howsure(history, experiments):
    n = len(history) // 2
    return hs.power(history, "mean(spend)", lift=LIFT, n=n, experiments=experiments, seed=1).power


def by_tea_tasting(history, experiments):
    found = tt.Experiment(spend=tt.Mean("spend")).simulate(history, experiments, rng=1, treat=treat)
    return np.mean([each["spend"].pvalue < 0.05 for each in found])


def main(rows=200_000, theirs=1000):
    rng = np.random.default_rng(0)
    history = pa.table({"spend": rng.lognormal(3, 1, rows) * (rng.random(rows) < 0.2)})
    seconds = []
    for plan, warm, count in ((by_howsure, 100, 1000), (by_tea_tasting, 2, theirs)):
        plan(history, warm)
        start, cpu = time.perf_counter(), time.process_time()
        power = plan(history, count)
        seconds.append((time.perf_counter() - start) * 1000 / count)
        cpu = (time.process_time() - cpu) * 1000 / count
        print(f"{plan.__name__}: power {power:.3f} in {seconds[-1]:.2f} s ({cpu:.2f} s of CPU)")
    print(f"{seconds[1] / seconds[0]:.0f} times as fast")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
