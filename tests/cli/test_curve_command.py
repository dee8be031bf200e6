"""The curve command."""

import pytest

import howsure as hs
from howsure.request import Request

pytestmark = pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
FEW = "--resamples 199 --seed 1"


def test_it_gives_the_librarys_band(howsure):
    line = f"curve penguins.csv roc(sex,body_mass_g) --grid 0.1,0.5 --no-simultaneous {FEW} --json"
    options = {"grid": [0.1, 0.5], "simultaneous": False, "resamples": 199, "seed": 1}
    expected = hs.curve(hs.read("penguins.csv"), "roc(sex,body_mass_g)", **options)
    [printed] = howsure(line).json["results"]
    assert (printed["low"], printed["high"]) == (expected.low.tolist(), expected.high.tolist())


def test_a_gap_has_a_row_of_csv_for_each_point(howsure):
    line = f"curve penguins.csv ecdf(body_mass_g) --group sex --grid -1,4000,5000 {FEW}"
    assert "male - female" in howsure(line).out
    assert len(howsure(f"{line} --csv").out.splitlines()) == 4


def test_a_pointwise_band_is_repeated_as_one():
    answer = Request("curve", ["ecdf"], {"simultaneous": False}).run(b"x\n1\n2\n4\n", "x.csv")
    assert "--no-simultaneous" in answer.shell
