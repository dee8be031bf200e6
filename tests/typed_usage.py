"""What a type checker must accept, and with each `ignore` what it must reject. mypy reads this."""

from typing import assert_type

import numpy as np
import polars as pl

import howsure as hs


def one_term(x: list[float], table: pl.DataFrame) -> None:
    assert_type(hs.bootstrap(x, "mean").low, float | None)
    print(hs.bootstrap(x, np.median, level=0.9, method="bca").high)
    assert_type(hs.bootstrap(x, lambda x: float(max(x))), hs.Result)
    assert_type(hs.jackknife(x).corrected, float | None)
    assert_type(hs.coverage("norm", n=10)["auto"].coverage, float)
    assert_type(hs.regression(table, "y ~ x")["x"], hs.Coefficient)


def several_terms(x: list[float], table: pl.DataFrame) -> None:
    assert_type(hs.bootstrap(x, ["mean", "std"])["std"], hs.Result)
    assert_type(hs.bootstrap(x, lambda x: [min(x), max(x)]), hs.Results[hs.Result])
    assert_type(list(hs.jackknife(table, "mean(x)", by="shop")), list[hs.Jackknife])


def groups(table: pl.DataFrame) -> None:
    found = hs.compare(table, "mean(x)", group="arm")
    print(found.verdict, found["treated"].verdict, [each.low for each in found], found.terms)
    assert_type(hs.permutation_test(table, group="arm").p_value, float | None)
    assert_type(hs.permutation_test(table, group="arm", by="shop")[0], hs.Test)


def mistakes(x: list[float], table: pl.DataFrame) -> None:
    print(hs.bootstrap(x, "mean").nonsense)  # type: ignore[attr-defined]
    print(hs.bootstrap(x, ["mean", "std"]).low)  # type: ignore[attr-defined]
    print(hs.compare(table, group="arm").nonsense)  # type: ignore[attr-defined]
    hs.bootstrap(x, levl=0.9)  # type: ignore[call-overload]
    hs.compare(table, group="arm", missing="fill")  # type: ignore[arg-type]
    hs.boostrap(x)  # type: ignore[attr-defined]
