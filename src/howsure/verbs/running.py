"""What every verb does around its own work: segments, the number of resamples, and warnings."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from howsure.diagnostics.notes import Note, note
from howsure.engine.runner import Runner
from howsure.errors import HowsureError, HowsureWarning, listing
from howsure.estimators.plug_in.estimator import Study
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.inference.levels import check_resamples, tail_of
from howsure.options import Settings
from howsure.results.values import Result, Results
from howsure.schemes.keys import derive
from howsure.sources.selection import Segment

Found = TypeVar("Found")
Row = TypeVar("Row", bound=Result)

MAX_REPLICATES = 200_000_000  # Over all terms: 1.6 GB, and as much again for their errors.
MOST_AUTO = 999_999
_SMALL = 2000  # Segments with fewer rows share out the cores better whole than in batches.


def key_of(settings: Settings, segment: Segment) -> int:
    """Keyed by label, so that a segment's draws do not depend on which others there are."""
    return derive(settings.seed, *map(str, segment.label.values()))


def check_memory(terms: int, resamples: int) -> None:
    if terms * resamples > MAX_REPLICATES:
        raise HowsureError(
            f"{terms:,} terms with {resamples:,} resamples each would not fit in memory: the limit "
            f"is {MAX_REPLICATES:,} replicates. Ask for fewer resamples, terms or segments."
        )


def over_segments(
    runner: Runner,
    segments: Sequence[Segment],
    work: Callable[[Segment, float], list[Found]],
    unusable: Callable[[Segment, Note], list[Found]],
    foreign: bool = False,
) -> list[Found]:
    """`work` gets a segment and its share of the whole. One that is refused loses no others."""
    if not segments[0].label:
        return work(segments[0], 1.0)
    sizes = [0 if segment.rows is None else len(segment.rows) for segment in segments]
    total, refusals = sum(sizes), []

    def attempt(place: int) -> list[Found]:
        try:
            with np.errstate(all="ignore"):
                return work(segments[place], sizes[place] / total)
        except HowsureError as error:
            refusals.append((place, error))
            return unusable(segments[place], note("unusable", reason=str(error)))

    in_turn = foreign or segments[0].study is not Study  # Partitions serve all segments at once.
    small = [place for place, size in enumerate(sizes) if size < _SMALL and not in_turn]
    found = dict(zip(small, runner.map(attempt, small), strict=True))
    rows = [row for i in range(len(sizes)) for row in (found[i] if i in found else attempt(i))]
    if len(refusals) == len(segments):
        raise HowsureError(f"No segment can be used. {min(refusals, key=lambda r: r[0])[1]}")
    return rows


def with_resamples(
    settings: Settings,
    attempt: Callable[[Runner, int], list[Row]],
    unsteadiness: Callable[[Row], float],
) -> list[Row]:
    """Under "auto", draw more until no row's `unsteadiness` (error over that allowed) exceeds 1."""
    with Runner(settings.workers, settings.progress) as runner, np.errstate(all="ignore"):
        if settings.resamples != "auto":
            return attempt(runner, settings.resamples)
        resamples = _round_up(max(2000, 20 / tail_of(settings.level, settings.alternative)))
        while True:
            rows = attempt(runner, min(resamples, MOST_AUTO))
            most = min(MOST_AUTO, max(MAX_REPLICATES // 4 // len(rows), resamples))
            worst = max(map(unsteadiness, rows))
            if worst <= 1:
                return rows
            if resamples >= most:
                warning = note("unsteady", resamples=min(resamples, most))
                return [noted(row, warning) if unsteadiness(row) > 1 else row for row in rows]
            resamples = min(most, _round_up(resamples * min(max(2, 1.3 * worst**2), 20)))
            runner.progress.restart()


def _round_up(resamples: float) -> int:
    return math.ceil(resamples / 1000) * 1000 - 1


def interval_unsteadiness(settings: Settings) -> Callable[[Result], float]:
    """The Monte Carlo error of the ends, over `precision` times the interval's width."""
    if settings.resamples != "auto":
        check_resamples(settings.resamples, settings.level, settings.alternative)

    def unsteadiness(row: Result) -> float:
        if row.low is None or row.high is None or row.standard_error is None:
            return 0.0
        width = row.high - row.low if math.isfinite(row.high - row.low) else 4 * row.standard_error
        error = max(row.low_error or 0.0, row.high_error or 0.0)
        return error / (settings.precision * width) if error and width else 0.0

    return unsteadiness


def noted(row: Row, *notes: Note) -> Row:
    return replace(row, notes=(*row.notes, *notes))


def identity(
    settings: Settings, segment: Segment, statistic: str, versus: str = ""
) -> dict[str, Any]:
    """The fields that say which row of the answer a result is."""
    place = ", ".join(f"{name}={label}" for name, label in segment.label.items())
    return {
        "term": " | ".join(part for part in (statistic, versus, place) if part),
        "statistic": statistic,
        "segment": segment.label,
        "alternative": settings.alternative,
        "dropped": segment.dropped,
        "seed": settings.seed,
        "call": settings.call,
    }


def merged(*lists: Iterable[Note]) -> tuple[Note, ...]:
    return tuple(dict.fromkeys(each for notes in lists for each in notes))


def is_single(statistic: Any, model: ModelFrame, rows: Sequence[Result]) -> bool:
    """One term gives one result, unless a list, segments or a vector could have given more."""
    listed = isinstance(statistic, list | tuple | dict)
    plain = len(rows) == 1 and rows[0].statistic == model.terms[0].name
    return plain and not listed and not rows[0].segment


def warn(notes: Iterable[tuple[str, Note]], depth: int = 3) -> None:
    """Warn once for each kind of doubt, naming the terms that it is about."""
    doubts: dict[str, list[tuple[str, Note]]] = {}
    for term, each in notes:
        if each.doubt:
            doubts.setdefault(each.code, []).append((term, each))
    for (term, first), *others in doubts.values():
        also = f" Likewise: {listing((other for other, _ in others), 3)}." if others else ""
        warnings.warn(f"{term}: {first}{also}", HowsureWarning, stacklevel=depth)


def deliver(rows: Sequence[Result], single: bool) -> Any:
    warn([(row.term, each) for row in rows for each in row.notes], depth=4)
    return rows[0] if single else Results(tuple(rows))
