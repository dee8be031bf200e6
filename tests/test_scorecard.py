"""The scorecard measures what it says, on a case whose answer is known."""

import subprocess
import sys
from pathlib import Path

import pytest

SCORECARD = Path(__file__).parents[1] / "benchmarks/scorecard"


def test_a_normal_mean_gets_the_figures_of_an_exact_interval():
    options = ["--set", "tuning", "--every", "--experiments", "400"]
    command = [sys.executable, SCORECARD, *options, "--only", "; mean; rows; 60; normal"]
    lines = subprocess.run(command, capture_output=True, check=True, text=True).stdout.splitlines()
    row = dict(zip(*([cell.strip() for cell in lines[i].split("|")] for i in (1, 3)), strict=True))
    assert float(row["coverage"]) == pytest.approx(95, abs=3)
    assert float(row["power below"]) + float(row["power above"]) == pytest.approx(128, abs=25)
    assert (float(row["width"]), float(row["error"])) == pytest.approx((1, 1), abs=0.12)
    assert float(row["agreement"]) == 100
