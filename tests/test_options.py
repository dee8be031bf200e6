"""One table of options feeds the verbs, the shell and the manual."""

import json

import pytest

import howsure as hs
from howsure.cli import main
from howsure.options import SHARED, Options

FLAGGED = [name for name, option in SHARED.items() if option.flag]


def test_editors_complete_every_shared_option_and_no_other():
    assert set(Options.__annotations__) == set(SHARED)


def test_the_shell_lists_every_flag(capsys):
    main(["ci", "--help"])
    shown = capsys.readouterr().out
    assert [name for name in FLAGGED if f"--{name.replace('_', '-')}" not in shown] == []


@pytest.mark.parametrize(("missing", "mean"), [("auto", 4.0), ("drop", 2.0)])
def test_the_shell_takes_each_way_with_missing_values(missing, mean, tmp_path, capsys):
    (file := tmp_path / "holed.csv").write_text("x,y\n1,5\n2,6\n3,8\n10,\n")
    main(["ci", str(file), "mean(x)", "mean(y)", "--missing", missing, "--json"])
    assert json.loads(capsys.readouterr().out)["results"][0]["estimate"] == mean


@pytest.mark.parametrize(("alias", "name"), [("n_jobs", "workers"), ("paired", "pair")])
def test_another_librarys_name_is_refused_with_ours(alias, name):
    with pytest.raises(hs.HowsureError, match=f"Use {name}= instead"):
        hs.bootstrap([1, 2, 3], **{alias: 1})


def test_an_option_that_is_off_stays_off_in_the_command_to_repeat(tmp_path, capsys):
    (file := tmp_path / "x.csv").write_text("x\n1\n2\n4\n")
    main(["ci", str(file), "--buckets", "none", "--report", str(tmp_path / "x.html")])
    assert "--buckets none" in (tmp_path / "x.html").read_text("utf-8")
