"""The series whose dependence sets the block length."""

from collections.abc import Sequence

import numpy as np

from howsure.arrays import Floats
from howsure.estimators.plug_in.delta_method import linearised
from howsure.estimators.plug_in.quantities import Quantity
from howsure.estimators.plug_in.samples import Sample
from howsure.statistics.functions import Function


def signals_of(sample: Sample, quantity: Quantity) -> list[Floats]:
    """One value for each time point: its influence on the output, or else the columns in use."""
    if quantity.smooth:
        return [np.nan_to_num(linearised(quantity, [sample], 0), copy=False)]
    signals = []
    for leaf, _ in quantity.operands:
        rows = leaf.domain.rows
        columns: Sequence[Floats] = leaf.columns
        if isinstance(leaf.rule, Function):
            columns = [rows.of(column) for column in sample.model.columns()]
        signals += [rows.by_unit(column - column.mean(), len(sample.units)) for column in columns]
    return signals
