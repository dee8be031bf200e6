"""--derive gives the library's numbers, and says how to get them again."""

import shlex

import pytest

import howsure as hs

TERMS = ["A=mean(body_mass_g)", "B=median(body_mass_g)"]


@pytest.mark.parametrize(
    ("command", "terms", "options", "expression"),
    [
        ("ci", TERMS, {}, "A / B"),
        ("compare", ["mean(body_mass_g)"], {"group": "species"}, "Gentoo - Chinstrap"),
    ],
)
def test_an_expression_of_the_terms(howsure, command, terms, options, expression):
    flags = [f"--{name}={value}" for name, value in options.items()]
    words = [command, "penguins.csv", *terms, *flags, "--derive", expression]
    printed = howsure(f"{shlex.join(words)} --resamples 199 --seed 1 --json").json
    verb = hs.compare if options else hs.bootstrap
    found = verb(hs.read("penguins.csv"), terms, resamples=199, seed=1, **options)
    assert [row["low"] for row in printed["results"]] == pytest.approx(
        found.derive([expression]).lows
    )
    again = shlex.join([*shlex.split(printed["command"])[1:], "--json"])
    assert howsure(again).json["results"] == printed["results"]


def test_one_term_can_be_transformed(howsure):
    printed = howsure('ci penguins.csv "A=mean(body_mass_g)" --derive "A / 1000" --json').json
    mean = hs.read("penguins.csv")["body_mass_g"].mean()
    assert printed["results"][0]["estimate"] == pytest.approx(mean / 1000)
