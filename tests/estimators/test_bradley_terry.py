"""Strengths from votes, against a logistic regression and closed forms."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import howsure as hs

VOTES = "bradley_terry(a, b, won)"


@pytest.fixture
def votes(rng):
    a = rng.integers(4, size=1500)
    b, voter = (a + rng.integers(1, 4, len(a))) % 4, rng.integers(150, size=len(a))
    tastes = 0.5 * np.arange(4) + rng.normal(size=(150, 4))
    won = rng.logistic(size=len(a)) < tastes[voter, a] - tastes[voter, b]
    names = np.array(list("wxyz"))
    won = np.where(rng.random(len(a)) < 0.2, 0.5, won)
    return pd.DataFrame({"a": names[a], "b": names[b], "won": won, "voter": voter})


def field(board, name="estimate"):
    return [getattr(row, name) for row in sorted(board, key=lambda row: row.group)]


@pytest.mark.parametrize("cluster", [None, "voter"])
def test_strengths_and_errors_are_a_logistic_regressions(votes, cluster):
    x = (pd.get_dummies(votes.a) * 1.0 - pd.get_dummies(votes.b)).iloc[:, :-1]
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": votes.voter}}
    fit = sm.GLM(votes.won, x, sm.families.Binomial()).fit(
        **robust if cluster else {"cov_type": "HC0"}
    )
    centring = (np.eye(4) - 0.25)[:, :-1]
    board = hs.rank(votes, VOTES, cluster=cluster, seed=1)
    assert field(board) == pytest.approx(centring @ fit.params, abs=1e-7)
    errors = np.sqrt(np.diag(centring @ fit.cov_params().to_numpy() @ centring.T))
    assert field(board, "standard_error") == pytest.approx(errors, rel=0.03)
    assert sum(field(board, "n")) == 2 * len(votes)


def test_two_players_differ_by_the_log_odds():
    data = {"winner": ["p"] * 30 + ["q"] * 10, "loser": ["q"] * 30 + ["p"] * 10}
    board = hs.rank(data, "bradley_terry(winner, loser)", seed=1)
    assert board["p"].estimate - board["q"].estimate == pytest.approx(np.log(3))
    assert board["p"].rank_high == 1


def test_every_way_to_write_the_outcome_agrees(votes):
    def written(first, second, tie):
        return np.select([votes.won == 1, votes.won == 0], [first, second], tie)

    expected = field(hs.rank(votes, VOTES, resamples=99))
    for words in [
        (votes.a, votes.b, "Draw"),
        ("A", "B", "tie (bothbad)"),
        ("left", "right", "tie"),
    ]:
        board = hs.rank(votes.assign(won=written(*words)), VOTES, resamples=99)
        assert field(board) == pytest.approx(expected)


def test_numbered_players_are_told_from_shares():
    data = {"a": [0, 0, 0, 1, 1, 2], "b": [1, 1, 1, 2, 2, 0], "won": [0, 0, 1, 1, 2, 2]}
    by_name = hs.rank(data, VOTES, resamples=99)
    by_share = hs.rank(data | {"won": [1, 1, 0, 1, 0, 1]}, VOTES, resamples=99)
    assert field(by_name) == pytest.approx(field(by_share))


def test_counts_stand_for_rows(votes):
    counted = votes.groupby(["a", "b", "won"]).size().reset_index(name="k")
    short, long = hs.rank(counted, VOTES, counts="k", seed=1), hs.rank(votes, VOTES, seed=1)
    assert field(short) == pytest.approx(field(long))
    assert field(short, "standard_error") == pytest.approx(field(long, "standard_error"), rel=0.04)
    assert field(short, "n") == field(long, "n")


def test_buckets_keep_the_errors(votes):
    many = pd.concat([votes] * 8).assign(voter=np.arange(8 * len(votes)))
    hashed, exact = (
        hs.rank(many, VOTES, cluster="voter", buckets=buckets, resamples=1999, seed=1)
        for buckets in (2000, None)
    )
    assert (hashed[0].buckets, exact[0].buckets) == (2000, None)
    assert field(hashed, "standard_error") == pytest.approx(field(exact, "standard_error"), rel=0.1)


def test_a_few_ties_do_not_fix_a_newcomers_rank(votes):
    ties = pd.DataFrame({"a": "new", "b": ["z"] * 3, "won": 0.5})
    board = hs.rank(pd.concat([votes, ties]), VOTES, seed=1)
    assert board["new"].rank == board["z"].rank == 1
    assert (board["new"].rank_low, board["new"].rank_high) == (1, 5)


def test_a_segment_ranks_those_who_took_part(votes):
    absent = votes.assign(early=(votes.a != "w") & (votes.b != "w") & (votes.voter < 70))
    board = hs.rank(absent, VOTES, by="early", resamples=99)["True"]
    assert [row.rank for row in board] == [1, 2, 3, None]


@pytest.mark.parametrize(
    ("a", "b", "won", "message"),
    [
        ("new", "w", 1, "new never lost to the rest"),
        ("new", "w", 0, "new never beat the rest"),
        ("p", "q", 0.5, "never met the rest.*: p, q"),
        ("w", "w", 1, "'w' meets itself"),
        ("w", "x", 7, "Cannot tell who won in 1 row.*7"),
    ],
)
def test_votes_with_no_answer_are_refused_by_name(votes, a, b, won, message):
    more = pd.DataFrame({"a": [a], "b": [b], "won": [won]})
    with pytest.raises(hs.HowsureError, match=message):
        hs.rank(pd.concat([votes, more]), VOTES)
