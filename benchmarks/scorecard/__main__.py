"""Coverage, power and size of the defaults, for each family of statistic, design and verb.

    python benchmarks/scorecard [--set held-out|tuning] [--grid] [--data FOLDER] [--only PATTERN]

Each size of a cell is run on one simulated population, and its last on one real one. They are
dealt out in turn; --every runs them all. docs/coverage.md says what each column means.
"""

import argparse
import pickle
import re
import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from cells import CELLS
from grid import GRID
from joblib import Parallel, delayed
from populations import SETS, Real
from trials import Run, experiments, measures

COLUMNS = {  # With their decimals.
    "coverage": 1, "too low": 1, "too high": 1, "size": 1, "width": 2, "power below": 0,
    "power above": 0, "power": 2, "rival": 0, "error": 2, "agreement": 1, "doubted": 1,
    "refused": 1,
}  # fmt: skip
SOUND_UNITS = 30


def runs(families, part, folder, every):
    real = [name for name, each in SETS[part].items() if isinstance(each, Real)]
    simulated = [name for name in SETS[part] if name not in real]
    for family, cells in families.items():
        for cell in cells:
            first = zlib.crc32(f"{cell.name} {cell.design.name}".encode())
            pairs = [(n, simulated) for n in cell.sizes] + [(cell.sizes[-1], real)] * bool(folder)
            for turn, (n, names) in enumerate(pairs, first):
                for name in names if every else [names[turn % len(names)]]:
                    yield Run(family, cell, n, part, name)


def scored(run, folder, count, cache):
    kept = cache and cache / re.sub(r"[^\w.]+", "-", f"{run.family} {run.name} {count}.pickle")
    if kept and kept.exists():
        found = pickle.loads(kept.read_bytes())
    else:
        found = experiments(run, folder, count)
        if kept:
            kept.write_bytes(pickle.dumps(found))
    if found is None:
        print(f"Left out {run.name}, which has no true value.", file=sys.stderr)
        return None
    with np.errstate(all="ignore"):
        cell = f"{run.cell.name}; {run.cell.design.name}; {run.cell.variant}"
        return {"family": run.family, "cell": cell, "run": run.name, "n": run.n} | measures(found)


def against_one_rival(runs):
    """The power in each of a cell's runs, over that of the best method that holds in them all."""
    ratios = pd.DataFrame(list(runs), index=runs.index).dropna(axis="columns")
    return ratios[ratios.mean().idxmin()] if len(ratios.columns) else pd.Series(np.nan, runs.index)


def line(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(*names):
    print()
    line(*names)
    print("|---" * len(names) + "|")


def shown(value, decimals):
    return value if isinstance(value, str) else "" if pd.isna(value) else f"{value:.{decimals}f}"


def summary(name, table):
    sound = table[table["holds"].eq(True) & (table["n"] >= SOUND_UNITS)]
    line(
        name,
        str(len(table)),
        shown((table["coverage"] - 95).abs().mean(), 2),
        shown((table["BCa coverage"] - 95).abs().mean(), 2),
        shown(table["coverage"].min(), 1),
        str((table["coverage"] < 92).sum()),
        shown(table["power"].median(), 2),
        f"{(table['power'] < 0.9).sum()} of {table['power'].count()}",
        f"{(table['one rival'] < 0.9).sum()} of {table['one rival'].count()}",
        shown(sound["doubted"].mean(), 1),
    )


def report(table):
    intervals = table[table["coverage"].notna()].copy()
    by_cell = intervals.groupby(["family", "cell"])["against"]
    intervals["one rival"] = by_cell.transform(against_one_rival).astype(float)
    heading(
        "Family", "Runs", "Distance", "BCa's", "Least coverage", "Under 92", "Median power",
        "Power under 0.9", "The same, one rival", "Sound, doubted",
    )  # fmt: skip
    for family, own in intervals.groupby("family", sort=False):
        summary(family, own)
    summary("**All**", intervals)
    if (is_shape := intervals["family"] == "Shape").any():
        summary("**All but shape**", intervals[~is_shape])
    short = intervals[intervals["coverage"] < 92]
    print(f"\nRuns under 92% with most results doubted: {(short['doubted'] > 50).sum()}")
    print(f"Least agreement with the logarithm: {shown(table['agreement'].min(), 1)}")
    print(f"Greatest size of a test: {shown(table['size'].max(), 1)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", default="held-out", choices=SETS)
    parser.add_argument("--grid", action="store_true", help="every statistic under every design")
    parser.add_argument("--data", help="a folder with the files that populations.py names")
    parser.add_argument("--only", default="", help="a pattern in 'family; cell; design; n; ...'")
    parser.add_argument("--every", action="store_true", help="each cell on every population")
    parser.add_argument("--experiments", type=int, default=1000)
    parser.add_argument("--cache", type=Path, help="a folder that keeps finished runs")
    parser.add_argument("--jobs", type=int, default=1)
    asked = parser.parse_args()
    if asked.cache:
        asked.cache.mkdir(parents=True, exist_ok=True)
    jobs = (
        delayed(scored)(run, asked.data, asked.experiments, asked.cache)
        for run in runs(GRID if asked.grid else CELLS, asked.set, asked.data, asked.every)
        if re.search(asked.only, f"{run.family}; {run.name}")
    )
    rows = []
    heading("Cell; design; units; population", *COLUMNS)
    for row in filter(None, Parallel(asked.jobs, return_as="generator")(jobs)):
        rows.append(row)
        line(row["run"], *(shown(row.get(name), decimals) for name, decimals in COLUMNS.items()))
    others = ["family", "cell", "n", "holds", "BCa coverage", "against"]
    report(pd.DataFrame(rows, columns=[*others, *COLUMNS]))


if __name__ == "__main__":
    main()
