"""Any input gives an answer or a HowsureError, and what was written is read back."""

import contextlib
import csv
import io
import math
from dataclasses import replace
from unittest import mock

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from howsure import HowsureError
from howsure.files import ReadOptions, columns, delimited, open_table
from howsure.files.content import Content, find_encoding, open_text
from howsure.files.layout import find_layout
from howsure.files.numbers import DecimalEvidence, _written, parse_numbers

seeded = settings(max_examples=120, derandomize=True, deadline=None, database=None)

PIECES = [
    *"0179.,-+()%$€e \u0663\uff11\u2212'",
    *("234", "000", "1e999", "9" * 20, "NA", "yes", "inf", "kg", "name", "Total", "Mean", "# "),
    *("Source:", "2024", "2024-01-31", "01/02/24", "Jan", "10:30", "a long note on this"),
]
cells = st.lists(st.sampled_from(PIECES), max_size=3).map("".join) | st.text(max_size=4)
grids = st.lists(st.lists(cells, max_size=4), max_size=8)
separators = st.sampled_from(",;\t")
roles = st.sampled_from(["number", "label", "time", "any"])
options = st.builds(
    ReadOptions,
    decimal=st.sampled_from([None, ".", ","]),
    header_row=st.sampled_from([None, None, 0, 2]),
    missing_values=st.sampled_from([(), ("-1", "x")]),
    totals=st.sampled_from([None, "drop"]),
    drop_unreadable=st.booleans(),
)


def as_csv(rows, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(rows)
    return out.getvalue().encode()


@seeded
@given(st.lists(cells, max_size=6), st.sampled_from([None, ".", ","]), st.booleans())
def test_any_cells_give_finite_numbers_or_nulls(texts, decimal, semicolons):
    column = pl.Series(texts, dtype=pl.String)
    values = parse_numbers(column, decimal, DecimalEvidence(None, semicolons)).values
    assert len(values) == len(texts)
    for text, value in zip(texts, values, strict=True):
        assert value is None or (math.isfinite(value) and any(map(str.isdigit, text)))


@seeded
@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=6),
    st.sampled_from([",.", ".,", " ,", "'.", "\u00a0,"]),
    st.sampled_from(["{}", "${}", "{} €", "{}%"]),
    st.sampled_from(["-{}", "({})", "\u2212{}"]),
)
def test_written_amounts_are_read_back(cents, marks, unit, negative):
    def write(amount):
        text = unit.format(f"{abs(amount) / 100:,.2f}".translate(str.maketrans(",.", marks)))
        return negative.format(text) if amount < 0 else text

    numbers = parse_numbers(pl.Series(list(map(write, cents))), None, DecimalEvidence())
    assert numbers.doubt is None
    assert numbers.values.to_list() == [amount / 100 for amount in cents]


@seeded
@given(st.lists(st.from_regex(r"-?[0-9]{1,4}(,[0-9]{1,4})?(e-?[0-9])?", fullmatch=True) | cells))
def test_the_quick_way_with_decimal_commas_agrees_with_the_full_one(texts):
    column = pl.Series(["0,5", *texts])
    quick, full = (way(column, None, DecimalEvidence()) for way in (parse_numbers, _written))
    assert quick.values.to_list() == full.values.to_list()
    assert replace(quick, values=None) == replace(full, values=None)


@settings(seeded, max_examples=300)
@given(
    st.lists(st.sampled_from(["0", "12", "-3", "1.234", ".5", "1e3", "05", "NA", "9" * 18, None]))
    | st.lists(st.sampled_from(["a b", "US", "NA", "no", "Y", "none", "inf", "May", "PT", None])),
    roles,
    st.booleans(),
)
def test_the_quick_way_with_short_columns_agrees_with_the_full_one(texts, role, semicolons):
    converter = columns.Converter(ReadOptions(), DecimalEvidence(None, semicolons))

    def outcomes():
        cells = pl.Series("x", texts, pl.String)
        return [
            (c.values.dtype, c.values.to_list(), c.unreadable.to_list(), c.assumptions, c.doubt)
            for c in (converter.convert(cells, role), converter.best(cells))
        ]

    quick = outcomes()
    with mock.patch.object(columns, "_SHORT", -1):
        assert outcomes() == quick


@settings(seeded, max_examples=400)
@given(grids, st.sampled_from([None, None, 0, 1, 3]))
def test_any_rows_give_a_layout_or_a_refusal(rows, header_row):
    with contextlib.suppress(HowsureError):
        layout = find_layout(rows, header_row, "file")
        names = layout.names
        assert len(set(names)) == len(names) > 0
        assert all(names)
        assert 0 <= layout.start <= len(rows)


@seeded
@given(st.builds(as_csv, grids, separators) | st.binary(max_size=30), options, roles)
def test_any_file_gives_a_table_or_a_refusal(raw, chosen, role):
    with contextlib.suppress(HowsureError):
        source = open_table(raw, chosen)
        assert len(source.inspect().columns) == len(source.columns)
        assert source.load_all().frame.columns == source.columns
        loaded = source.load({source.columns[-1]: role})
        assert loaded.frame.height == loaded.rows_read - loaded.rows_dropped


@seeded
@given(
    st.lists(
        st.tuples(st.sampled_from(["Oslo", "a, b", 'say "hi"', "x;y"]), st.integers(-9999, 9999)),
        min_size=2,
        max_size=8,
    ),
    separators,
    st.sampled_from([[], [["Sales"]], [["Sales, by town"], []], [["Year:", 2024], []]]),
    st.sampled_from([[], [[]], [[], ["Source: tills"]], [["* Net of tax"]]]),
)
def test_a_table_is_found_among_titles_and_notes(rows, separator, titles, notes):
    raw = as_csv([*titles, ["town", "sold"], *rows, *notes], separator)
    frame = open_table(raw, ReadOptions()).load_all().frame
    assert (frame.columns, frame.rows()) == (["town", "sold"], rows)


@seeded
@given(
    st.lists(
        st.lists(
            st.sampled_from(["1", "25", "0.5", "", "NA", "07", "a", '"b,c"', '"d\ne"', 'f"', " 3"]),
            min_size=3,
            max_size=3,
        )
        | st.sampled_from([[], ["1", "2"], ["1", "2", "3", "4"], ["Total", "5", "6"]]),
        max_size=5,
    ),
    roles,
    st.sampled_from([0, 210]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_reading_in_place_agrees_with_the_csv_module(rows, role, below, ending):
    plain = [["1", "2", "3"]]
    lines = [["x", "y", "z"], *plain * (1 + below), *rows, *plain * below]
    raw = "".join(",".join(row) + ending for row in lines)

    def outcome():
        try:
            loaded = open_table(raw.encode(), ReadOptions(header_row=1)).load({"y": role})
        except HowsureError as error:
            return str(error)
        return loaded.frame.rows(), loaded.rows_read, loaded.assumptions, loaded.warnings

    expected = outcome()
    with mock.patch.object(delimited, "SMALL_BYTES", 0):
        assert outcome() == expected


@seeded
@given(st.text("a1,\n£€é½°\x1b", min_size=1), st.sampled_from(["utf-8", "utf-16", "cp1252"]))
def test_short_texts_are_decoded_rightly(text, encoding):
    text = "a".join(text)  # three such signs in a row can be valid UTF-8 by chance
    content = Content("file", text.encode(encoding))
    with open_text(content, find_encoding(content, None)) as decoded:
        assert decoded.read() == text
