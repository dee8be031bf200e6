"""Numbers, missing values, labels and dates."""

from datetime import date, datetime

import pytest

from howsure import HowsureError


def column(*cells):
    return "row,x\n" + "".join(f'r{number},"{cell}"\n' for number, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,000", "12"], [1234.5, 1000, 12]),
        (["1.234,5", "1.000", "12"], [1234.5, 1000, 12]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["1 234,5", "2\u00a0000"], [1234.5, 2000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["$80,000", "90,000", "-$5", "USD 7"], [80000, 90000, -5, 7]),
        (["12,50 €", "EUR 3"], [12.5, 3]),
        (["£5", "£6"], [5, 6]),
        (["12%", "5.5 %", "0"], [12, 5.5, 0]),
        (["(1.5)", "2-", "\u22123", "+4", "-.17"], [-1.5, -2, -3, 4, -0.17]),
        (["1e3", "2.5E-2"], [1000, 0.025]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["Yes", "no", "TRUE", "false", ""], [1, 0, 1, 0, None]),
        (["1", "", "NA", "n/a", "NULL", "nan", "-", "***", "#DIV/0!", "."], [1] + [None] * 9),
    ],
)
@pytest.mark.parametrize("role", ["number", "any"])
def test_numbers_as_written(table, cells, expected, role):
    assert table(column(*cells), {"x": role})["x"] == expected


@pytest.mark.parametrize("cell", ["$20/hr", "80k", "about 3", "1,2,3", "3-4", "€5", "5%", "inf"])
@pytest.mark.parametrize("role", ["number", "any"])
def test_an_unreadable_cell_stops_the_run_unless_dropped(load, cell, role):
    text = "Pay by person\n" + column("$10", "$20.50", cell, "$30")
    with pytest.raises(HowsureError, match="--drop-unreadable") as refusal:
        load(text, {"x": role})
    assert f"row 5 has {cell!r}" in str(refusal.value)
    loaded = load(text, {"x": role, "row": "label"}, drop_unreadable=True)
    assert loaded.frame.rows() == [(10, "r0"), (20.5, "r1"), (30, "r3")]
    assert (loaded.rows_read, loaded.rows_dropped) == (4, 1)
    assert "Dropped row 5: unreadable in 'x'." in loaded.assumptions


def test_an_unreadable_first_cell_is_not_taken_for_units(load):
    with pytest.raises(HowsureError, match="row 2 has 'pending'"):
        load("k,x\n,pending\na,1\nb,2\nc,3\n", {"x": "number"})


def test_unused_columns_cause_no_failure(table):
    text = 'n,pay,size,day\n1,$20/hr,"1,234",01/02/2024\n2,30,"2,345",03/04/2024\n'
    assert table(text, {"n": "number"}) == {"n": [1, 2]}


def test_a_column_of_words_is_no_column_of_numbers(load):
    with pytest.raises(HowsureError, match="holds no numbers: row 2 has 'red'"):
        load(column("red", "blue"), {"x": "number"}, drop_unreadable=True)


def test_yes_and_no_among_other_answers(load, table):
    text = column("yes", "no", "maybe", "yes")
    assert table(text, {"x": "any"})["x"] == ["yes", "no", "maybe", "yes"]
    with pytest.raises(HowsureError, match="row 4 has 'maybe'"):
        load(text, {"x": "number"})
    assert table(column("Y", "N"), {"x": "number"})["x"] == [1, 0]


@pytest.mark.parametrize(
    ("text", "with_point", "with_comma"),
    [
        (column("1,234", "5,678"), [1234, 5678], [1.234, 5.678]),
        ("k;x\na;1.234\nb;5.678\n", [1.234, 5.678], [1234, 5678]),
    ],
)
def test_an_ambiguous_mark_must_be_settled(table, text, with_point, with_comma):
    with pytest.raises(HowsureError, match=r"ambiguous: '1.234'.*--decimal"):
        table(text, {"x": "number"})
    assert table(text, {"x": "number"}, decimal=".")["x"] == with_point
    assert table(text, {"x": "number"}, decimal=",")["x"] == with_comma


def test_other_columns_settle_the_mark_with_a_warning(load):
    loaded = load("x;y\n1.234;0,5\n5.678;1,5\n", {"x": "number"})
    assert loaded.frame["x"].to_list() == [1234, 5678]
    assert "--decimal" in loaded.warnings[0]


def test_one_mistyped_comma_does_not_make_thousands(load):
    with pytest.raises(HowsureError, match="--decimal"):
        load(column(*["1.234"] * 20, "1,5"), {"x": "number"})


def test_missing_codes_are_suspected_and_can_be_declared(load, table):
    text = "k;x\na;2,5\nb;-200\nc;3,5\nd;-200,0\n"
    assert "--missing-values=-200" in load(text).warnings[0]
    assert table(text, missing_values=[-200])["x"] == [2.5, None, 3.5, None]
    assert table(column("1", "Unknown"), missing_values="unknown")["x"] == [1, None]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["NA", "US", "DE"], ["NA", "US", "DE"]),
        (["male", "NA", "female", ""], ["male", None, "female", None]),
        (["none", "low", "-"], ["none", "low", "-"]),
        (["007", "7", "010"], ["007", "7", "010"]),
        (["1" * 25, "2"], ["1" * 25, "2"]),
        ([" a b ", "a\u00a0b", "e\u0301"], ["a b", "a b", "é"]),
        (["<script>", "[red]", "$x_{", "=1+1"], ["<script>", "[red]", "$x_{", "=1+1"]),
    ],
)
@pytest.mark.parametrize("role", ["label", "any"])
def test_labels(table, cells, expected, role):
    assert table(column(*cells), {"x": role})["x"] == expected


def test_either_reading_of_na_can_be_overruled(table):
    assert table(column("NA", "Europe"), na_labels=True)["x"] == ["NA", "Europe"]
    assert table(column("NA", "US"), missing_values=["NA"])["x"] == [None, "US"]


def test_labels_that_look_alike_are_pointed_out(load):
    assert "'Control' / 'control'" in load(column("control", "Control", "new")).warnings[0]


def test_names_match_whatever_their_case_and_spaces(table):
    text = " Body  Mass ,a,A\n1,2,3\n"
    assert table(text, {"body_mass": "number", "A": "number"}) == {"body_mass": [1], "A": [3]}
    with pytest.raises(HowsureError, match="Did you mean 'Body Mass'"):
        table(text, {"body mas": "number"})
    with pytest.raises(HowsureError, match="could be 'ab', 'AB'"):
        table("ab,AB\n1,2\n", {"Ab": "number"})


def test_one_column_in_two_roles(table):
    assert table("id\n07\n8\n", {"id": "label", "ID": "number"}) == {
        "id": ["07", "8"],
        "ID": [7, 8],
    }


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%d %b %Y"),
        *("%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y", "%d%b%Y", "%Y-%m-%d 00:00:00"),
    ],
)
def test_days(table, spelling):
    days = [date(2024, 1, 31), date(2023, 12, 1), date(2024, 9, 5)]
    assert table(column(*(day.strftime(spelling) for day in days)), {"x": "time"})["x"] == days


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *((cell, date(2024, 4, 1)) for cell in ("2024-04", "04.2024", "Apr 2024", "Apr-24")),
        *((cell, date(2024, 4, 1)) for cell in ("2024Q2", "Q2 2024", "2024M04", "2024-W14")),
        ("2024-01-31T15:05:09", datetime(2024, 1, 31, 15, 5, 9)),
        ("2024-01-31T15:05:09.5+02:00", datetime(2024, 1, 31, 13, 5, 9, 500_000)),
        ("1/31/2024 12:05 AM", datetime(2024, 1, 31, 0, 5)),
        ("1/31/2024 3:05 PM", datetime(2024, 1, 31, 15, 5)),
        ("1871", 1871),
    ],
)
def test_periods_and_moments(table, cell, expected):
    assert table(column(cell), {"x": "time"})["x"] == [expected]


@pytest.mark.parametrize(
    ("cell", "order", "expected"),
    [
        ("01/02/2024", "dmy", date(2024, 2, 1)),
        ("01/02/2024", "mdy", date(2024, 1, 2)),
        ("24-01-31", "ymd", date(2024, 1, 31)),
    ],
)
def test_the_order_of_day_and_month_must_be_settled(table, cell, order, expected):
    with pytest.raises(HowsureError, match=r"ambiguous.*--date-order"):
        table(column(cell), {"x": "time"})
    assert table(column(cell), {"x": "time"}, date_order=order)["x"] == [expected]


def test_an_impossible_date_stops_the_run(load):
    with pytest.raises(HowsureError, match=r"as a date.*row 3 has '2024-02-30'"):
        load(column("2024-02-28", "2024-02-30"), {"x": "time"})


@pytest.mark.parametrize(
    ("text", "decimal"),
    [
        ("x\n955\n1.360\n2.100\n", ","),
        ("k\tx\na\t955\nb\t1.360\nc\t2.100\n", ","),
        ("k;x\n0,5;955\n1,5;1,360\n2,5;2,100\n", "."),
    ],
)
def test_hundreds_beside_three_decimals_may_be_thousands(table, text, decimal):
    with pytest.raises(HowsureError, match="ambiguous"):
        table(text, {"x": "number"})
    assert table(text, {"x": "number"}, decimal=decimal)["x"] == [955, 1360, 2100]


@pytest.mark.parametrize(
    "cells", [["9.2023", "10.2023", "1.2024"], ["2023.9", "2023.10", "2024.1"]]
)
def test_months_with_a_point_keep_their_order(table, cells):
    months = [date(2023, 9, 1), date(2023, 10, 1), date(2024, 1, 1)]
    assert table(column(*cells), {"x": "time"})["x"] == months
    assert table(column("2023.5", "2024.0"), {"x": "time"})["x"] == [2023.5, 2024]


@pytest.mark.parametrize(
    "years",
    [
        (1955, 1969, 1970, 1985),
        (1999, 2000, 2045),
        (1971, 2024),
        (2010, 2031),
        range(1945, 2021, 5),
    ],
)
def test_two_digit_years_keep_their_order(table, years):
    days = [date(year, 12, 31) for year in years]
    assert table(column(*(f"{day:%d/%m/%y}" for day in days)), {"x": "time"})["x"] == days


def test_a_missing_value_is_matched_as_text_whatever_its_case(table):
    cells = column("1", "2", "3", "N.D. (*)", "NIL")
    assert table(cells, {"x": "number"}, missing_values="n.d. (*)")["x"] == [1, 2, 3, None, None]
