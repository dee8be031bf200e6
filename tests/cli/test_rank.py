"""Leaderboards in the shell."""

import polars as pl
import pytest

import howsure as hs


def test_rank_gives_what_python_does(howsure):
    line = 'rank penguins.csv "mean(body_mass_g)" --group species --best lowest --seed 1 --json'
    found = howsure(f"{line} --strata year --equal-strata").json["results"]
    options = {"group": "species", "best": "lowest", "strata": "year", "equal_strata": True}
    board = hs.rank(hs.read("penguins.csv"), "mean(body_mass_g)", seed=1, **options)
    assert [row["high"] for row in found] == pytest.approx(board.highs)
    assert [(row["rank_low"], row["rank_high"]) for row in found] == [(1, 2), (1, 2), (3, 3)]


def test_votes_are_read_and_counted_once(howsure):
    votes = {"a": ["x", "y", "z"] * 20, "b": ["y", "z", "x"] * 20}
    pl.DataFrame(votes | {"won": ["a", "a", "b", "tie"] * 15}).write_csv("votes.csv")
    run = howsure('rank votes.csv "bradley_terry(a, b, won)" --report votes.html')
    assert "60 used, 0 dropped" in run.out + run.err
    assert "any of these 3 could be best" in run.out


def test_compare_takes_every_pair(howsure):
    run = howsure('compare penguins.csv "mean(body_mass_g)" --group species --versus all --json')
    assert len(run.json["results"]) == 3
