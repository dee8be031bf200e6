import math
import pickle
from dataclasses import replace

import numpy as np
import pytest

import howsure as hs
from howsure.results import values

QUICK = {"resamples": 199, "seed": 1}
DATA = {
    "x": np.random.default_rng(0).normal(50, 10, 120),
    "arm": np.tile(["old", "new"], 60),
    "shop": np.repeat(["a", "b", "c"], 40),
    "lone": np.repeat(["many", "one"], [119, 1]),
}


@pytest.fixture(scope="module")
def one():
    return hs.bootstrap(DATA, "mean(x)", **QUICK)


def test_terms_are_found_by_any_of_their_names(one):
    found = hs.compare(DATA, "mean(x)", group="shop", by="arm", **QUICK)
    row = found[3]
    assert found[row.term] is found[row.segment["arm"], row.group] is row
    assert list(found["new"]) == [each for each in found if each.segment["arm"] == "new"]
    assert all(key in found for key in (row, row.term, row.group, "new", "mean(x)"))
    assert not any(key in found for key in ("newer", one, ["new"]))
    with pytest.raises(hs.HowsureError, match="No term"):
        found["new", "old"]


def test_finding_every_term_reads_each_only_twice(one, monkeypatch):
    read, names = [], values._names
    monkeypatch.setattr(values, "_names", lambda row: read.append(row) or names(row))
    many = hs.Results(tuple(replace(one, segment={"id": i}) for i in range(200)))
    assert [many["mean(x)", i] for i in range(200)] == list(many)
    assert len(read) <= 2 * len(many)


def test_the_arrays_have_a_place_for_every_term():
    found = hs.bootstrap(DATA, "mean(x)", by="lone", **QUICK)
    many = found["many"]
    np.testing.assert_allclose(found.estimates, [DATA["x"][:119].mean(), math.nan])
    np.testing.assert_array_equal(found.lows, [many.low, math.nan])
    np.testing.assert_array_equal(found.highs, [many.high, math.nan])


def test_each_verb_gives_an_exported_class():
    fit = hs.regression(DATA, "x ~ arm", **QUICK)
    assert (type(fit), type(fit[0])) == (hs.Regression, hs.Coefficient)
    assert type(hs.compare(DATA, "mean(x)", group="arm", **QUICK)) is hs.Comparison
    assert type(hs.bootstrap_test(DATA, "mean(x)", **QUICK)) is hs.Test
    assert type(hs.jackknife(DATA, "mean(x)")) is hs.Jackknife
    assert type(next(hs.resample(range(5), indices=True))) is hs.Split


def test_a_result_that_has_been_shown_still_pickles(one):
    shown = repr(one)
    assert repr(pickle.loads(pickle.dumps(one))) == shown
