"""The regress command gives the library's numbers, and says how to get them again."""

import shlex

import pytest

import howsure as hs
from howsure.request.follow_up import FollowUp, TableFile

FORMULA = "I(sex == 'male') ~ bill_depth_mm + species"
COMMAND = f'regress penguins.csv "{FORMULA}" --family binomial --resamples 199 --seed 1 --json'
OPTIONS = {"family": "binomial", "resamples": 199, "seed": 1}


@pytest.fixture(autouse=True)
def new_rows(folder):
    (folder / "new.csv").write_text("bill_depth_mm,species\n17,Adelie\n15,Gentoo\n")


@pytest.mark.parametrize(
    ("flags", "ask"),
    [
        ("", lambda fit: fit),
        ("--effects species --effect ratio", lambda fit: fit.effects("species", "ratio")),
        ("--derive 'exp(bill_depth_mm)'", lambda fit: fit.derive(["exp(bill_depth_mm)"])),
        ("--predict new.csv", lambda fit: fit.predict(hs.read("new.csv"))),
    ],
)
def test_each_flag_is_a_method_of_the_fit(howsure, flags, ask):
    printed = howsure(f"{COMMAND} {flags}").json
    expected = ask(hs.regression(hs.read("penguins.csv"), FORMULA, **OPTIONS))
    assert [row["low"] for row in printed["results"]] == pytest.approx(expected.lows)
    again = shlex.join([*shlex.split(printed["command"])[1:], "--json"])
    assert howsure(again).json["results"] == printed["results"]


def test_the_script_repeats_a_prediction():
    request = FollowUp("regression", [FORMULA], OPTIONS, methods={"predict": TableFile("new.csv")})
    answer, names = request.run("penguins.csv"), {}
    exec(answer.python, names)
    assert names["result"].lows == pytest.approx(answer.result.lows)


@pytest.mark.parametrize(
    ("flags", "words"),
    [("--effects species --derive x", "Choose one of"), ("--effect ratio", "Name a column")],
)
def test_flags_that_do_not_go_together(howsure, flags, words):
    assert words in howsure(f"{COMMAND} {flags}").err
