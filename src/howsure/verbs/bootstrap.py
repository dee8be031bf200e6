"""The bootstrap: an interval on any statistic."""

from typing import Any, Unpack, overload

from howsure.estimators.plug_in.estimator import PlugIn
from howsure.inference.methods import Method, method_named
from howsure.options import Options, SampleOptions, Settings, settle, with_options
from howsure.results.values import Result, Results
from howsure.sources.base import Source
from howsure.sources.opening import open_source
from howsure.sources.selection import Segment
from howsure.verbs.intervals import IntervalAnalysis
from howsure.verbs.pipeline import deliver
from howsure.verbs.returns import OneTerm, SeveralTerms
from howsure.verbs.rows import Plan, SampleRows, lone_term


@overload
def bootstrap(
    data: Any,
    statistic: OneTerm = ...,
    *,
    method: Method = ...,
    by: None = ...,
    **options: Unpack[SampleOptions],
) -> Result: ...
@overload
def bootstrap(
    data: Any, statistic: SeveralTerms, *, method: Method = ..., **options: Unpack[Options]
) -> Results[Result]: ...
@overload
def bootstrap(
    data: Any,
    statistic: Any = ...,
    *,
    method: Method = ...,
    by: Any,
    **options: Unpack[SampleOptions],
) -> Results[Result]: ...
@with_options()
def bootstrap(
    data: Any, statistic: Any = "mean", *, method: Method = "auto", **options: Unpack[Options]
) -> Any:
    """Estimate a statistic, with its standard error, bias and confidence interval.

    Parameters
    ----------
    data : array, tuple of columns, mapping of columns or data frame
        A lone column may be called anything. A tuple's columns are called x, y and z.
    statistic : str, callable, list or dict, default "mean"
        A name such as "median", an expression such as "sum(revenue) / sum(visits)", or a
        function of the data. A list gives several terms, and a dict names them.
    method : str or IntervalMethod, default "auto"
        The interval method, such as "percentile", "bca" or "t". `howsure methods` in a shell
        lists them all, and what "auto" chooses.
    **options
        The options that the verbs share. `help` lists them here.

    Returns
    -------
    Result or Results
        A `Result` for one term. A list, `by`, or a function of several values gives `Results`.

    Examples
    --------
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
