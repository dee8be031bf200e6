import numpy as np
import pandas as pd

import howsure as hs


def test_the_time_column_and_row_numbers_do_not_lengthen_the_blocks_of_a_function():
    table = {"day": np.arange(200), "y": np.random.default_rng(0).normal(size=200)}
    table["id"] = 1000 + np.arange(200)
    options = {"time": "day", "resamples": 199, "seed": 1}
    found = hs.bootstrap(pd.DataFrame(table), lambda t: t.y.mean(), trace=False, **options)
    assert found.block_length == hs.bootstrap(table, "mean(y)", **options).block_length
    assert "persistent" not in [note.code for note in found.notes]
