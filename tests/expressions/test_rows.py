"""Row expressions over missing values, against Polars and by hand."""

import itertools

import numpy as np
import polars as pl
import pytest

from howsure import HowsureError
from howsure.data.table import to_table
from howsure.expressions.rows import evaluate, missing_in
from howsure.expressions.syntax import names_in, parse

TABLE = {
    "x": [0.0, 1.0, None, 4.0],
    "y": [None, 2, 3, None],
    "word": ["a", None, "b", "a"],
    "a&b": [1, 2, 3, 4],
}


def cells(text, data=TABLE):
    lookup = to_table(data).__getitem__
    column = evaluate(parse(text), lookup)
    assert np.array_equal(column.missing, missing_in(parse(text), lookup))
    gone = [False] * len(column) if column.missing is None else column.missing
    return [
        None if hole else cell for cell, hole in zip(column.plain().tolist(), gone, strict=True)
    ]


def test_logic_has_three_values_as_in_polars():
    frame = pl.DataFrame(
        list(itertools.product([True, False, None], repeat=3)), list("abc"), orient="row"
    )
    a, b, c = map(pl.col, "abc")
    cases = {
        "a and b": a & b,
        "a or b or c": a | b | c,
        "not (a and b) or c": ~(a & b) | c,
        "~a & b | c": ~a & b | c,
        "(a or b) + 1": (a | b) + 1,
        "fill(a and b, c)": (a & b).fill_null(c),
        "missing(a | b)": (a | b).is_null(),
        "b if a else c": pl.when(a).then(b).when(~a).then(c),
    }
    for text, expected in cases.items():
        assert cells(text, frame) == frame.select(expected).to_series().to_list(), text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x + y", [None, 3, None, None]),
        ("1 / y", [None, 1 / 2, 1 / 3, None]),
        ("log(x) + y", [None, 2, None, None]),
        ("fill(y, 0)", [0, 2, 3, 0]),
        ("fill(y, x)", [0, 2, 3, 4]),
        ("fill(word, 'none')", ["a", "none", "b", "a"]),
        ("fill(x, log(x))", [0, 1, None, 4]),
        ("missing(`a&b`)", [False] * 4),
        ("clip(x, 0.5, 2)", [0.5, 1, None, 2]),
        ("log1p(x)", [0, np.log(2), None, np.log1p(4)]),
        ("1 / x if x > 0 else -1", [-1, 1, None, 0.25]),
        ("0 if missing(y) else y", [0, 2, 3, 0]),
        ("'big' if x > 2 else word", ["a", None, None, "big"]),
        ("x > 0 and log(x) > 1", [False, False, None, True]),
        ("x > 0 & `a&b` < 4", [False, True, None, False]),
        ("word == 'a|b' | x == 1", [False, True, None, False]),
        ("word not in ['a']", [False, None, True, False]),
    ],
)
def test_values(text, expected):
    assert cells(text) == expected


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("log(x)", "no finite value in 1 rows"),
        ("log(x) if x < 2 else 0", "no finite value"),
        ("fill(1 / x, 0)", "no finite value"),
        ("y & 2", "not true or false"),
        ("1 if x else 0", "not true or false"),
        ("clip(x, 2, 1)", "Swap"),
        ("clip(x, 1)", "Write clip"),
        ("fill(x, 'none')", "numeric"),
    ],
)
def test_refusals(text, reason):
    with pytest.raises(HowsureError, match=reason):
        cells(text)


def test_the_mask_alone_refuses_no_row():
    missing = missing_in(parse("fill(log(x) + y, 1 / x)"), to_table(TABLE).__getitem__)
    assert missing.tolist() == [False, False, True, False]


def test_keyword_arguments_name_columns():
    assert names_in(parse("mean(x, where=y > 0)")) == ["x", "y"]
