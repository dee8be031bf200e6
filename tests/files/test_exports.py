"""Simulated exports in the shapes that survey tools, instruments and statistical offices write."""

from datetime import timedelta

import pytest

from howsure import HowsureError
from howsure.files import ReadOptions, open_table


def lines(pattern, count=8):
    """In the pattern, {n} counts from 1, {odd} alternates and {pick} cycles through three words."""
    picks = ("Agree", "Neutral", "Disagree")
    return "".join(
        pattern.format(n=n, odd=n % 2, pick=picks[n % 3]) + "\n" for n in range(1, count + 1)
    )


def sheet(text, separator=","):
    return [
        [float(cell) if cell.replace(".", "", 1).isdigit() else cell for cell in row]
        for row in (line.split(separator) for line in text.splitlines())
    ]


COUNT = list(range(1, 9))
IMPORT_IDS = '"{""ImportId"":""a""}","{""ImportId"":""b""}","{""ImportId"":""c""}"\n'
# Each has a column x that counts from 1 to 8.
EXPORTS = {
    "Qualtrics": "ResponseId,Q1,x\nResponse ID,Happy?,Rate\n"
    + IMPORT_IDS
    + lines("R_{n},{pick},{n}"),
    "Qualtrics, all numbers": "V1,Q1,x\nId,Age,Rate\n" + IMPORT_IDS + lines("1{n},2{n},{n}"),
    "Qualtrics, two rows": "StartDate,Q1,x\nStart Date,Your view,Rate\n"
    + lines("2024-01-0{n},{pick},{n}"),
    "questions": "id,Q1,x\nWho,Happy?,How many?\n" + lines("R_{n},{pick},{n}"),
    "questions over numbers": "Q1,x\nHow old are you?,Rate us\n" + lines("2{n},{n}"),
    "types": "id,x,arm\nint,float,string\n" + lines("{n},{n},{pick}"),
    "Fama-French as text": "Made up for testing\n\n   x  SMB  RF\n"
    + lines("19260{n}  {n}  -2.3  0.2"),
    "R, decimal commas": '"y" "x"\n' + lines('"r{n}" {n},5 {n}'),
    "names in a comment": "# x  y\n" + lines("{n}  2{n}"),
    "names among comments": "# run two\n# made up for testing\n# y x\n# s kg\n" + lines("2{n} {n}"),
    "a column called #": "# x y\n" + lines("1{n} {n} 2{n}"),
    "units in words": "t,x,site\ns,degC,\n" + lines("2{n},{n},{pick}"),
    "a named line": "x\n1 2 3 4 5 6 7 8\n",
    "descriptions": "name,age,x\nFull name,Age in years,Score\n" + lines("P{n},2{n},{n}"),
    "SurveyMonkey": "ID,Cycle?,x\n,Response,Open-Ended Response\n" + lines("90{n},{pick},{n}"),
    "SurveyMonkey, options": "ID,Pets,,,x\n,Cat,Dog,Eel,Response\n" + lines("90{n},Cat,,Eel,{n}"),
    "data logger": "TOA5,Hut,CR1000\nTIMESTAMP,RECORD,x,v\nTS,RN,degC,Volts\n,,Avg,Min\n"
    + lines("2024-01-0{n} 00:10:00,{n},{n},12.{n}"),
    "World Bank": "Data Source,Made up,\n\nLast Updated Date,2024-01-05,\n\n"
    + "Country,Code,x,2019,2020,\n"
    + lines("Land {n},L{n},{n},1.{n},2.{n},"),
    "instrument": "Software,Gen5\nVersion,3.08\nDate,1/2/2024\nReader,Synergy\nWavelength,600\n\n"
    + "Results\nTime,Temp,x\n"
    + lines("0:0{n}:00,37.{n},{n}"),
    "bank": "Account:,12345\nFrom:,2024-01-01\nTo:,2024-01-31\nDate,Payee,x\n"
    + lines("2024-01-0{n},{pick},{n}"),
    "long preamble": "A line of notes,\n" * 300 + "k,x\n" + lines("a,{n}"),
    "joined files": "k,x\n" + lines("a,{n}", 4) + "k,x\na,5\na,6\na,7\na,8\n",
    "summary below": "k,x\n" + lines("a,{n}") + "\nmean,sd\n4.5,2.4\n",
    "key below": "k,j,x\n"
    + lines("a,b,{n}")
    + "\nflag,meaning\np,provisional\ne,estimated\nb,break\n",
    "R, write.table": '"x" "y"\n' + lines('"car {n}" {n} "{pick}"'),
    "R, one column": '"x"\n' + lines('"{n}0" {n}'),
    "R, unquoted": "x y\n" + lines("row{n} {n} 0.{n}"),
    "R, tabs": "x\ty\n" + lines("gene{n}\t{n}\tNA"),
    "R, printed": "   x    y\n" + lines("{n}  {n}  2.{n}"),
    "aligned": "Made up, for a test\n\n  name    x   y \n" + lines("  P{n}     {n}   12{n} "),
    "spaces like thousands": "x y\n" + lines("{n} 12{n}"),
    "Eurostat": "unit,geo\\time\t2019 \tx \n" + lines("N,C{n}\t: c\t{n} bep", 7) + "N,D\t4 p\t8 \n",
    "marked": "k,x\n" + lines("a,{n}", 4) + "a,5*\na,6 (p)\na,7[b]\na,8 e\n",
    "zeros in front": "k,x\n" + lines("a,0{n}"),
}


@pytest.mark.parametrize("text", EXPORTS.values(), ids=EXPORTS)
def test_exports(table, text):
    assert table(text, {"x": "number"})["x"] == COUNT
    if "bep" not in text:
        assert table(text)["x"] == COUNT


@pytest.mark.parametrize(
    "name",
    [
        "SurveyMonkey",
        "SurveyMonkey, options",
        "instrument",
        "joined files",
        "summary below",
        "questions",
    ],
)
def test_exports_as_workbooks(table, workbook, name):
    assert table(workbook(Sheet=sheet(EXPORTS[name])))["x"] == COUNT


def test_a_question_is_joined_with_its_options(table):
    names = ["ID", "Pets Cat", "Pets Dog", "Pets Eel", "x"]
    assert list(table(EXPORTS["SurveyMonkey, options"])) == names


def test_a_survey_of_words_alone(table):
    text = "Q1,Q2\nHappy?,Would you return?\n" + lines("{pick},{pick}")
    assert len(table(text)["Q1"]) == 8
    text = "Q1,Q2,Q3\nPrice,Speed,Care\n" + lines("{pick},{pick},{pick}")
    assert len(table(text)["Q1"]) == 8


def test_a_second_row_of_names_below_spanning_ones(table):
    text = "region,q,Result,\n,,low,high\nN,1,2,3\n" + lines(",{n},3,4")
    assert list(table(text)) == ["region", "q", "Result low", "Result high"]


@pytest.mark.parametrize(
    "text",
    [
        "name,a,b\nAnn,absent,sick\n" + lines("P{n},{n},{n}"),
        "land,code,part\nWorld,WLD,All\n"
        + lines("Chad,TCD,Africa", 4)
        + lines("Fiji,FJI,Oceania", 4),
        "town,colour\nOslo,red\n" + lines("Rome,{pick}"),
        "patient,x\nPatient A,\n" + lines("Patient {n},{n}"),
        "question,answer\nWhy?,How?\n" + lines("Who {n}?,What {n}?"),
        "k,x\n" + lines("a,{n}", 4) + "b,pending\n" + lines("a,{n}", 4),
        ("k,x\n" + lines("a,{n}", 4) + "b,pending\n" + lines("a,{n}", 4)).replace("\n", "\n\n"),
        "k,x\n" + lines("a,{n}", 4) + "\nRent,2000\n" + lines("a,{n}", 4),
        "k,j,x\n" + lines("a,b,{n}", 4) + "\nSouth,,\n" + lines("a,b,{n}", 4),
        "k,j,x\n" + lines("a,b,{n}", 4) + "\nc,d,\n" + lines("a,b,{n}", 4),
        "k,j\n" + lines("a,{pick}", 4) + "\n" + lines("b,{pick}", 5),
        lines("{n}", 4) + "\npending\n" + lines("{n}", 4),
    ],
)
def test_an_odd_row_of_data_is_no_header(load, text):
    assert load(text).frame.height == 9


SECOND = "k,x\n" + lines("b,1{n}", 3)
SEVERAL = {
    "a gap": "k,x\n" + lines("a,{n}") + "\n" + SECOND,
    "a title": "First\nk,x\n" + lines("a,{n}") + "Second\n" + SECOND,
    "another width": "k,j,x\n" + lines("a,b,{n}") + SECOND,
    "Google Analytics": "# ----\n# All data\n# 20200301-20200331\n# ----\n\nBrowser,Version,x\n"
    + lines("B{n},v{n},{n}")
    + "\n# ----\n# Users, by day\n"
    + SECOND
    + "\n",
    "Fama-French": "This file is made up, from nothing.\nIt has two parts.\n\n,x,RF\n"
    + lines("20010{n},   {n},  0.1")
    + "\n Annual Factors: January-December \n,x,RF\n"
    + lines("  200{n},  1{n},  1.2", 3)
    + "\nCopyright 2024 Nobody\n",
    "plates": "Plate,1\n\nwell,x,y\n"
    + lines("A{n},{n},0")
    + "\nPlate,2\n\nwell,x,y\n"
    + lines("A{n},1{n},0", 3),
    "years": "land,x,2019,2020\n"
    + lines("a,{n},5,6")
    + "\nland,x,2021,2022\n"
    + lines("b,1{n},5,6", 3),
    "no gap": "a,x\n" + lines("{n},{n}") + "b,x\n" + lines("{n},1{n}", 3),
    "one column": "x\n" + lines("{n}") + "\nx\n" + lines("1{n}", 3),
}


@pytest.mark.parametrize("text", SEVERAL.values(), ids=SEVERAL)
@pytest.mark.parametrize("as_workbook", [False, True])
def test_one_of_several_tables_is_chosen(table, workbook, text, as_workbook):
    if as_workbook and text is SEVERAL["another width"]:
        text = text.replace("k,x", "\nk,x")  # The rows of a sheet are all equally wide.
    raw = workbook(Sheet=sheet(text)) if as_workbook else text.encode()
    with pytest.raises(HowsureError, match=r"holds 2 tables: 1 \(.*8 rows\), 2 \(.*--table 1"):
        table(raw, {"x": "number"})
    assert table(raw, {"x": "number"}, table=1) == {"x": COUNT}
    assert table(raw, {"x": "number"}, table=2) == {"x": [11, 12, 13]}
    with pytest.raises(HowsureError, match="holds 2 tables"):
        table(raw, table=3)


def test_plates_have_numbered_columns(table):
    plate = ",1,2,3\n" + "".join(f"{row},0.5,0.7,0.{n}\n" for n, row in enumerate("ABC"))
    text = f"Read 1:450\n{plate}\nRead 2:600\n{plate.replace('0.5', '0.9')}"
    assert table(text, table=2)["1"] == [0.9] * 3


def test_tables_of_words(table):
    text = "name,town\n" + lines("P{n},{pick}") + "\nitem,size,colour\n" + lines("hat,S,{pick}", 4)
    assert len(table(text, table=1)["town"]) == 8
    assert len(table(text, table=2)["colour"]) == 4
    text = "name,town\n" + lines("P{n},{pick}") + "\nitem,colour\n" + lines("I{n},red", 4)
    assert len(table(text, table=2)["colour"]) == 4


def test_tables_and_sheets_are_listed(load, workbook):
    text = SEVERAL["a title"]
    opened = open_table(workbook(One=sheet(text), Two=[["y"], [1]]), ReadOptions())
    assert opened.sheets == ["One", "Two"]
    assert opened.tables == ["'First': 'k', 'x'; 8 rows", "'Second': 'k', 'x'; 3 rows"]
    assert "holds 2 tables" in opened.inspect().warnings[0]
    assert load(text, header_row=12).frame["x"].to_list() == [11, 12, 13]
    assert load(SEVERAL["a gap"], table=0, drop_unreadable=True).frame.height == 11


@pytest.mark.parametrize("second", ["\nk,x\n", "Title\nj,y\n", "\nj,y\n", "\ni,j,y\n"])
@pytest.mark.parametrize("length", [3, 1000])
@pytest.mark.parametrize("roles", [{"x": "number"}, {"k": "label"}])
def test_a_late_table_of_a_large_file_is_found(load, second, length, roles):
    row = "b," * second.count(",") + "5\n"
    text = "k,x\n" + ("a" * 200 + ",1\n") * 6000 + second + row * length
    with pytest.raises(HowsureError, match="holds 2 tables"):
        load(text, roles)
    assert load(text, roles, table=1).frame.height == 6000
    assert load(text, table=2).frame.height == length


@pytest.mark.parametrize(
    "text",
    [
        "120 135 142",
        "120,135,142\n",
        "120, 135, 142",
        "120;135;142",
        "120\t135\t142\n",
        "[120, 135, 142]",
        "120 135.0 NA\n142\n",
    ],
)
def test_a_line_of_numbers_is_a_sample(load, text):
    assert load(text).frame["value"].drop_nulls().to_list() == [120, 135, 142]


def test_spaces_between_numbers(table):
    for text in ("120 135 142\n118 151 160\n", "bp\n120 135\n118 151\n", "1 200\n950\n"):
        with pytest.raises(HowsureError, match=r"one number or several.*--separator space"):
            table(text)
    assert table("120 135\n118 151\n", separator="space")["column_2"] == [135, 151]
    assert table("120 135\n118 151\n", decimal=".")["value"] == [120135, 118151]
    assert table("pay\n1 200\n950\n12 500\n")["pay"] == [1200, 950, 12500]
    assert table("12 15 9\n22 17 4\n")["column_3"] == [9, 4]
    assert table("1,5 2,5 3") == {"value": [1.5, 2.5, 3]}
    assert len(table(" ".join(map(str, range(30_000))))["value"]) == 30_000


@pytest.mark.parametrize(
    "cell", ["{n} kg", "Group {n}", "2024-01-0{n} 10:00", "Jan {n} 2024", "{n} €", "{pick} Smith"]
)
@pytest.mark.parametrize("name", ["x", "Two words"])
def test_spaces_inside_one_column(table, name, cell):
    assert list(table(f"{name}\n" + lines(cell))) == [name]


@pytest.mark.parametrize("first", ["<5", "> 100", "80k", "~3", "12+", "ND", "<LOD"])
def test_a_first_value_is_no_name(load, first):
    with pytest.raises(HowsureError, match="row 1 has"):
        load(f"{first}\n" + lines("{n}"), {"value": "number"})


@pytest.mark.parametrize("zero", [" $-   ", "$ -", "US$\t-", "-  $", "$ \u2013", " -   "])
def test_the_accounting_dash_is_zero(table, zero):
    assert table(f"k,x\na,{zero}\nb,$5.50\nc,($1.00)\nd,-\n")["x"] == [0, 5.5, -1, None]


@pytest.mark.parametrize("cell", ["5 m", "2 bn", "3 kg", "4 sec", "$5 p"])
def test_a_unit_is_no_flag(load, cell):
    with pytest.raises(HowsureError, match="does not read as a number"):
        load(f"k,x\na,1\nb,2\nc,{cell}\n", {"x": "number"})


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["40000", "00000", "52000"], [40000, 0, 52000]),
        (["05", "12", "5"], [5, 12, 5]),
        (["02134", "90210", "00000"], ["02134", "90210", "00000"]),
        (["1 b", "1 c", "2 b"], ["1 b", "1 c", "2 b"]),
        (["1 p", "2 p", "3 e"], [1, 2, 3]),
    ],
)
def test_codes_and_numbers_are_told_apart(table, cells, expected):
    assert table("k,x\n" + "".join(f"a,{cell}\n" for cell in cells))["x"] == expected


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["0:14:16", "27:00:00.5", "-1:00:00"], [856, 97200.5, -3600]),
        (["59:30", "1:02:10"], [3570, 3730]),
        (["1:05.25", "0:59.00"], [65.25, 59]),
        (["7:30", "37:45"], [27000, 135900]),
        (["1 day, 2:00:00", "0 days 00:00:05", "-1 days +23:00:00"], [93600, 5, -3600]),
        (["1h 30m", "45m", "2 min 5 s"], [5400, 2700, 125]),
        (["PT1H30M", "P1DT2S"], [5400, 86402]),
    ],
)
@pytest.mark.parametrize("role", [None, "number", "time"])
def test_durations(table, cells, seconds, role):
    text = "k;x\n" + "".join(f"a;{cell}\n" for cell in [*cells, "NA"])
    expected = [*(timedelta(seconds=each) for each in seconds), None]
    assert table(text, role and {"x": role})["x"] == expected


def test_a_missing_value_for_one_column(load, table):
    text = "Age,score,arm\n99,99,a=b\n30,1,none\n"
    for codes in ({"age": 99}, ["age=99"], {"Age": [99, 98]}):
        assert table(text, missing_values=codes)["Age"] == [None, 30]
        assert table(text, missing_values=codes)["score"] == [99, 1]
    assert table(text, missing_values=["a=b", "arm=none"])["arm"] == [None, None]
    said = load(text, missing_values=["99.0", "-200", "age=1", "agee=99", "none"]).assumptions
    assert [note.split("'")[1] for note in said] == ["-200", "age=1", "agee=99"]


def test_a_total_in_the_first_row_can_be_dropped(load):
    text = "k,n\nWorld,455\na,100\nb,250\nc,75\nd,30\n"
    assert "--totals drop" in load(text).warnings[0]
    assert load(text, totals="drop").frame["n"].to_list() == [100, 250, 75, 30]
    assert not load(text, totals="keep").warnings


def test_windows_1252_is_called_an_assumption(load):
    [note] = load("k,x\n北京,1\n".encode("gbk")).assumptions
    assert "read as Windows-1252" in note and "--encoding" in note


def test_dropping_every_row_leaves_no_totals_to_look_for(load):
    loaded = load(
        "a,b\n1,x\ny,2\n",
        {"a": "number", "b": "number"},
        drop_unreadable=True,
        totals="drop",
        header_row=1,
    )
    assert (loaded.frame.height, loaded.rows_dropped) == (0, 2)


def test_an_empty_cell_between_spaces_shifts_no_column(load):
    text = "a  x  c\n" + lines("{n}  {n}  100") + "9     100\n"
    with pytest.raises(HowsureError, match=r"Row 10 .* 2 cells .* Write NA"):
        load(text, {"x": "number"})
    found = load(text, {"x": "number"}, drop_unreadable=True)
    assert (found.frame["x"].to_list(), found.rows_dropped) == (COUNT, 1)
