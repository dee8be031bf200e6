"""The bootstrap: an interval on any statistic."""

from typing import Any, Unpack

from howsure.data.columns import is_dask
from howsure.data.table import to_table
from howsure.engine.runner import Runner
from howsure.inference.methods import method_named
from howsure.options import Options, settle
from howsure.results.values import Result
from howsure.sources.memory import prepare
from howsure.sources.selection import Segment
from howsure.verbs import running
from howsure.verbs.estimation import estimate
from howsure.verbs.studies import Answers, keep_defined, study_of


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
    unsteadiness = running.interval_unsteadiness(settings)
    if is_dask(data):
        from howsure.sources.dask.preparation import prepare_partitions

        model, frame = prepare_partitions(data, statistic, settings, None)
    else:
        model, frame = prepare(to_table(data), statistic, settings)
    answers, foreign = Answers(Result, model, settings), bool(model.functions)

    def attempt(runner: Runner, resamples: int) -> list[Result]:
        def work(segment: Segment, share: float) -> list[Result]:
            study = study_of(model, segment, settings)
            reasons = keep_defined(study, segment)
            running.check_memory(len(reasons) * len(frame.segments), resamples)
            found = estimate(study, runner, resamples, method, settings.alternative, share)
            return answers.rows(segment, reasons, lambda each: found[each].fields(settings.level))

        return running.over_segments(runner, frame.segments, work, answers.unusable, foreign)

    rows = running.with_resamples(settings, attempt, unsteadiness)
    return running.deliver(rows, running.is_single(statistic, model, rows))
