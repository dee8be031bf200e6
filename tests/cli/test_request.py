import io
import itertools

import pytest
import scipy.stats

import howsure as hs
from howsure.cli import main
from howsure.files import ReadOptions
from howsure.request import Request

SHOP, SALES = "my shop.csv", "mean(`Net sales`)"


@pytest.mark.parametrize(
    ("statistic", "options", "roles"),
    [
        ("median", {"by": "g"}, {"g": "label", "x": "number"}),
        ("mean(x)", {"by": "x"}, {"x": "number"}),
        ("mean(a == 'DE') / mean(b > 1)", {}, {"a": "label", "b": "number"}),
        ("auc(y, s) - f1(y, p)", {}, {"y": "any", "s": "number", "p": "any"}),
        ("rmse(y, p)", {}, {"y": "number", "p": "number"}),
        ("sum(1)", {"where": "end > start"}, {"end": "time", "start": "time"}),
        ("sum(x)", {"time": "t", "weights": "w"}, {"x": "number", "t": "time", "w": "number"}),
    ],
)  # fmt: skip
def test_roles(statistic, options, roles):
    assert Request("bootstrap", [statistic], options).roles(["g", "x"]) == roles


def test_dates_are_compared_as_dates_and_unused_columns_do_no_harm():
    answer = Request("bootstrap", [SALES], {"where": "day >= '2024-02-01'"}).run(SHOP)
    assert answer.result.n == 120 - 28
    assert answer.read.rows == {"read": 120, "used": 92, "dropped": 0, "filtered": 28}


def test_labels_sort_as_numbers_only_if_nothing_is_lost():
    def segments(by):
        result = Request("bootstrap", [SALES], {"by": by, "resamples": 99}).run(SHOP).result
        return [row.segment[by] for row in result]

    assert segments("store") == list(range(1, 13))
    assert segments("dose") == [0.5, 2, 10]
    assert segments("zip") == ["007", "7"]


def test_unmatched_pairs_count_as_dropped():
    rows = [f"{i},{arm},{i * i % 7 + len(arm)}" for i in range(12) for arm in ("a", "bb")]
    content = "\n".join(["id,arm,x", *rows[:-1]]).encode()
    answer = Request("compare", ["mean(x)"], {"group": "arm", "pair": "id"}).run(content, "p.csv")
    assert answer.reading[0] == "Read 23 rows of p.csv: 22 used, 1 dropped."


def test_a_doubt_about_the_file_heads_the_report():
    cells = [-999 if i % 10 == 0 else 20 + i * 7 % 13 for i in range(200)]
    answer = Request("bootstrap", ["median"]).run("\n".join(map(str, ["x", *cells])).encode())
    assert "-999" in answer.read.warnings[0]
    report = answer.report()
    assert report.index("There is reason to doubt") < report.index("-999") < report.index("<table")
    assert "No check raised a doubt" not in report


# fmt: off
REPEATED = [
    ("bootstrap", [SALES, "median(visits)"], {"by": ["member", "dose"], "level": 0.9}, {}),
    ("bootstrap", ["-mean(`net_sales`)"], {"cluster": "store", "where": "zip == '007'"}, {}),
    ("bootstrap", [SALES], {"time": "day", "scheme": hs.Blocks("stationary", 2.5)}, {}),
    ("bootstrap", [SALES], {"scheme": hs.Parametric("gamma", {"floc": 0})}, {}),
    ("bootstrap", [SALES], {"scheme": hs.Parametric(scipy.stats.gamma(2, scale=10))}, {}),
    ("bootstrap", ["mean(visits + junk)"], {},
     {"drop_unreadable": True, "missing_values": ["-1", "8"]}),
    ("jackknife", [SALES], {"cluster": "store"}, {"decimal": ",", "separator": ";"}),
    ("compare", [SALES], {"group": "member", "baseline": "yes", "effect": "lift"}, {}),
    ("compare", [SALES], {"group": "dose", "baseline": "2", "simultaneous": False}, {}),
    ("permutation_test", [SALES],
     {"group": "zip", "studentize": False, "null": -1.5, "exact": "auto"}, {}),
    ("bootstrap_test", [SALES], {"group": "member", "pooled": True}, {}),
    ("regression", ["`Net sales` ~ visits + member"],
     {"cluster": "store", "scheme": hs.Wild("webb", False)}, {}),
    ("coverage", [SALES], {"n": 20, "experiments": 10, "methods": ["t", "bca"]}, {}),
]
# fmt: on


@pytest.mark.parametrize(("verb", "statistics", "options", "reading"), REPEATED)
def test_the_script_and_the_command_repeat_the_numbers(verb, statistics, options, reading, howsure):
    options = options | ({} if verb == "jackknife" else {"resamples": 199})
    answer = Request(verb, statistics, options, ReadOptions(**reading)).run(SHOP)
    exec(answer.python, script := {})
    assert script["result"].to_frame().equals(answer.result.to_frame())
    _, command, rest = answer.shell.split(" ", 2)
    printed = howsure(f"{command} --json {rest}").json["results"]
    name = {"coverage": "width", "bootstrap": "low", "jackknife": "low"}.get(verb, "p_value")
    assert [row[name] for row in printed] == answer.result.to_frame()[name].to_list()


def test_an_ordinary_file_is_repeated_with_plain_read():
    answer = Request("bootstrap", ["mean(body_mass_g)"], {"by": "year"}).run("penguins.csv")
    assert "data = hs.read('penguins.csv')" in answer.python


def test_a_distribution_is_repeated_too(howsure):
    request = Request("coverage", ["median"], {"n": 15, "experiments": 10})
    answer = request.run_distribution(scipy.stats.gamma(2, scale=3))
    exec(answer.python, script := {})
    printed = howsure(answer.shell.removeprefix("howsure") + " --json").json
    assert printed["truth"] == scipy.stats.gamma(2, scale=3).median()
    assert printed["results"][0]["width"] == script["result"][0].width == answer.result[0].width


@pytest.mark.parametrize("verb", ["compare", "permutation_test", "bootstrap_test"])
@pytest.mark.parametrize(
    "ids",
    [
        {"a": range(9), "b": range(9), "c": range(3)},
        {"a": range(20), "b": range(8), "c": range(5, 14), "d": range(16, 25)},
        {"a": range(9), "b": range(6), "c": [8]},  # One pair is too few to answer.
    ],
)
def test_a_baseline_row_is_used_if_any_group_matches_it(verb, ids):
    gaps = {(2, "b", 0): ""}
    rows = [
        f"{site},{group},{i},{gaps.get((site, group, i), (i * i + 3) * ord(group) % 17)}"
        for site in (1, 2)
        for group, each in ids.items()
        for i in each
    ]
    options = {"group": "g", "baseline": "a", "pair": "id", "by": "site", "where": "id != 1"}
    request = Request(verb, ["mean(x)", "sum(x)"], options | {"resamples": 99})
    counts = request.run("\n".join(["site,g,id,x", *rows]).encode()).read.rows
    used = set()
    for site, group in itertools.product((1, 2), ids.keys() - {"a"}):
        shared = {
            i for i in ids[group] if i in ids["a"] and i != 1 and (site, group, i) not in gaps
        }
        used |= {(site, side, i) for side in ("a", group) for i in shared if len(shared) > 1}
    assert counts["used"] == len(used)
    assert counts["used"] + counts["dropped"] + counts["filtered"] == len(rows)


def test_a_row_that_where_keeps_in_spite_of_a_missing_cell_is_used():
    content = b"x,n,a,b\n1,5,1,\n2,5,1,0\n3,5,0,1\n4,5,0,0\n5,5,0,\n"
    request = Request("bootstrap", ["mean(x)"], {"counts": "n", "where": "a > 0 or b > 0"})
    answer = request.run(content)
    assert answer.result.n == 3 * 5
    assert answer.read.rows == {"read": 5, "used": 3, "dropped": 1, "filtered": 1}


@pytest.mark.parametrize("words", ["ci towns.csv mean(x) --by Łódź", "inspect towns.csv"])
@pytest.mark.parametrize("flag", ["--csv", ""])
def test_csv_is_utf8_and_text_is_escaped_on_a_narrow_console(folder, monkeypatch, words, flag):
    (folder / "towns.csv").write_text("Łódź,x\n" + "Ł,1\nŁ,2\nŁ,4\n" * 3, encoding="utf-8")
    monkeypatch.setattr("sys.stdout", console := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main([*words.split(), *flag.split()]) == 0
    assert (
        "Łódź".encode("utf-8" if flag else "ascii", "backslashreplace") in console.buffer.getvalue()
    )


@pytest.mark.parametrize(
    ("statistic", "estimates", "dropped"),
    [("mean(x)", [2, 6], [1, 0]), ("mean(fill(x, 0))", [2, 6], [0, 0])],
)
def test_unreadable_rows_count_as_dropped_and_are_never_filled(statistic, estimates, dropped):
    content = b"g,x\na,1\na,80k\na,3\nb,5\nb,7\n"
    request = Request("bootstrap", [statistic], {"by": "g"}, ReadOptions(drop_unreadable=True))
    answer = request.run(content)
    assert [row.estimate for row in answer.result] == estimates
    assert [row.dropped for row in answer.result] == dropped
    assert answer.read.rows == {"read": 5, "used": 4, "dropped": 1, "filtered": 0}


def test_rows_that_any_term_used_are_counted_as_used():
    file = b"bought,order,plan\n1,10,pro\n0,,free\n1,14,pro\n0,,pro\n1,19,pro\n0,,free\n"
    terms = ["mean(bought)", "mean(order)", "mean(order, where=plan == 'pro')"]
    answer = Request("bootstrap", terms, {"seed": 1}).run(file, "shop.csv")
    assert [row.n for row in answer.result] == [6, 3, 5]
    assert (answer.read.rows["used"], answer.read.rows["dropped"]) == (6, 0)
