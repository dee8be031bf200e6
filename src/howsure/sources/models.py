"""The rows that a model is fitted to."""

from contextlib import AbstractContextManager, nullcontext

from howsure.arrays import Ints
from howsure.data.table import Table
from howsure.design.units import Design
from howsure.estimators.models.matrix import Matrix
from howsure.inference.distribution import SampleSize
from howsure.sources.designs import Named
from howsure.sources.selection import Segment, Selection


class ModelRows:
    """A table in memory. A lazy one has a sample as its `table`, and overrides the rest."""

    is_sample = False

    def __init__(self, table: Table) -> None:
        self.table = table
        self.named: Named = {}  # Columns for options, besides the user's.

    def choosing(self) -> AbstractContextManager[None]:
        """For the code that chooses rows and makes a matrix of them."""
        return nullcontext()

    def checked(self, matrix: Matrix, rows: Ints | None) -> Matrix:
        """Given the matrix of these rows of the table."""
        return matrix

    def prepare(self, selection: Selection, whole: Matrix) -> Design:
        """The design of the rows in use, given the matrix of those that have weight."""
        return selection.design

    def for_fit(
        self, segment: Segment, matrix: Matrix, design: Design
    ) -> tuple[Matrix, Design, SampleSize | None]:
        """What a segment is fitted to. The size is given if those are not its own units."""
        return matrix, design, None
