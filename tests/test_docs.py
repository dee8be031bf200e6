"""Every example in the manual runs, its links lead somewhere, and its table of designs is true."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest

import howsure as hs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    for folder in (tmp_path, tmp_path / "examples"):
        shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    matplotlib.use("agg")
    names = {"__name__": "example"}
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), names)
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    for line in lines:
        if line.startswith("howsure ") and shlex.split(line)[1] != "app":
            done = subprocess.run(line, shell=True, capture_output=True, text=True)
            assert done.returncode == 0, f"{line}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def combinations():
    text = (ROOT / "docs/designs.md").read_text("utf-8").partition("## What combines")[2]
    header, _, *rows = (
        [cell.strip(" `") for cell in line.split("|")[1:-1]]
        for line in text.splitlines()
        if line.startswith("|")
    )
    cells = ((row[0], *each) for row in rows for each in zip(header[1:], row[1:], strict=True))
    return [cell for cell in cells if cell[2]]


@pytest.mark.parametrize(("first", "second", "allowed"), combinations())
def test_the_table_of_combinations_is_true(first, second, allowed, rng):
    rows, x = np.arange(96), rng.normal(size=96)
    designs = {"cluster": rows // 4, "strata": rows // 48, "time": rows, "pair": rows // 2}
    designs |= {"counts": 1 + rows % 3, "weights": 1 + rows % 5}
    options, verb = {}, "regression" if second in ("Wild", "Residual") else "compare"
    for name in (first, second):
        if name in designs:
            options[name] = designs[name]
        elif name.istitle():
            options["scheme"] = getattr(hs, name)(*["norm"] * (name == "Parametric"))
        else:
            verb = name
    options |= {} if verb == "jackknife" else {"resamples": 99}
    options |= {"group": rows % 2} if verb in ("compare", "rank") or verb.endswith("test") else {}
    asked = ({"x": x, "y": x + rows % 7}, "y ~ x") if verb == "regression" else (x,)
    if allowed == "no":
        with pytest.raises(hs.HowsureError, match="cannot be combined"):
            getattr(hs, verb)(*asked, **options)
    elif verb == "resample":
        assert np.isfinite(next(hs.resample(x, **options))).all()
    else:
        assert np.isfinite(getattr(hs, verb)(*asked, **options).rows[0].estimate)
