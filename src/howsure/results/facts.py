"""How an answer was found: pairs of a name and a value, to show under it."""

import math
from collections.abc import Iterable, Iterator, Sequence

from howsure.errors import counted, listing
from howsure.results import digits
from howsure.results.coverage import Coverage
from howsure.results.digits import Digits
from howsure.results.tables import has_one_size
from howsure.results.values import Comparison, Contrast, Jackknife, Result, Test
from howsure.results.words import Answered

Fact = tuple[str, str]

ADJUSTMENTS = {"max-t": "step-down max-t", "holm": "Holm", "bh": "Benjamini-Hochberg"}
_TAILS = {
    "absolute": "two-sided by absolute value",
    "doubled": "two-sided by doubling the smaller tail",
    "less": "lower tail",
    "greater": "upper tail",
}


def of_one(row: Result) -> Iterator[Fact]:
    """What a table would hold, besides what the sentence says."""
    written = Digits(row)
    if isinstance(row, Contrast) and row.group_estimate is not None:
        yield f"in {row.baseline}", written.own(row.baseline_estimate)
        yield f"in {row.group}", written.own(row.group_estimate)
    if row.standard_error is not None:
        yield "standard error", written.size(row.standard_error)
    if row.bias is not None:
        yield "bias", written.bias
    if isinstance(row, Jackknife) and row.corrected is not None:
        yield "bias-corrected", written(row.corrected)


def of_method(answer: Answered) -> Iterator[Fact]:
    if isinstance(answer, Coverage):
        yield "truth", f"{answer.truth:,.6g}"
        yield "resamples", f"{answer.resamples:,} in each experiment"
        yield "seed", str(answer.seed)
    elif rows := [row for row in answer.rows if row.method]:
        if has_one_size(answer.rows):
            yield "rows", _size(rows)
        yield from _of_design(rows)
        yield from _of_judging(rows)
        yield from _of_drawing(rows)


def _size(rows: Sequence[Result]) -> str:
    first, sides = rows[0], ""
    if isinstance(first, Contrast) and first.baseline_n is not None:
        sides = f" ({first.baseline_n:,} in the baseline, {first.group_n:,} in the other)"
    each = " for each term" if len(rows) > 1 else ""
    return f"{first.n:,} used{each}{sides}, {first.dropped:,} dropped"


def _span(values: Iterable[float]) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(map(digits.length, (ordered[0], ordered[-1]))))


def _method(row: Result) -> str:
    if isinstance(row, Jackknife):
        return "jackknife, with a t interval"
    if isinstance(row, Test):
        tails = [] if row.design == "overall" else [_TAILS[row.tails]]
        return ", ".join([str(row.method), *(["studentized"] if row.studentized else []), *tails])
    return str(row.method)


def _methods(rows: Sequence[Result]) -> str:
    """Each with the statistics that it served, if they had different ones."""
    served: dict[str, dict[str, None]] = {}
    for row in rows:
        served.setdefault(_method(row), {})[row.statistic] = None
    if len(served) == 1 or len({row.statistic for row in rows}) == 1:
        return "; ".join(served)
    return "; ".join(f"{method} for {listing(names, 3)}" for method, names in served.items())


def _of_design(rows: Sequence[Result]) -> Iterator[Fact]:
    first = rows[0]
    yield "method", _methods(rows)
    if scheme := first.call.options.get("scheme"):
        yield "scheme", repr(scheme)
    if first.unit != "row":
        yield f"{first.unit}s", _span(row.units for row in rows)
    if lengths := [row.block_length for row in rows if row.block_length]:
        chosen = "" if getattr(scheme, "length", None) else ", chosen from the data"
        yield "block length", _span(lengths) + chosen


def _of_judging(rows: Sequence[Result]) -> Iterator[Fact]:
    first = rows[0]
    if isinstance(first, Contrast) and first.effect:
        yield "baseline", str(first.baseline)
    if isinstance(first, Contrast) and len(rows) > 1:
        name = ADJUSTMENTS.get(first.adjust or "", first.adjust)
        yield "p-values", f"adjusted by {name}" if name else "not adjusted for their number"
    if isinstance(first, Comparison) and first.matters is not None:
        size = digits.percent if first.effect == "lift" else digits.number
        yield "matters", f"a change of {size(first.matters)} or more"


def _of_drawing(rows: Sequence[Result]) -> Iterator[Fact]:
    count = _span(row.resamples for row in rows)
    if isinstance(rows[0], Jackknife):
        yield "left out", f"each of {count} {rows[0].unit}s in turn"
        return
    if all(getattr(row, "exact", False) for row in rows):
        yield "arrangements", f"all {count}, so the test is exact"
        return
    yield "resamples", count
    if error := monte_carlo_error(rows):
        yield "Monte Carlo error", error
    yield "seed", str(rows[0].seed)


def monte_carlo_error(rows: Sequence[Result]) -> str | None:
    """How much the answer varies from seed to seed, as a standard error."""
    if errors := [row.p_error for row in rows if isinstance(row, Test) and row.p_error]:
        return f"{'at most ' * (len(rows) > 1)}{digits.significant(max(errors))} in p"
    if len(rows) == 1 and (rows[0].low_error or rows[0].high_error):
        ends = {"low": rows[0].low_error, "high": rows[0].high_error}
        size = Digits(rows[0]).size
        return ", ".join(f"{size(error)} at the {end} end" for end, error in ends.items() if error)
    if shares := [share for row in rows if (share := _error_share(row))]:
        return f"at most {digits.significant(100 * max(shares))}% of an interval's width"
    return None


def _error_share(row: Result) -> float:
    width = (row.high or 0.0) - (row.low or 0.0)
    width = width if math.isfinite(width) else 4 * (row.standard_error or 0.0)
    return max(row.low_error or 0.0, row.high_error or 0.0) / width if width else 0.0


def hidden_rows(count: int) -> str:
    return f"... and {counted(count, 'more term')}: to_frame(), --csv and --json give them all."
