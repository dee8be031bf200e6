"""The bootstrap: an interval on any statistic."""

from typing import Any, Unpack

from howsure.estimators.plug_in.estimator import PlugIn
from howsure.inference.methods import method_named
from howsure.options import Options, Settings, settle
from howsure.results.values import Result
from howsure.sources.base import Source
from howsure.sources.opening import open_source
from howsure.sources.selection import Segment
from howsure.verbs.intervals import IntervalAnalysis
from howsure.verbs.pipeline import deliver
from howsure.verbs.rows import Plan, SampleRows, lone_term


def bootstrap(
    data: Any, statistic: Any = "mean", *, method: str = "auto", **options: Unpack[Options]
) -> Any:
    """Estimate a statistic, with its standard error, bias and confidence interval.

    `data` is an array, a tuple of aligned columns, a mapping of columns or a data frame.
    `statistic` is a name, an expression, a function or a list of them. One term gives a `Result`,
    and several give `Results`. docs/interface.md describes the options.

    >>> import howsure as hs
    >>> result = hs.bootstrap([3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487], "median", seed=1)
    >>> result.estimate, result.method, round(result.low), round(result.high)
    (88.0, 'order', 10, 122)
    """
    method = method_named(method)
    settings = settle("bootstrap", statistic, options, method=None if method == "auto" else method)
    source = open_source(data, statistic, settings)
    return deliver(_Bootstrap(source, settings, method).run(), lone_term(statistic, source))


class _Bootstrap(IntervalAnalysis[PlugIn, Result]):
    def __init__(self, source: Source, settings: Settings, method: str) -> None:
        super().__init__(settings, source.selection.segments, method, in_turn=source.runs_in_turn)
        self._rows = SampleRows(Result, source, settings)

    def plan(self, segment: Segment) -> Plan[PlugIn, Result]:
        return self._rows.plan(segment)

    def blank_rows(self, segment: Segment) -> list[Result]:
        return self._rows.blank(segment)
