"""The series whose dependence sets the block length."""

from collections.abc import Sequence

import numpy as np

from howsure.arrays import Floats
from howsure.engine.outputs import Output
from howsure.engine.pools import Pool
from howsure.engine.spread import linearised
from howsure.statistics.callables import Function


def signals_of(pool: Pool, output: Output) -> list[Floats]:
    """One value for each time point: its influence on the output, or else the columns in use."""
    if output.smooth:
        return [np.nan_to_num(linearised(output, [pool], 0), copy=False)]
    signals = []
    for leaf, _ in output.slots:
        rows = leaf.sample.rows
        columns: Sequence[Floats] = leaf.columns
        if isinstance(leaf.rule, Function):
            columns = [rows.of(column) for column in pool.problem.columns()]
        signals += [rows.by_unit(column - column.mean(), len(pool.units)) for column in columns]
    return signals
