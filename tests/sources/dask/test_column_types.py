"""Columns mean the same in a Dask frame as in memory."""

from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import howsure as hs

QUICK = {"seed": 1, "resamples": 199}
LEVELS = ["low", "medium", "high"]
ROWS = np.arange(120)
FRAME = pd.DataFrame(
    {
        "y": np.sin(ROWS) + ROWS % 3,
        "size": pd.Categorical.from_codes(ROWS % 3, LEVELS, ordered=True),
        "wait": pd.to_timedelta(ROWS // 60 * 5 + 5, "min"),
        "id": [Decimal(i // 3 + (10**25 if i > 100 else 0)) for i in ROWS.tolist()],
    }
)


def joined(*parts):
    return dd.from_map(lambda part: part, parts, meta=parts[0].iloc[:0], enforce_metadata=False)


def test_groups_and_segments_keep_their_order():
    found, expected = (
        hs.compare(data, "mean(y)", group="size", by="wait", **QUICK)
        for data in (joined(FRAME[:50], FRAME[50:]), FRAME)
    )
    for one, other in zip(found, expected, strict=True):
        assert (one.segment, one.group, one.baseline) == (other.segment, other.group, "low")
        assert one.estimate == pytest.approx(other.estimate)


def test_an_id_is_one_cluster_whichever_type_its_partition_has():
    result = hs.bootstrap(joined(FRAME[:50], FRAME[50:]), "mean(y)", cluster="id", **QUICK)
    assert result.units == FRAME["id"].nunique()


def test_partitions_that_disagree_on_the_order_are_refused():
    other = FRAME.assign(size=FRAME["size"].cat.reorder_categories(LEVELS[::-1]))
    with pytest.raises(hs.HowsureError, match="in some partitions"):
        hs.bootstrap(joined(FRAME, other), "mean(size > 'low')", **QUICK)
