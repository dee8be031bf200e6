"""What an answer means, and what it does not, in plain words."""

from collections.abc import Iterator, Sequence

from howsure.errors import counted
from howsure.results import digits, facts, text, words
from howsure.results.coverage import Coverage
from howsure.results.digits import percent
from howsure.results.judging import has_evidence, is_adjusted
from howsure.results.remarks import remarks
from howsure.results.values import Comparison, Contrast, Jackknife, Result, Test
from howsure.results.words import Answered

LIMITS = (
    "This measures only the luck of the draw. No interval or test repairs a biased sample: if the "
    "data leaves out some kinds of case, or measures them wrongly, so does the answer."
)
NO_DOUBTS = (
    "No check raised a doubt, which is not proof that the answer is right. The checks see only "
    "this sample, and a sample can miss a rare, large value altogether."
)
MOST_SENTENCES = 20

METHODS = {
    "percentile": "reads its ends straight from the resampled estimates",
    "basic": "reflects the resampled estimates about the estimate",
    "normal": "puts a normal curve, with the resamples' spread, round the estimate less its bias",
    "bca": "reads its ends from the resampled estimates, corrected for bias and skew",
    "studentized": "scales each resample by its own standard error, which allows for skew",
    "symmetric": "scales each resample by its own standard error, and treats both sides alike",
    "stretched": "is the studentized one, with a longer upper reach to allow for an unseen tail",
    "influence": "scales each resample by a standard error from the rows' influence values",
    "inverted": "holds each value that the wild bootstrap (or, by default, the jackknife) allows",
    "expanded": "reads its ends from the resampled estimates, widened for the size of the sample",
    "expanded_bca": "corrects for bias and skew, and is widened for the size of the sample",
    "envelope": "takes the farther of the expanded and the t interval's ends",
    "wilson": "is a formula for a share, which holds up even near 0 or 1",
    "newcombe": "combines the Wilson intervals of two shares",
    "padded": "leaves room for rows that could differ, though none in this sample did",
    "pooled": "is the textbook formula, in which a group with no spread takes the other's",
    "order": "takes its ends from the sorted values, by the binomial distribution",
    "z": "is the textbook formula, with the normal distribution",
    "t": "is the textbook formula, with Student's distribution",
}
_REARRANGEMENTS = {
    "groups": "shuffles the groups' labels",
    "overall": "shuffles the groups' labels",
    "pairs": "swaps the two sides of pairs at random",
    "one sample": "flips values about the null at random, which assumes that they are symmetric",
    "association": "shuffles one column against the other",
}


class Prose(str):
    """Text that a prompt or a notebook shows as paragraphs, without quotes and escapes."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "\n".join(text.wrap(line) for line in self.split("\n"))


def prose(answer: Answered, doubts: Sequence[str] = ()) -> Prose:
    return Prose("\n\n".join(map(digits.printable, _paragraphs(answer, doubts))))


def _paragraphs(answer: Answered, doubts: Sequence[str]) -> Iterator[str]:
    yield words.sentence(answer)
    if not isinstance(answer, Coverage) and 1 < len(answer.rows) <= MOST_SENTENCES:
        yield from (f"- {words.sentence_of(row)}" for row in answer.rows)
    yield from meaning(answer)
    for remark in remarks(answer):
        yield " ".join(["Warning:" if remark.doubt else "Note:", *remark.lines, remark.remedy])
    yield from cautions(answer, doubts)


def cautions(answer: Answered, doubts: Sequence[str] = ()) -> Iterator[str]:
    """`doubts` are those about the file."""
    if not (isinstance(answer, Coverage) or doubts or any(note.doubt for note in answer.notes)):
        yield NO_DOUBTS
    yield LIMITS


def meaning(answer: Answered) -> Iterator[str]:
    if isinstance(answer, Coverage):
        yield _of_coverage(answer)
    elif rows := [row for row in answer.rows if row.method]:
        yield " ".join(_of_answer(rows))
        yield " ".join(_of_method(rows))


def _of_answer(rows: Sequence[Result]) -> Iterator[str]:
    first = rows[0]
    if first.low is not None:
        together = getattr(first, "simultaneous", False) and len(rows) > 1
        held = "all hold their true values together" if together else "hold the true value"
        yield (
            f"Intervals made this way aim to {held} in {percent(first.level or 0)} of samples. "
            "The values inside an interval are those that fit the data."
        )
    if first.p_value is not None:
        yield (
            "The p-value is how often luck alone would give a result at least this extreme, if "
            "the null hypothesis held. It is not the probability of that hypothesis, nor the size "
            "of the effect."
        )
    if is_adjusted(rows):
        yield (
            f"Among {len(rows):,} answers some would stand out by luck, so they are judged by "
            "p-values that are adjusted for their number."
        )
    yield from _of_verdicts(rows)


def _of_verdicts(rows: Sequence[Result]) -> Iterator[str]:
    judged = [row for row in rows if isinstance(row, Contrast) and row.p_value is not None]
    verdicts = {row.verdict for row in judged if isinstance(row, Comparison)}
    if "cannot tell" in verdicts or not (verdicts or all(map(has_evidence, judged))):
        yield "Where we cannot tell, there may still be an effect: more data could show it."
    if "too small to matter" in verdicts:
        yield "Too small to matter means that the whole interval lies within the size you set."
    if any(has_evidence(row) for row in judged if row.effect):
        yield "A gap between groups shows a cause only if they were assigned at random."


def _of_method(rows: Sequence[Result]) -> Iterator[str]:
    first = rows[0]
    if isinstance(first, Jackknife):
        yield (
            f"The jackknife left out each {first.unit} in turn. How far that moved the estimate "
            "gives its standard error and bias, and each one's influence."
        )
    elif isinstance(first, Test):
        yield _of_test(first)
    else:
        yield f"The data was resampled {first.resamples:,} times{_of_units(first)}."
        used = dict.fromkeys(row.method for row in rows)
        yield from (f"The {name} interval {METHODS[name]}." for name in used if name in METHODS)
    if error := facts.monte_carlo_error(rows):
        yield f"Another seed would shift the answer a little: its Monte Carlo error is {error}."
    if len(rows) == 1:
        dropped = f", after dropping {first.dropped:,} with missing values" if first.dropped else ""
        yield f"It rests on {counted(first.n, 'row')}{dropped}."


def _of_units(row: Result) -> str:
    if row.block_length:
        length = digits.length(row.block_length)
        return f", in blocks of about {length} time points so that neighbours stay together"
    if row.unit == "row":
        return ", treating its rows as independent"
    return f", keeping the rows of each {row.unit} together"


def _of_test(row: Test) -> str:
    how = {
        "permutation": _REARRANGEMENTS[row.design],
        "pooled bootstrap": "draws both groups from their union",
    }.get(row.method or "", "resamples the data, shifted so that the null hypothesis holds")
    if row.method == "bootstrap" and row.tails == "doubled" and not row.studentized:
        how = "sets the estimate against the errors that it would have if the null hypothesis held"
    count = f"tried all {row.resamples:,} arrangements" if row.exact else None
    return f"The test {how}. It {count or f'drew {row.resamples:,} resamples'}."


def _of_coverage(run: Coverage) -> str:
    return (
        f"The true {run.statistic} is {run.truth:,.6g}. A method that keeps its promise holds it "
        f"in {percent(run.level)} of samples; a gap of less than two standard errors may be luck. "
        "Too low and too high count the intervals that lay wholly on that side of the truth. Of "
        "two methods that cover, the narrower is better. The figures apply to this population and "
        "this sample size only."
    )
