"""A folder or glob gives what the same rows give in one file."""

import html
import logging
import re
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as parquet
import pytest
from distributed import LocalCluster


@pytest.fixture
def orders(folder):
    rng, n = np.random.default_rng(0), 900
    table = pl.DataFrame(
        {
            "spend": pl.Series(rng.gamma(2, 10, n).round(2)).scatter(range(0, n, 50), None),
            "size": pl.Series(rng.choice([2, 10], n)).scatter([1], None),
            "dose": rng.choice([0.5, 2, 10], n),
            "user": rng.integers(0, 90, n),
        }
    )
    table.write_csv("all.csv")
    table.write_parquet("hive", partition_by="size")
    (folder / "parts").mkdir()
    for number, part in enumerate(table.iter_slices(300)):
        part.write_csv(f"parts/{number}.csv", separator=";")
    return table


@pytest.fixture
def cluster():
    """It has no worker until it is scaled."""
    with LocalCluster(
        n_workers=0,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    ) as started:
        yield started


@pytest.mark.parametrize("path", ["hive", "parts/*.csv"])
@pytest.mark.parametrize(
    "line",
    [
        "ci {} median(spend) --by size --where 'user > 9'",
        "compare {} mean(spend) --group size --cluster user",
        "compare {} mean(spend) --group dose --baseline 2",
    ],
)
def test_terms_estimates_and_row_counts_are_those_of_one_file(howsure, orders, path, line):
    one, many = (howsure(f"{line.format(p)} --resamples 99 --json").json for p in ("all.csv", path))
    assert (many["rows"], many["warnings"]) == (one["rows"], [])
    estimates = [{row["term"]: row["estimate"] for row in run["results"]} for run in (one, many)]
    assert list(estimates[1]) == list(estimates[0])
    assert estimates[1] == pytest.approx(estimates[0])


def test_a_run_says_what_it_read(howsure, orders):
    said = howsure("ci parts mean(spend) --resamples 99").err.splitlines()
    assert said[0] == "Read 900 rows of parts (3 files): 882 used, 18 dropped."
    assert said[1] == "Cells are separated by semicolons."


def test_a_bare_statistic_takes_the_only_column(howsure, folder):
    (folder / "a1.csv").write_text("x\n1\n2\n")
    (folder / "a2.csv").write_text("x\n4\n9\n")
    assert howsure("ci a?.csv --resamples 99 --json").json["results"][0]["estimate"] == 4


def test_a_cluster_and_the_reports_script_and_command_agree(howsure, orders, folder, cluster):
    line = "compare parts mean(spend) --group dose --baseline 2 --where user>9 --resamples 199"
    local = howsure(f"{line} --seed 1 --json").json
    cluster.scale(1)
    howsure(f"{line} --seed 1 --scheduler {cluster.scheduler_address} --report a.html")
    assert cluster.scheduler.n_tasks
    report = (folder / "a.html").read_text(encoding="utf-8")
    shell, python = map(html.unescape, re.findall(r"(?s)<code>(.*?)</code>", report))
    again = howsure(shell.removeprefix("howsure") + " --json").json
    exec(python, script := {})
    assert "reason to doubt" not in report
    assert (again["results"], again["rows"]) == (local["results"], local["rows"])
    assert [row.low for row in script["result"]] == [row["low"] for row in local["results"]]


def test_a_cluster_that_goes_away_is_a_refusal(orders, cluster):
    words = ["ci", "parts", "mean(spend)", "--scheduler", cluster.scheduler_address]
    command = [sys.executable, "-m", "howsure", *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        while not cluster.scheduler.tasks and run.poll() is None:
            time.sleep(0.1)
        cluster.close()
        assert "stopped answering" in run.communicate()[1]
    assert run.returncode == 2


@pytest.mark.parametrize("name", ["*", "^.*$", "", " "])
def test_an_unusable_parquet_name_is_replaced_as_in_one_file(howsure, folder, name):
    (folder / "odd").mkdir()
    table = pa.table({"id": range(40), name: np.arange(40.0) ** 2, "two\nlines": np.arange(40) % 7})
    parquet.write_table(table, "odd/only.parquet")
    for path in ("odd/only.parquet", "odd", "odd/*.parquet"):
        found = howsure(f"ci {path} 'mean(column_2)' 'sum(two_lines)' --resamples 199 --json").json
        assert [row["estimate"] for row in found["results"]] == pytest.approx([513.5, 115])
        assert any("cannot be used" in each for each in found["assumptions"]) == bool(name.strip())
        assert howsure(f"ci {path} 'mean(`*`)'").status == 2


@pytest.mark.parametrize("line", ["regress {} spend~dose", "test {} mean(spend) --group size"])
def test_a_small_folder_serves_every_command(howsure, orders, line):
    one, many = (
        howsure(f"{line.format(path)} --resamples 99 --seed 1 --json").json["results"]
        for path in ("all.csv", "parts")
    )
    assert [row["p_value"] for row in many] == [row["p_value"] for row in one]
