"""The derivatives of a function of views, by the totals that it reads from each."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from howsure.arrays import Floats, Ints, aligned
from howsure.estimators.plug_in.autodiff import Tape
from howsure.estimators.plug_in.samples import Batch
from howsure.kernels import autodiff as kernels


class Gradient:
    """`features` lists the totals that `function` reads, for the position of each view."""

    def __init__(self, function: Callable[[Any], Any], features: dict[int, list[int]]) -> None:
        tape, batches = Tape(), dict[int, Any]()
        for index, read in features.items():
            totals: Any = {feature: tape.row(varies=True) for feature in read}
            batches[index] = Batch(totals, drawn=tape.row(), fraction=tape.row())
        value, forward = function(batches), len(tape)
        slopes = tape.derivatives(value)
        self._features, self._rows = features, dict[int, Ints]()
        for index, batch in batches.items():
            own = [slopes.get(total) or tape.row() for total in batch.totals.values()]
            first = batch.totals[features[index][0]]
            self._rows[index] = np.array([forward, *(each.row for each in (value, first, *own))])
        self._steps, self._constants = tape.close()

    def inputs(self, batches: Sequence[Batch], count: int) -> Floats:
        """The first rows of the table, for this many replicates."""
        rows = []
        for index, read in self._features.items():
            batch = batches[index]
            rows += [*(batch.totals[feature] for feature in read), batch.drawn, batch.fraction]
        inputs = np.empty((len(rows), count))
        for place, row in enumerate(rows):
            inputs[place] = row
        return inputs

    def at(self, batches: Sequence[Batch], index: int) -> Floats:
        """By each total of one view, of a single replicate."""
        table, inputs = self._constants[:, None].copy(), self.inputs(batches, 1)
        table[: len(inputs)] = inputs
        kernels.play(self._steps, table)
        return table[:, 0].take(self._rows[index][3:])

    def add_variances(self, index: int, inputs: Floats, *rest: Any) -> None:
        """That of one view. The `rest` are as the kernel takes them."""
        table = aligned(len(self._constants), min(kernels.LANES, inputs.shape[1]))
        table[:] = self._constants[:, None]
        kernels.add_variances(self._steps, table, self._rows[index], inputs, *rest)
