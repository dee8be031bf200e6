"""Paths, streams, workbooks, Parquet, JSON, the size limits and inspection."""

import gzip
import io
import json
import subprocess
import sys
import zipfile
from datetime import date, datetime

import polars as pl
import pytest
import xlsxwriter

from howsure import HowsureError, HowsureWarning
from howsure.files import ReadOptions, content, open_table, read
from howsure.files import workbook as workbook_module

FRAME = pl.DataFrame({"id": ["007", "010", "123"], "n": [1, None, 3], "x": [0.1, 1 / 3, 1.234]})
WRITERS = {
    "data.csv": FRAME.write_csv,
    "data.tsv": lambda path: FRAME.write_csv(path, separator="\t"),
    "data.csv.gz": lambda path: path.write_bytes(gzip.compress(FRAME.write_csv().encode())),
    "data.xlsx": FRAME.write_excel,
    "data.parquet": FRAME.write_parquet,
    "data.jsonl": FRAME.write_ndjson,
    "data.json": FRAME.write_json,
    "parquet [misnamed].csv": FRAME.write_parquet,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_frame(tmp_path, name):
    WRITERS[name](tmp_path / name)
    frame = read(tmp_path / name)
    assert frame.schema == FRAME.schema
    assert frame.equals(FRAME)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"1\n2.5\n")))
    assert read("-").to_dict(as_series=False) == {"value": [1, 2.5]}


def test_read_leaves_a_doubtful_column_as_text_and_warns(tmp_path):
    path = tmp_path / "pay.csv"
    path.write_text("n,pay\n1,10\n2,$20/hr\n3,30\n")
    with pytest.warns(HowsureWarning, match=r"row 3 has '\$20/hr'"):
        assert read(path)["pay"].to_list() == ["10", "$20/hr", "30"]
    with pytest.warns(HowsureWarning, match="Dropped row 3"):
        assert read(path, drop_unreadable=True).rows() == [(1, 10), (3, 30)]


def test_what_is_not_a_file(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(HowsureError, match="Cannot open"):
            read(path)
    with pytest.raises(HowsureError, match="Expected the path"):
        read(FRAME)


@pytest.mark.parametrize("name", ["data.csv.gz", "data.xlsx", "data.parquet", "data.jsonl"])
def test_a_file_cut_short_is_refused(tmp_path, load, name):
    WRITERS[name](tmp_path / name)
    with pytest.raises(HowsureError, match="cut short"):
        load((tmp_path / name).read_bytes()[:-12])


def test_a_workbook_with_titles_and_notes(load, workbook):
    rows = [
        ["Population"],
        [],
        ["Area", "Counted", None],
        [None, 2019, 2020],
        ["North", 1.234, 7],
        [],
        ["South", 2.5, "n/a"],
        ["Source: a census"],
    ]
    loaded = load(workbook(corner=(1, 2), Sheet=rows))
    assert loaded.frame.columns == ["Area", "2019", "2020"]
    assert loaded.frame.rows() == [("North", 1.234, 7), ("South", 2.5, None)]
    assert any("row 9 below" in note for note in loaded.assumptions)


def test_workbook_dates_and_truths(table, workbook):
    book = workbook(
        Sheet=[["day", "paid"], [datetime(2024, 2, 1), True], [date(2024, 3, 4), False]]
    )
    assert table(book) == {"day": [date(2024, 2, 1), date(2024, 3, 4)], "paid": [True, False]}


def test_workbook_numbers_typed_as_text_among_stored_ones(table, workbook):
    book = workbook(Sheet=[["a", "b"], ["2,5", "5.250"], [1.234, "1.000"], [7, "12"]])
    assert table(book) == {"a": [2.5, 1.234, 7], "b": [5250, 1000, 12]}


def test_sheets(load, table, workbook):
    book = workbook(About=[["Read me"]], Old=[["x"], [1], [2]], New=[["x"], [3], [4]])
    assert table(book) == {"x": [1, 2]}
    assert "Read the sheet 'Old'" in load(book).assumptions[0]
    assert table(book, sheet="new") == table(book, sheet=3) == {"x": [3, 4]}
    with pytest.raises(HowsureError, match="Did you mean 'New'"):
        load(book, sheet="Neww")


def test_a_far_cell_is_refused_but_far_formatting_is_not(table):
    def save(far):
        out = io.BytesIO()
        with xlsxwriter.Workbook(out) as book:
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["x", 1, 2])
            sheet.write("XFD1048576", far, book.add_format({"bold": True}))
        return out.getvalue()

    assert table(save(None)) == {"x": [1, 2]}
    with pytest.raises(HowsureError, match="stray cells"):
        table(save("oops"))


def test_an_archive_is_not_a_workbook(load):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("data.csv", "x\n1\n")
    with pytest.raises(HowsureError, match="Unpack it"):
        load(out.getvalue())


def test_limits_apply_to_the_unpacked_size(load, workbook, monkeypatch):
    packed, book = gzip.compress(b"1\n" * 50_000), workbook(Sheet=[["x"]] + [[1]] * 2000)
    monkeypatch.setattr(content, "MAX_BYTES", 2 * len(packed))
    monkeypatch.setattr(workbook_module, "MAX_WORKBOOK_BYTES", 2 * len(book))
    for raw in (packed, book):
        with pytest.raises(HowsureError, match="the limit"):
            load(raw)


def test_json_lines_as_python_writes_them(load, table):
    records = [{"x": 1, "say": "NaN!", "odd": [1]}, {"x": float("nan")}, {"x": 2.5, "odd": [2, 3]}]
    text = "\n".join(map(json.dumps, records))
    assert table(text, {"x": "number", "say": "label"}) == {
        "x": [1, None, 2.5],
        "say": ["NaN!", None, None],
    }
    with pytest.raises(HowsureError, match="holds lists"):
        load(text, {"odd": "number"})


def test_an_unused_json_key_of_changing_type_causes_no_failure(table):
    text = '{"x": 1, "odd": {"a": 1}}\n{"x": 2, "odd": [1]}\n{"x": 3, "odd": "no"}\n'
    assert table(text, {"x": "number"}) == {"x": [1, 2, 3]}


def test_stored_infinity_is_unreadable(load):
    out = io.BytesIO()
    pl.DataFrame({"x": [1.0, float("nan"), float("inf")]}).write_parquet(out)
    with pytest.raises(HowsureError, match="row 3 has 'inf'"):
        load(out.getvalue(), {"x": "number"})


def test_inspection_reports_what_would_stop_a_run():
    text = (
        "arm;pay;level;day\n"
        "new;10;2,5;01/02/2024\nNew;$20/hr;-200;02/02/2024\nold;;3,5;03/02/2024\n"
        "old;30;-200;04/02/2024\nTotal;40;;\n"
    )
    inspection = open_table(text.encode(), ReadOptions()).inspect()
    arm, pay, level, day = inspection.columns
    assert [facts.type for facts in inspection.columns] == ["text", "number", "number", "date"]
    assert arm.label_variants == [["New", "new"]]
    assert (pay.missing, pay.unreadable, pay.unreadable_examples) == (1, 1, [(3, "$20/hr")])
    assert level.missing_codes == [-200]
    assert "--date-order" in day.doubt
    assert "looks like totals" in inspection.warnings[0]
    assert json.loads(json.dumps(inspection.to_dict(), allow_nan=False))["rows"] == 5


def test_a_small_clean_file_loads_no_slow_library():
    script = (
        "import sys; from howsure.files import ReadOptions, open_table;"
        "open_table(b'g,x\\na,1.5\\nb,2\\n', ReadOptions()).load({'g': 'label', 'x': 'any'});"
        "print(*{'clevercsv', 'fastexcel', 'pandas', 'pyarrow', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


@pytest.mark.parametrize("content", ["*,^a.*$,ab\n1,2,3\n", '{"*": 1, "^a.*$": 2, "ab": 3}\n'])
def test_names_that_polars_takes_for_patterns_are_replaced(load, content):
    loaded = load(content)
    assert loaded.frame.to_dicts() == [{"column_1": 1, "column_2": 2, "ab": 3}]
    assert "'*' cannot be used; column 1 is 'column_1'" in loaded.assumptions[0]


def test_a_line_that_is_a_list_among_json_records_is_refused(load):
    with pytest.raises(HowsureError, match="JSON object"):
        load('{"a": 1}\n[1]\n{"a": 3}\n')


def json_forms(*cells):
    records = [{"x": cell, "y": 1.234, "ok": True} for cell in cells]
    return "\n".join(map(json.dumps, records)), json.dumps(records)


@pytest.mark.parametrize("odd", [True, False, [1], {"a": 1}])
@pytest.mark.parametrize("number", [2, 2.5, 1.234])
def test_a_json_key_that_mixes_kinds_names_the_odd_cell(load, table, number, odd):
    for text in json_forms(number, odd, 4):
        with pytest.raises(HowsureError, match=r"does not read as a number.*row 2 has"):
            load(text, {"x": "number"})
        found = table(text, {"x": "number", "y": "number"}, drop_unreadable=True)
        assert found == {"x": [number, 4], "y": [1.234, 1.234]}
        assert table(text)["ok"] == [True] * 3


def test_kinds_mixed_inside_json_lists_leave_the_other_keys_usable(table):
    for text in json_forms([1], [True]):
        assert table(text)["y"] == [1.234, 1.234]


def test_a_chart_sheet_is_passed_over_quietly(load, capfd):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        chart, front = book.add_chart({"type": "line"}), book.add_chartsheet("Q1 & Q2")
        book.add_worksheet("Data").write_column(0, 0, ["x", 1, 2, 4])
        chart.add_series({"values": "=Data!$A$2:$A$4"})
        front.set_chart(chart)
    for sheet in (None, 2, "data"):
        loaded = load(out.getvalue(), sheet=sheet)
        assert loaded.frame["x"].to_list() == [1, 2, 4] and not loaded.assumptions
    for sheet in (1, "Q1 & Q2"):
        with pytest.raises(HowsureError, match=r"is a chart.*Data"):
            load(out.getvalue(), sheet=sheet)
    assert capfd.readouterr().err == ""
