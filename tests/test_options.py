"""One table of options feeds the verbs, the shell and the manual."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import howsure as hs
from howsure.cli import main
from howsure.options import SHARED, Options

DOCS = Path(__file__).parents[1] / "docs"
FLAGGED = [name for name, option in SHARED.items() if option.flag]


def test_editors_complete_every_shared_option_and_no_other():
    assert set(Options.__annotations__) == set(SHARED)


def test_the_manual_names_every_option():
    python, shell = ((DOCS / p).read_text("utf-8") for p in ("interface.md", "command-line.md"))
    assert [name for name in SHARED if f"`{name}" not in python] == []
    assert [name for name in FLAGGED if f"`--{name.replace('_', '-')}" not in shell] == []


def test_the_shell_lists_every_flag_without_loading_numba_or_scipy():
    code = (
        "import sys; from howsure.cli import main; main(['ci', '--help']); "
        "assert not {'numba', 'scipy'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert [n for n in FLAGGED if f"--{n.replace('_', '-')}".encode() not in done.stdout] == []


@pytest.mark.parametrize(("missing", "mean"), [("auto", 4.0), ("drop", 2.0)])
def test_the_shell_takes_each_way_with_missing_values(missing, mean, tmp_path, capsys):
    (file := tmp_path / "holed.csv").write_text("x,y\n1,5\n2,6\n3,8\n10,\n")
    main(["ci", str(file), "mean(x)", "mean(y)", "--missing", missing, "--json"])
    assert json.loads(capsys.readouterr().out)["results"][0]["estimate"] == mean


@pytest.mark.parametrize(("alias", "name"), [("n_jobs", "workers"), ("paired", "pair")])
def test_another_librarys_name_is_refused_with_ours(alias, name):
    with pytest.raises(hs.HowsureError, match=f"Use {name}= instead"):
        hs.bootstrap([1, 2, 3], **{alias: 1})
