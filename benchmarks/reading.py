"""Time the reading of simulated CSV files beside Polars' own reader.

Run: python benchmarks/reading.py [ROWS]
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from howsure import HowsureWarning
from howsure.files import ReadOptions, open_table, read

REPEATS = 7


def simulate(rows: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "user": np.arange(rows),
            "arm": pl.Series(["control", "treatment"]).gather(random.integers(0, 2, rows)),
            "spend": random.lognormal(3, 1, rows).round(2),
            "visits": random.poisson(4, rows),
            "score": random.normal(size=rows).round(4),
            "country": pl.Series(["DE", "US", "FR"]).gather(random.integers(0, 3, rows)),
        }
    )


def best_times(tasks: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Tasks take turns, so that a busy spell slows all of them."""
    best = dict.fromkeys(tasks, float("inf"))
    for _ in range(REPEATS):
        for name, task in tasks.items():
            start = time.perf_counter()
            task()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def compare(path: Path) -> None:
    def load_one() -> object:
        return open_table(path, ReadOptions()).load({"spend": "any"})

    def load_two() -> object:
        return open_table(path, ReadOptions()).load({"spend": "any", "arm": "label"})

    assert read(path).equals(pl.read_csv(path))
    times = best_times(
        {
            "Polars, all columns": lambda: pl.read_csv(path),
            "howsure, all columns": lambda: read(path),
            "Polars, two columns": lambda: pl.read_csv(path, columns=["spend", "arm"]),
            "howsure, two columns": load_two,
            "Polars, one column": lambda: pl.read_csv(path, columns=["spend"]),
            "howsure, one column": load_one,
        }
    )
    print(f"{'':22}{'seconds':>8}{'/ Polars, all':>15}{'/ Polars, same':>16}")
    for name, seconds in times.items():
        whole, same = times["Polars, all columns"], times[name.replace("howsure", "Polars")]
        print(f"{name:22}{seconds:8.3f}{seconds / whole:15.2f}{seconds / same:16.2f}")


def compare_typed(path: Path) -> None:
    """Dates are always parsed by howsure, and by Polars only if asked."""
    assert read(path).equals(pl.read_csv(path, try_parse_dates=True))
    times = best_times(
        {
            "Polars, dates as text": lambda: pl.read_csv(path),
            "Polars, dates parsed": lambda: pl.read_csv(path, try_parse_dates=True),
            "howsure": lambda: read(path),
        }
    )
    show("With a column each of dates, text ids and true/false", times)


def compare_untidy(frame: pl.DataFrame, clean: Path) -> None:
    """Polars cannot read these as they are, so each is set beside its time for the clean file."""
    header, _, body = frame.write_csv().partition("\n")
    texts = {
        "title and footnote": f"Visits\n\n{header}\n{body}\nSource: simulated\n",
        "blank lines": f"{header}\n" + body.replace("\n1000", "\n\n1000"),
        "a row of totals": f"{header}\n{body}Total,,1,2,3,\n",
        "decimal commas": frame.write_csv(separator=";", decimal_comma=True),
    }
    tasks: dict[str, Callable[[], object]] = {"Polars, clean": partial(pl.read_csv, clean)}
    for name, text in texts.items():
        path = clean.with_stem(name)
        path.write_text(text)
        tasks[name] = partial(read, path, totals="drop" if "totals" in name else None)
        assert frame.equals(tasks[name]())
    show("Untidy files", best_times(tasks))


def compare_wide(path: Path) -> None:
    numbers = np.random.default_rng(0).normal(size=(50, 2000)).round(4)
    pl.DataFrame(numbers, schema=[f"x{n}" for n in range(2000)]).write_csv(path)
    assert read(path).equals(pl.read_csv(path))
    tasks = {"Polars": partial(pl.read_csv, path), "howsure": partial(read, path)}
    show("2,000 columns of 50 rows", best_times(tasks))


def show(title: str, times: dict[str, float]) -> None:
    """Each time, and its ratio to the first."""
    print(f"\n{title}")
    for name, seconds in times.items():
        print(f"{name:22}{seconds:8.3f}{seconds / next(iter(times.values())):15.2f}")


def main() -> None:
    warnings.simplefilter("ignore", HowsureWarning)
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 5_000_000
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "clean.csv"
        frame = simulate(rows)
        frame.write_csv(path)
        print(f"{rows:,} rows, {path.stat().st_size / 1e6:.0f} MB, Polars {pl.__version__}")
        compare(path)
        compare_untidy(frame, path)
        frame.with_columns(
            day=pl.date(2020, 1, 1) + pl.duration(days=pl.col("user") // 5000),
            order=pl.format("order-{}", "user"),
            paid=pl.col("score") > 0,
        ).write_csv(path)
        compare_typed(path)
        compare_wide(path)


if __name__ == "__main__":
    main()
