"""A quoted label that matches nothing is refused if it is a near miss, and otherwise reported."""

import datetime as dt
import re

import pandas as pd
import polars as pl
import pytest

from howsure import HowsureError
from howsure.data.table import to_table
from howsure.expressions.labels import absent_labels
from howsure.expressions.syntax import parse


def absent(text, cells):
    return absent_labels(parse(text), to_table({"c": cells}).__getitem__)


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        ("Male", ["male", "female"]),
        ("femal", ["female", "male"]),
        ("contorl", ["control", "test"]),
        ("treatmant", ["treatment", "control"]),
        ("tests", ["test", "control"]),
        ("yse", ["yes", "no"]),
        ("male", ["male ", "female"]),
        ("NewYork", ["New York", "Boston"]),
        ("new_york", ["New York", "Boston"]),
        ("Sao Paulo", ["São Paulo", "Rio"]),
        ("Cafe\u0301", ["Café", "Bar"]),
        ("b", ["B", "A"]),
        ("Day1", ["day 1", "day 2"]),
        ("varient 2", ["variant 2", "variant 1"]),
    ],
)
def test_a_near_miss_names_the_real_label(written, labels):
    with pytest.raises(HowsureError, match=re.escape(f"Did you mean {labels[0]!r}")):
        absent(f"c == {written!r}", labels)


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        ("day 3", ["day 1", "day 2"]),
        ("day 11", ["day 1"]),
        ("variant_c", ["variant_a", "control"]),
        ("groupC", ["groupA", "control"]),
        ("grpc", ["grpa", "grpb"]),
        ("stage III", ["stage I", "stage II"]),
        ("UK", ["US", "FR"]),
        ("XXL", ["XL", "L"]),
        ("AB", ["A", "B"]),
        ("A-", ["A+", "B"]),
        ("<50K", [">50K"]),
        ("1.5", ["15", "x"]),
        ("female", ["male"]),
        ("inactive", ["active"]),
        ("fraud", ["ok", "refund"]),
        ("", ["?", "ok"]),
    ],
)
def test_another_label_is_absent_but_allowed(written, labels):
    assert absent(f"c == {written!r}", labels) == [("c", written)]


@pytest.mark.parametrize(
    "text",
    [
        "'Male' != c",
        "c not in ['female', 'Male']",
        "mean(x, where=c == 'Male')",
        "fill(c, 'none') in ('None',)",
        "('male' if missing(c) else 'other') == 'mal'",
    ],
)
def test_every_test_of_equality_is_checked(text):
    with pytest.raises(HowsureError, match="Did you mean"):
        absent(text, ["male", "female", None])


def test_labels_that_occur_and_text_that_is_no_label_pass():
    assert absent("c == 'male' or fill(c, 'none') == 'none' or c < 'Male'", ["male", None]) == []
    assert absent("c == '2024-01-02'", [dt.date(2024, 1, 1)]) == []
    assert absent("c == 'yes'", [True, False]) == []


def test_a_list_may_cover_two_spellings():
    assert absent("c in ['Male', 'male']", ["male", "female"]) == [("c", "Male")]


def test_a_declared_level_is_never_a_near_miss():
    levels = ["test", "tests"]
    for cells in (pd.Categorical(["test"], levels), pl.Series(["test"], dtype=pl.Enum(levels))):
        assert absent("c == 'tests'", cells) == [("c", "tests")]
