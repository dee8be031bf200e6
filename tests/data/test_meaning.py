"""A column keeps its meaning through every verb: its order, its digits, its precision, its zone."""

import datetime as dt
import enum
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import howsure as hs
from howsure.data.table import to_table
from howsure.expressions.rows import evaluate
from howsure.expressions.syntax import parse

QUICK = {"seed": 1, "resamples": 199}
LEVELS = ["low", "medium", "high"]
Size = enum.Enum("Size", LEVELS)
NEW_YORK = ZoneInfo("America/New_York")


def value(data, statistic, **options):
    return hs.bootstrap(data, statistic, **QUICK, **options).estimate


def arrow_ordered(cells):
    codes = pa.array([LEVELS.index(cell) for cell in cells], pa.int8())
    return pa.DictionaryArray.from_arrays(codes, LEVELS, ordered=True)


@pytest.mark.parametrize(
    "ordered",
    [
        lambda cells: pd.Categorical(cells, LEVELS, ordered=True),
        lambda cells: pl.Series(cells, dtype=pl.Enum(LEVELS)),
        lambda cells: [Size[cell] for cell in cells],
        arrow_ordered,
    ],
)
def test_ordered_categories_keep_their_order(ordered):
    cells = ["high"] * 12 + ["low"] * 30 + ["medium"] * 18
    rank = np.array([LEVELS.index(cell) for cell in cells])
    y = rank + np.random.default_rng(0).normal(size=60)
    data = {"size": ordered(cells), "y": y, "rank": rank}
    assert value(data, "mean(size >= 'medium')") == 0.5
    segments = hs.bootstrap(data, "mean(y)", by="size", **QUICK)
    assert [each.n for each in segments] == [30, 18, 12]
    arms = hs.compare(data, "mean(y)", group="size", **QUICK)
    assert [(each.baseline, each.group) for each in arms] == [("low", "medium"), ("low", "high")]
    terms = [each.term for each in hs.regression(data, "y ~ size", **QUICK)]
    assert terms[1:] == ["size[T.medium]", "size[T.high]"]
    assert value(data, "auc(size, y)", where="rank > 0") == value(
        data, "auc(rank == 2, y)", where="rank > 0"
    )
    series = [hs.bootstrap(data, "mean(y)", time=time, **QUICK).low for time in ("size", "rank")]
    assert series[0] == series[1]
    with pytest.raises(hs.HowsureError, match="No level 'huge'"):
        value(data, "mean(size < 'huge')")


def test_a_group_that_lost_its_rows_keeps_its_place():
    size = pd.Categorical(LEVELS * 10, LEVELS, ordered=True)
    data = {"size": size, "y": np.where(size == "medium", np.nan, np.arange(30))}
    assert [e.group for e in hs.compare(data, "mean(y)", group="size", **QUICK)] == LEVELS[1:]


def test_numbers_may_have_an_order_of_their_own():
    grade = pd.Categorical([1, 2, 2, 3] * 5, [3, 2, 1], ordered=True)
    assert value(grade, "mean(x > 3)") == (grade > 3).mean() == 0.75
    assert value(grade, "mean(x)") == 2


def test_two_orders_do_not_compare():
    a, b = (pd.Categorical(LEVELS * 4, order, ordered=True) for order in (LEVELS, LEVELS[::-1]))
    assert value((a, b), "mean(x == y)") == 1
    with pytest.raises(hs.HowsureError, match="same categories"):
        value((a, b), "mean(x < y)")


@pytest.mark.parametrize(("dtype", "scale"), [(np.float32, 10), (np.float16, 10), (np.float32, 3)])
@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_narrow_floats_tie_as_whole_numbers_do(dtype, scale, statistic):
    before = np.array([361, 361, 369, 368, 377, 376, 371, 370, 361, 363])
    after = np.array([362, 362, 369, 369, 378, 376, 372, 369, 364, 364])

    def p_values(before, after):
        groups = {"before": before, "after": after}
        tests = [hs.permutation_test(groups, statistic, pair=pair, seed=1) for pair in (True, None)]
        tests.append(hs.permutation_test(groups, lambda x: getattr(np, statistic)(x), pair=True))
        tests.append(hs.permutation_test(groups, f"{statistic}(after - before)"))
        return [test.p_value for test in tests]

    assert p_values(dtype(before / scale), dtype(after / scale)) == p_values(before, after)


def test_float32_meets_constants_at_its_own_precision():
    x = np.repeat(np.float32([0.1, 0.3, 0.5, 0.7, 0.9]), 4)
    assert value(x, "mean(x >= 0.7)") == value(x, "mean(x * 10 >= 7)") == 0.4
    assert value(x, "mean(x + 0.1 == 0.8)") == value(x, "mean(x == 7 / 10)") == 0.2
    assert value(x, "max") == 0.9
    noise = np.random.default_rng(0).normal(size=50).astype(np.float32)
    assert value(noise, "max") == float(noise.max())


@pytest.mark.parametrize(
    "long",
    [
        lambda ids: [None if i is None else 10**25 + i for i in ids],
        lambda ids: [np.nan if i is None else 2**60 + i for i in ids],
        lambda ids: [None if i is None else Decimal(f"{10**20}.{i:03}") for i in ids],
        lambda ids: pl.Series([None if i is None else 10**30 + i for i in ids], dtype=pl.Int128),
        lambda ids: pl.Series(ids).cast(pl.Decimal(38, 0)) + 10**17,
        lambda ids: pd.array(ids, "UInt64") + np.uint64(2**63),
        lambda ids: pd.Categorical(pd.array(ids, "Int64") + 2**60),
        lambda ids: pa.array([None if i is None else 2**62 + i for i in ids]),
    ],
)
def test_long_ids_never_merge(long):
    rows = range(40)
    data = {"x": np.sin(np.arange(41)), "arm": np.arange(41) % 2}
    short = {"id": [i // 2 for i in rows] + [None], "part": [i // 20 for i in rows] + [None]}
    data = data | short | {f"long_{name}": long(ids) for name, ids in short.items()}

    def lows(ids, part):
        options = {"where": f"not missing({ids})", **QUICK}
        return [
            hs.bootstrap(data, "mean(x)", cluster=ids, strata=part, **options).low,
            hs.bootstrap(data, "mean(x)", time=ids, **options).low,
            hs.compare(data, "mean(x)", group="arm", pair=ids, **options).low,
            hs.compare(data, "mean(x)", group=part, **options).estimate,
            [each.estimate for each in hs.bootstrap(data, "mean(x)", by=part, **options)],
        ]

    assert lows("long_id", "long_part") == lows("id", "part")


def test_a_constant_keeps_its_digits():
    ids = [Decimal(f"-{10**20}.{i:03}") for i in range(10)]
    assert value(ids, f"mean(x == -{10**20}.001)") == 0.1
    assert value([0.1, 0.2] * 5, "mean(x == 0.10000000000000000555)") == 0.5


def test_whole_number_arithmetic_is_exact():
    start = 1_700_000_000_000_000_000 + np.arange(200)
    data = {"start": start, "end": start + np.arange(200) % 100, "small": np.uint8(range(200))}
    assert value(data, "mean(end - start)") == 49.5
    assert value(data, "mean(start - 1.7e18)") == value(data, "mean(start % 1000)") == 99.5
    assert value(data, "mean(start * start % 10)") == np.mean(np.arange(200) ** 2 % 10)
    assert value(data, "mean(100 - small * 2)") == -99
    assert value(data, "sum(start == 1700000000000000001)") == 1
    with pytest.raises(hs.HowsureError, match="Subtract what they share"):
        value(data, "std(start)")
    with pytest.raises(hs.HowsureError, match="no finite value in 1 rows"):
        value(data, "mean(start // small)")
    with pytest.raises(hs.HowsureError, match="no finite value"):
        value(data, "mean(start ** start)")


def test_dates_of_any_resolution():
    ticks = np.datetime64("2024-01-01", "ns") + np.arange(20)
    far = np.array(["9999-12", "1000-01"] * 10, "M8[M]")
    assert value(ticks, "mean(x > '2024-01-01 00:00:00.000000004')") == 0.75
    assert value(list(pd.to_datetime(ticks)), "mean(x > '2024-01-01 00:00:00.000000004')") == 0.75
    assert value(ticks, "mean('0001-01-01' < x < '9999-12-31 23:59:59.999999999')") == 1
    assert value((ticks, far), "mean(x < y)") == 0.5
    ends = np.array(["2024-01-01", "NaT"] * 10, "M8[ns]")
    filled = evaluate(parse("fill(x, '9999-12-31')"), to_table(ends).__getitem__)
    assert filled.factor()[1] == ["2024-01-01", "9999-12-31"]
    with pytest.raises(hs.HowsureError, match="no time zone"):
        value(ticks, "mean(x > '2024-01-01 00:00+01:00')")
    for text in ("20240101", "today", "01/02/2024"):
        with pytest.raises(hs.HowsureError, match="as a date like"):
            value(ticks, f"mean(x > '{text}')")


def test_the_night_that_the_clocks_went_back():
    hours = pd.date_range("2024-11-03", periods=4, freq="h", tz=NEW_YORK).repeat(3)
    for t in (hours, list(hours.to_pydatetime())):
        data = {"t": t, "y": np.arange(12)}
        assert value(data, "mean(t < '2024-11-03 02:00')") == 0.75
        assert value(data, "mean(t == '2024-11-03 01:00-05:00')") == 0.25
        assert value(data, "max(t - '2024-11-03')") == 3 * 3600
        labels = [each.segment["t"][10:] for each in hs.bootstrap(data, "mean(y)", by="t", **QUICK)]
        assert labels == ["", "T01:00-04:00", "T01:00-05:00", "T02:00"]
        with pytest.raises(hs.HowsureError, match="more than one moment"):
            value(data, "mean(t < '2024-11-03 01:30')")


def test_durations_are_seconds():
    wait = [dt.timedelta(minutes=m) for m in range(10)]
    data = {"wait": wait, "start": [dt.datetime(2024, 1, 1)] * 10, "y": np.sin(np.arange(10))}
    assert value(data, "mean(wait)") == value(data, "mean(start + wait - start)") == 270
    assert value(data, "mean(wait > '5min')") == value(data, "mean(2 * wait > '00:10:00')") == 0.4
    assert value(data, "mean(wait / '1 minute')") == 4.5
    assert value(data, "max(clip(wait, '1m', '2m 30s'))") == 150
    assert hs.regression(data, "wait ~ y", **QUICK)["y"].estimate == pytest.approx(
        np.polyfit(data["y"], 60 * np.arange(10), 1)[0]
    )
    for text in (
        "wait > 5",
        "wait + 5",
        "wait > '5'",
        "wait > '1 month'",
        "start + start",
        "start",
    ):
        with pytest.raises(hs.HowsureError):
            value(data, f"mean({text})")


def test_arrow_batches_and_views():
    words = pa.array(["a", "b"] * 10, pa.string_view())
    batch = pa.record_batch({"g": words, "x": np.arange(20.0)})
    assert value(batch, "mean(x)", where="g == 'a'") == 9
    assert value(batch, lambda table: table["x"].to_numpy().mean()) == 9.5
    assert value(pd.RangeIndex(20), "mean") == 9.5
    holed = pa.DictionaryArray.from_arrays([0, 1, 2, 0, 2] * 4, ["a", None, "b"])
    assert value(holed, "mean(x == 'a')") == 0.5
    pairs = pd.MultiIndex.from_product([[1, 2], range(5)]).repeat(2)
    assert hs.bootstrap(np.arange(20), cluster=pairs, **QUICK).units == 10
