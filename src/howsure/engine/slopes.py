"""The derivatives of a function of views, by the totals that it reads from each."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from howsure.arrays import Floats, Ints, aligned
from howsure.engine.pools import View
from howsure.engine.tape import Tape
from howsure.kernels import tape as kernels


class Slopes:
    """`features` lists the totals that `function` reads, for the position of each view."""

    def __init__(self, function: Callable[[Any], Any], features: dict[int, list[int]]) -> None:
        tape, views = Tape(), dict[int, Any]()
        for index, read in features.items():
            totals: Any = {feature: tape.row(varies=True) for feature in read}
            views[index] = View(totals, drawn=tape.row(), share=tape.row())
        value, forward = function(views), len(tape)
        slopes = tape.derivatives(value)
        self._features, self._rows = features, dict[int, Ints]()
        for index, view in views.items():
            own = [slopes.get(total) or tape.row() for total in view.totals.values()]
            first = view.totals[features[index][0]]
            self._rows[index] = np.array([forward, *(each.row for each in (value, first, *own))])
        self._steps, self._constants = tape.close()

    def inputs(self, views: Sequence[View], count: int) -> Floats:
        """The first rows of the table, for this many replicates."""
        rows = []
        for index, read in self._features.items():
            view = views[index]
            rows += [*(view.totals[feature] for feature in read), view.drawn, view.share]
        inputs = np.empty((len(rows), count))
        for place, row in enumerate(rows):
            inputs[place] = row
        return inputs

    def at(self, views: Sequence[View], index: int) -> Floats:
        """By each total of one view, of a single replicate."""
        table, inputs = self._constants[:, None].copy(), self.inputs(views, 1)
        table[: len(inputs)] = inputs
        kernels.play(self._steps, table)
        return table[:, 0].take(self._rows[index][3:])

    def add_variances(self, index: int, inputs: Floats, *rest: Any) -> None:
        """That of one view. The `rest` are as the kernel takes them."""
        table = aligned(len(self._constants), min(kernels.LANES, inputs.shape[1]))
        table[:] = self._constants[:, None]
        kernels.add_variances(self._steps, table, self._rows[index], inputs, *rest)
