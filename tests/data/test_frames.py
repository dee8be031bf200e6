"""The quick way to take rows gives what the library's own does."""

import pickle

import numpy as np
import pandas as pd
import pytest

import howsure as hs
from howsure.data.table import to_table
from howsure.data.user_data import user_data_of

DAYS = pd.date_range("2024-01-01", periods=4)
FRAME = pd.DataFrame(
    {
        "a": [1.5, np.nan, 3, 4],
        7: [1, 2, 3, 4],
        "text": ["w", None, "y", "z"],
        "b": [0.5, 1, 2, 3],
        "objects": pd.Series([1, "x", None, [2]], dtype=object),
        "words": pd.Series(list("abcd"), dtype=object),
        "flag": [True, False, True, True],
        "day": DAYS,
        "zoned": DAYS.tz_localize("Europe/Paris"),
        "gap": DAYS - DAYS[0],
        "month": DAYS.to_period("M"),
        "level": pd.Categorical(list("uvuv"), ["v", "u"], ordered=True),
        "nullable": pd.array([1, None, 3, 4], "Int8"),
        "range": pd.interval_range(0, 4),
        "sparse": pd.arrays.SparseArray([0, 0, 1, 0]),
    }
)


@pytest.mark.parametrize("rows", [[3, 3, 0, 1], [1, 2], [0, 1, 2, 3, 3]])
def test_pandas_columns_keep_their_types(rows):
    form = user_data_of(to_table(FRAME))
    form.take(np.array(rows))
    for each in (form, pickle.loads(pickle.dumps(form))):
        [taken] = each.take(np.array(rows))
        pd.testing.assert_frame_equal(taken, FRAME.take(rows).reset_index(drop=True))


def test_a_change_to_one_resample_reaches_no_other():
    data = FRAME[["a", "b"]].copy()
    for each in hs.resample(data, resamples=3, seed=1):
        assert (each.index.name, each.columns.name, list(each)) == (None, None, ["a", "b"])
        assert each.b.isin(FRAME.b).all()
        each.index.name = each.columns.name = "changed"
        each.loc[:, "b"] = -1.0
        each.insert(0, "new", 1)
    pd.testing.assert_frame_equal(data, FRAME[["a", "b"]])
