"""The answer in one sentence."""

import math
from collections.abc import Sequence

from howsure.errors import counted
from howsure.results import digits
from howsure.results.coverage import Coverage
from howsure.results.digits import Digits, percent
from howsure.results.judging import has_evidence, judged_p, p_name, threshold_of
from howsure.results.names import interval_name, place_of, short_names
from howsure.results.values import Comparison, Contrast, Result, Results, Test

Answered = Result | Results[Result] | Coverage


def sentence(answer: Answered) -> str:
    if isinstance(answer, Coverage):
        return _of_coverage(answer)
    rows = [row for row in answer.rows if row.estimate is not None or row.p_value is not None]
    if len(rows) <= 1:
        return sentence_of((rows or answer.rows)[0]) if answer.rows else "There are no terms."
    if isinstance(rows[0], Comparison):
        return _of_comparisons(rows)
    return _of_tests(rows) if isinstance(rows[0], Contrast) else _of_estimates(rows)


def sentence_of(row: Result) -> str:
    if row.estimate is None and row.p_value is None:
        return f"There is no answer for {row.term}."
    if isinstance(row, Comparison):
        claim = _of_comparison(row)
    elif isinstance(row, Test):
        claim = _of_test(row)
    elif isinstance(row, Contrast) and row.statistic == "Intercept":
        claim = f"the intercept is {_estimate(row)}"
    elif isinstance(row, Contrast):
        claim = f"the coefficient of {row.statistic} is {_estimate(row)}"
    else:
        claim = f"the estimate of {row.statistic} is {_estimate(row)}"
    return f"For {place_of(row)}, {claim}." if row.segment else f"{claim[0].upper()}{claim[1:]}."


def doubts_of(row: Result) -> str:
    """For a chart, which may travel without its notes."""
    codes = dict.fromkeys(note.code for note in row.notes if note.doubt)
    return f" Warning: {', '.join(codes)}." if codes else ""


def caption(row: Result) -> str:
    return sentence_of(row) + doubts_of(row)


def _bounds(row: Result) -> str:
    assert row.low is not None and row.high is not None
    (low, high), name = Digits(row).ends, interval_name(row)
    if math.isinf(row.low):
        return f"{name} unbounded" if math.isinf(row.high) else f"{name} at most {high}"
    return f"{name} at least {low}" if math.isinf(row.high) else f"{name} {low} to {high}"


def _p(row: Result) -> str:
    return f"{p_name([row])} = {digits.p_value(judged_p(row), threshold_of(row))}"


def _estimate(row: Result) -> str:
    support = [_bounds(row)] if row.low is not None else []
    support += [_p(row)] if row.p_value is not None else []
    return f"{Digits(row).estimate} ({', '.join(support)})"


def _of_comparison(row: Comparison) -> str:
    sides = f"in {row.group} than in {row.baseline}"
    size = f"the {row.effect} is {_estimate(row)}"
    if row.verdict in ("higher", "lower"):
        return f"there is evidence that {row.statistic} is {row.verdict} {sides}: {size}"
    if row.verdict == "too small to matter":
        gap = f"any gap in {row.statistic} between {row.group} and {row.baseline}"
        return f"{gap} is too small to matter: {size}"
    direction = _direction(row, "higher or lower")
    return f"we cannot tell whether {row.statistic} is {direction} {sides}: {size}"


def _direction(row: Result, either: str) -> str:
    return {"less": "lower", "greater": "higher"}.get(row.alternative, either)


def _of_test(row: Test) -> str:
    lead = "there is evidence that" if has_evidence(row) else "we cannot tell whether"
    uneven = row.method == "permutation" and any(n.code == "uneven-strata" for n in row.notes)
    if uneven:
        lead = f"within strata, {lead}"  # The estimate, taken over all of them, may point away.
    if row.design == "overall":
        return f"{lead} {row.statistic} differs among the groups ({_p(row)})"
    null = digits.number(row.null)
    if row.design == "association":
        way = {"less": " negatively", "greater": " positively"}.get(row.alternative, "")
        claim = f"the columns of {row.statistic} are{way} associated"
    elif row.group is None:
        claim = f"{row.statistic} is {_direction(row, 'other')} than {null}"
    elif row.null:
        gap = f"{row.statistic} in {row.group} minus that in {row.baseline}"
        claim = f"{gap} is {_direction(row, 'other')} than {null}"
    elif row.alternative == "two-sided":
        claim = f"{row.statistic} differs between {row.group} and {row.baseline}"
    else:
        claim = f"{row.statistic} is {_direction(row, '')} in {row.group} than in {row.baseline}"
    whole = "overall " * uneven
    return f"{lead} {claim}: the {whole}{row.effect or 'estimate'} is {_estimate(row)}"


def _each(noun: str, rows: Sequence[Result]) -> str:
    claims = (f"of {row.statistic} is {_estimate(row)}" for row in rows)
    return f"The {noun} {'; that '.join(claims)}."


def _of_estimates(rows: Sequence[Result]) -> str:
    if len(rows) <= 3 and not rows[0].segment:
        return _each("estimate", rows)
    first = [row for row in rows if row.statistic == rows[0].statistic]
    others = len({row.statistic for row in rows}) - 1
    rest = f"; {counted(others, 'more statistic')} follow{'s' * (others == 1)}" if others else ""
    if len(first) == 1:
        return f"{sentence_of(first[0])[:-1]}{rest}."
    least, *_, most = sorted(first, key=lambda row: row.estimate or 0.0)
    return (
        f"Over {len(first):,} segments, {least.statistic} runs from {_estimate(least)} for "
        f"{place_of(least)} to {_estimate(most)} for {place_of(most)}{rest}."
    )


def _named(rows: Sequence[Result], among: Sequence[Result]) -> str:
    """Their names in brackets, if that is short enough to help."""
    names = dict(zip(among, short_names(among), strict=True))
    text = "; ".join(names[row] for row in rows)
    return f" ({text})" if len(text) <= 60 and len(rows) < len(among) else ""


def _subject(rows: Sequence[Result]) -> str:
    return f" of {rows[0].statistic}" if len({row.statistic for row in rows}) == 1 else ""


def _of_comparisons(rows: Sequence[Result]) -> str:
    clauses: list[str] = []
    for verdict in ("higher", "lower", "too small to matter", "cannot tell"):
        found = [row for row in rows if getattr(row, "verdict", None) == verdict]
        if found and verdict == "cannot tell":
            clauses.append(
                f"for {len(found):,} we cannot tell" if clauses else "we cannot tell for any"
            )
        elif found:
            verb = "is" if len(found) == 1 else "are"
            clauses.append(f"{len(found):,} {verb} {verdict}{_named(found, rows)}")
    baselines = {str(getattr(row, "baseline", "")) for row in rows}
    against = f"the baseline ({baselines.pop()})" if len(baselines) == 1 else "the baseline"
    found_in_all = ", ".join(clauses[:-1]) + " and " * (len(clauses) > 1) + clauses[-1]
    return f"In {len(rows):,} comparisons{_subject(rows)} with {against}, {found_in_all}."


def _of_tests(rows: Sequence[Result]) -> str:
    """Also of a regression's coefficients."""
    tested = isinstance(rows[0], Test)
    rows = [row for row in rows if tested or row.statistic != "Intercept"] or rows
    if len(rows) == 1:
        return sentence_of(rows[0])
    if not tested and len(rows) <= 3 and not rows[0].segment:
        return _each("coefficient", rows)
    found = [row for row in rows if has_evidence(row)]
    whole = f"{len(rows):,} tests{_subject(rows)}" if tested else f"{len(rows):,} coefficients"
    claim = "against the null hypothesis" if tested else "of a value other than 0"
    cut, limit = p_name(rows), digits.number(threshold_of(rows[0]))
    if not found:
        return f"For all {whole} we cannot tell: every {cut} is above {limit}."
    rest = f"; for {len(rows) - len(found):,} we cannot tell" if len(found) < len(rows) else ""
    return (
        f"For {len(found):,} of {whole}{_named(found, rows)} there is evidence {claim}, "
        f"with {cut} at most {limit}{rest}."
    )


def _of_coverage(run: Coverage) -> str:
    least, most = (pick(run, key=lambda row: row.coverage) for pick in (min, max))
    held = f"{least.coverage:.1%} ({least.method})"
    if most is not least:
        held = f"from {held} to {most.coverage:.1%} ({most.method})"
    return (
        f"In {run.experiments:,} simulated samples of {run.n:,} from {run.population}, "
        f"{percent(run.level)} intervals for {run.statistic} held the truth {held} of the time."
    )
