"""One of all the pairs that `compare` sets against each other."""

from dataclasses import dataclass

from howsure.results.values import Comparison


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PairComparison(Comparison):
    """A `Comparison` under `versus="all"`. Its `baseline` is the earlier group of the two.

    `Results` of these are shown as a matrix, and can be indexed by either group or by both.

    Examples
    --------
    >>> import howsure as hs
    >>> groups = {"a": range(20), "b": range(1, 21), "c": range(15, 35)}
    >>> pair = hs.compare(groups, versus="all", seed=1)["b", "c"]
    >>> pair.term, pair.estimate, pair.verdict
    ('mean | c - b', 14.0, 'higher')
    """

    @property
    def group_name(self) -> str:
        return f"{self.group} vs {self.baseline}"

    @property
    def _group_keys(self) -> set[str]:
        return {self.group_name, str(self.group), str(self.baseline)}
