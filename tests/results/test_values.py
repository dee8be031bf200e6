from dataclasses import replace

import pytest

import howsure as hs
from howsure.results import values
from howsure.results.values import Results


def test_terms_are_found_by_any_of_their_names(result):
    found = result("readout")
    row = found[5]
    assert found[row.term] is found[row.segment["arm"], row.group] is row
    assert list(found["new"]) == [each for each in found if each.segment["arm"] == "new"]
    assert all(key in found for key in (row, row.term, row.group, "new", "mean(x)"))
    assert not any(key in found for key in ("newer", result("one"), ["new"]))
    with pytest.raises(hs.HowsureError, match="No term"):
        found["new", "old"]


def test_finding_every_term_reads_each_only_twice(result, monkeypatch):
    read, names = [], values._names
    monkeypatch.setattr(values, "_names", lambda row: read.append(row) or names(row))
    many = Results(tuple(replace(result("one"), segment={"id": i}) for i in range(200)))
    assert [many["mean(x)", i] for i in range(200)] == list(many)
    assert len(read) <= 2 * len(many)
