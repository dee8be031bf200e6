"""A curve, or the gap between two, with a band that holds along all of it."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np

from howsure.arrays import Bools, Floats
from howsure.design.units import UNIT_NAMES
from howsure.diagnostics import replicates as replicate_checks
from howsure.diagnostics.notes import Note, note
from howsure.engine.runner import part_of_work
from howsure.errors import HowsureError
from howsure.estimators.curves import Curves, rules_of
from howsure.estimators.models.algebra import one_blas_thread
from howsure.estimators.plug_in import checks
from howsure.estimators.plug_in.estimands import describe
from howsure.estimators.plug_in.estimator import BoundTerms
from howsure.estimators.plug_in.quantities import Quantity, contrast
from howsure.expressions import arithmetic
from howsure.inference.bands import MOST_POINTS, Combination, simultaneous_tail
from howsure.inference.distribution import spread_of
from howsure.inference.estimand import Estimand
from howsure.inference.levels import check_resamples
from howsure.options import Options, Settings, changed, choice, settle, with_options
from howsure.results.curves import Curve
from howsure.results.values import filled
from howsure.schemes.keys import generator
from howsure.sources.base import Source
from howsure.sources.combinations import refuse_buckets, refuse_scheme
from howsure.sources.designs import check_units
from howsure.sources.groups import Grouping, holds_columns, open_groups
from howsure.sources.memory import MemorySource
from howsure.sources.opening import open_table
from howsure.sources.selection import Segment
from howsure.statistics.curves import Grid
from howsure.statistics.effects import DIFFERENCE
from howsure.verbs.intervals import units_of
from howsure.verbs.pipeline import Analysis, Finding, deliver, is_usable, merged, unusable
from howsure.verbs.rows import GroupRows, SampleRows, lone_term


@with_options(without=("alternative", "buckets", "trace"))
def curve(
    data: Any,
    statistic: Any = "ecdf",
    *,
    grid: Any = None,
    group: Any = None,
    columns: Sequence[str] | None = None,
    baseline: Any = None,
    pair: Any = None,
    simultaneous: bool = True,
    **options: Unpack[Options],
) -> Any:
    """Estimate a curve, with a confidence band that holds along all of it.

    Parameters
    ----------
    data : array, tuple of columns, mapping of columns or samples, or data frame
        With a bare name such as "ecdf", a mapping's samples are the groups.
    statistic : str, callable, list or dict, default "ecdf"
        "roc(y, score)", "precision_recall(y, score)", "calibration(y, p)", "ecdf(x)" or
        "quantiles(x)"; a difference such as "roc(y, new) - roc(y, old)"; or a function of the data
        that returns a value for each point. A function with a parameter `grid` is given the points.
    grid : sequence of float, optional
        The points, rising. By default up to 101, or for calibration, 10 bins.
    group : str, list of str or array, optional
        The column that says which group a row is in. Each group's gap to the baseline is given.
    columns : list of str, optional
        In place of `group`, where each group has a column of its own.
    baseline : label, optional
        The group that the others are set against. By default the first.
    pair : str, array or bool, optional
        The column of ids that match rows across groups. True matches them by position.
    simultaneous : bool, default True
        With False, each point has its own interval, and the band will miss somewhere more often.
    **options
        The options that the verbs share. `help` lists them here.

    Returns
    -------
    Curve or Results of Curve
        One for each term, segment and group other than the baseline.

    Examples
    --------
    >>> import howsure as hs
    >>> data = {"ill": [0] * 50 + [1] * 50, "score": [*range(50), *range(30, 80)]}
    >>> roc = hs.curve(data, "roc(ill, score)", grid=[0.1, 0.5], seed=1)
    >>> roc.estimate.round(2).tolist(), bool(roc.low[1] < 1)
    ([0.7, 1.0], True)
    """
    own = changed(curve, locals())
    settings = replace(settle("curve", statistic, options, **own), trace=False)
    choice("value for simultaneous", simultaneous, (True, False))
    if settings.alternative != "two-sided":
        raise HowsureError("A band has two sides. Leave alternative out.")
    if settings.resamples != "auto":
        check_resamples(settings.resamples, settings.level, settings.alternative)
    refuse_scheme(settings, lambda s: s.models_tail, "a band needs resamples of the data's size")
    refuse_buckets(settings, "a curve needs every unit")
    points = None if grid is None else _points(grid)
    statistic = _given_grid(statistic, points)
    has_samples = isinstance(data, Mapping) and not _reads_table(data, statistic)
    grouping = None
    if has_samples or any(each is not None for each in (group, columns, baseline, own["pair"])):
        grouping = open_groups(data, statistic, settings, baseline, needs_rows=True)
        source = grouping.source
    else:
        source = MemorySource(open_table(data, statistic, settings), statistic, settings)
    with one_blas_thread():
        rows = _Bands(source, grouping, settings, points, simultaneous).run()
    return deliver(rows, lone_term(statistic, source))


def _reads_table(data: Mapping[Any, Any], statistic: Any) -> bool:
    is_text = isinstance(statistic, str) and statistic.strip().isidentifier()
    return not is_text or holds_columns(data, statistic)


def _points(grid: Any) -> Floats:
    try:
        points = np.array(grid, np.float64, ndmin=1)
    except (TypeError, ValueError):
        raise HowsureError(f"grid is a list of numbers, not {grid!r:.60}.") from None
    if points.ndim > 1 or not 0 < len(points) <= MOST_POINTS:
        raise HowsureError(f"Give grid as one list of from 1 to {MOST_POINTS:,} points.")
    if not np.isfinite(points).all() or (np.diff(points) <= 0).any():
        raise HowsureError("The points of grid must be finite and rising. Sort them, each once.")
    return points


def _given_grid(statistic: Any, points: Floats | None) -> Any:
    """With the points passed to each function that asks for them."""
    if isinstance(statistic, Mapping):
        return {name: _given_grid(each, points) for name, each in statistic.items()}
    if isinstance(statistic, list | tuple):
        return [_given_grid(each, points) for each in statistic]
    asks = inspect.isfunction(statistic) and "grid" in inspect.signature(statistic).parameters
    return partial(statistic, grid=points.copy()) if asks and points is not None else statistic


class _Part(NamedTuple):
    """One sample, or one group with its baseline: the terms, and each one's quantity and row."""

    terms: BoundTerms | None
    quantities: Sequence[Quantity]
    rows: list[Curve]


class _Bands(Analysis[Curve]):
    def __init__(
        self,
        source: Source,
        grouping: Grouping | None,
        settings: Settings,
        points: Floats | None,
        simultaneous: bool,
    ) -> None:
        super().__init__(settings, source.selection.segments, in_turn=source.runs_in_turn)
        self._source, self._points, self._simultaneous = source, points, simultaneous
        kind: Callable[..., Curve] = partial(Curve, simultaneous=simultaneous)
        self._alone = SampleRows(kind, source, settings)
        self._groups = None if grouping is None else GroupRows(kind, grouping, settings)

    def blank_rows(self, segment: Segment) -> list[Curve]:
        return (self._groups or self._alone).blank(segment)

    def unsteadiness(self, row: Curve) -> float:
        """B resamples give a standard error, and so half the width, to 1 / sqrt(2 B) of itself."""
        return 1 / math.sqrt(8 * row.resamples) / self.settings.precision if row.resamples else 0.0

    def _parts(self, segment: Segment) -> Iterator[_Part]:
        model, key = self._source.model, self.key(segment)

        def of_terms(quantities: Sequence[Quantity]) -> list[Quantity]:
            return list({each.term.name: each for each in quantities}.values())

        if self._groups is None:
            check_units(model.design, model.dependence, segment.rows)
            terms = self._source.bind({None: segment.rows}, key)
            yield _Part(terms, of_terms(terms.quantities[None]), self._alone.blank(segment))
            return
        grouping = self._groups.grouping
        for arm in grouping.arms(segment).values():
            rows = [self._groups.row(arm, term, term.name) for term in model.terms]
            if arm.unusable:
                yield _Part(None, [], rows)
                continue
            sides = dict(zip(arm.labels, (arm.base, arm.rows), strict=True))
            terms = self._source.bind(sides, key, [arm.labels] * (grouping.pair is not None))
            each = zip(*(of_terms(terms.quantities[label]) for label in arm.labels), strict=True)
            yield _Part(terms, [contrast(base, own, DIFFERENCE) for base, own in each], rows)

    def _grid(self, quantities: Sequence[Quantity]) -> Grid:
        """One term's, for all its groups."""
        first, *_ = rules = [rule for each in quantities for rule in rules_of(each)]
        if self._points is None:
            return first.default_grid(rules)
        if self._points[0] < first.span[0] or self._points[-1] > first.span[1]:
            raise HowsureError(f"A {first.axes[0]} lies between 0 and 1. Keep grid within those.")
        return Grid(self._points)

    def analyse(self, segment: Segment, resamples: int) -> list[Finding[Curve]]:
        parts = list(self._parts(segment))
        usable = [part.quantities for part in parts if part.terms]
        grids = [self._grid(each) for each in zip(*usable, strict=True)]
        answers = []
        for terms, quantities, rows in parts:
            if terms:
                estimator = Curves(terms, dict(zip(quantities, grids, strict=True)))
                self.check_memory(len(estimator.names), resamples)
                with part_of_work(1 / len(usable)):
                    found = estimator.combinations(resamples)
                rows = [
                    self._filled(row, q, terms, estimator, found[q])
                    for row, q in zip(rows, quantities, strict=True)
                ]
            answers.append(rows)
        rows = [row for each in zip(*answers, strict=True) for row in each]
        if not segment.label and not any(map(is_usable, rows)):
            raise HowsureError(rows[0].notes[0].message)
        return list(map(Finding, rows))

    def _filled(
        self, row: Curve, quantity: Quantity, terms: BoundTerms, model: Curves, found: Combination
    ) -> Curve:
        kept, first, level = np.isfinite(found.estimate), found.bands[0], self.settings.level
        if not kept.any():
            return unusable(
                row,
                f"{row.statistic} is undefined for this data. Check whether a class is absent, or "
                "there are too few rows.",
            )
        replicates, tail = found.replicates[kept], (1 - level) / 2
        if self._simultaneous:
            tail = simultaneous_tail(replicates, level, generator(model.keys[0], "band"))
        low, high = (end[kept] for end in found.ends(tail))
        estimand = describe(quantity, terms.samples, terms.summary, model.schemes[0])
        notes = [*_notes(quantity, terms, estimand, found, kept)]
        if not np.isfinite(high - low).all():
            notes.append(note("open-band", count=int(np.isinf(high - low).sum())))
        is_gap = len(found.bands) > 1 and not found.offset and not sum(found.weights)
        is_lone = list(found.weights) == [1] and not found.offset
        across, up = first.rule.axes
        up = f"gap in {up}" if is_gap else up if is_lone else row.statistic
        if quantity.sides:
            base, own = (_side(quantity, side, found)[kept] for side in quantity.sides)
            row = filled(row, baseline_estimate=base, group_estimate=own, matched=estimand.matched)
        return filled(
            row,
            grid=first.points[kept],
            estimate=found.estimate[kept],
            low=low,
            high=high,
            standard_error=np.array([spread_of(each) for each in replicates]),
            differs=(low > 0) | (high < 0) if is_gap else None,
            level=level,
            point_level=1 - 2 * tail,
            method=first.name,
            axes=(across, up),
            has_diagonal=is_lone and first.rule.has_diagonal,
            unit=UNIT_NAMES[estimand.dependence],
            units=units_of(estimand),
            block_length=estimand.block,
            resamples=replicates.shape[1],
            traced=None,
            why_called=None,
            notes=merged(notes, row.notes),
        )


def _side(quantity: Quantity, side: Quantity, found: Combination) -> Floats:
    """One group's own curve."""
    curves = {o: band.estimate for o, band in zip(quantity.operands, found.bands, strict=True)}
    return np.asarray(arithmetic.value_of(side.tree, curves.__getitem__))


def _notes(
    quantity: Quantity, terms: BoundTerms, estimand: Estimand, found: Combination, kept: Bools
) -> Iterator[Note]:
    yield from replicate_checks.of_size(estimand)
    yield from checks.of_design(quantity, estimand, terms.samples, terms.summary)
    if not kept.all():
        yield note("empty-points", False, count=int((~kept).sum()), total=len(kept))
    replicates = found.replicates[kept]
    counts, total = np.isfinite(replicates).sum(axis=1), replicates.shape[1]
    # A resample often leaves a small bin empty, and a share's interval allows for that.
    defined = int(counts.max() if found.bands[0].rule.band == "share" else counts.min())
    replicate_checks.check_failures(quantity.term.name, defined, total, quantity.failure)
    yield from replicate_checks.of_undefined(defined, total, quantity.failure)
