"""Notes on a result: what may be wrong with it, and what to do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """Something that may be wrong with a result, and what to do about it.

    Attributes
    ----------
    code : str
        A stable name for this kind of note, such as "tiny-sample".
    message, remedy : str
    doubt : bool
        Whether it casts doubt on the answer. If so, it is also issued as a `HowsureWarning`.

    Examples
    --------
    >>> import howsure as hs
    >>> "tiny-sample" in [note.code for note in hs.bootstrap([1, 2, 4], seed=1).notes]
    True
    """

    code: str
    message: str
    remedy: str
    doubt: bool = True

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}"


# Each code's message, and its remedy. docs/notes.md lists them all, and a test keeps it so.
WORDING = {
    "tiny-sample": (
        "There are only {count} {unit}s{place}, too few to show how much they vary.",
        "Treat the answer as rough, and collect more {unit}s if you can.",
    ),
    "absent-label": (
        "{column} is never {label!r} in the data.",
        "If it should occur, check its spelling against the column's labels.",
    ),
    "sparse": (
        "Only {count} of {n:,} values differ from the rest{weighted}, so the answer rests on "
        "those few.",
        "Collect more data, or study a more common outcome.",
    ),
    "skewed": (
        "The data is too skewed for a sample of this size, so the {side} end may fall short.",
        "{remedy}",
    ),
    "shape": (
        "Skew and kurtosis rest on the far tails, which a sample of this size often misses. The "
        "truth may well be more extreme than this interval.",
        "Describe the shape by quantiles, or collect much more data.",
    ),
    "heavy-tail": (
        "The data has long tails (kurtosis about {kurtosis:.0f}), so its {what} may well be "
        "greater than this interval allows.",
        "Measure {instead}, or collect much more data.",
    ),
    "leverage": (
        "A few far-out rows stray from the line, and make the standard error {ratio:.1f} times "
        "what normal data would give. The interval may still be too narrow.",
        "If the columns are amounts, use their logarithms. Or measure association by spearman.",
    ),
    "extreme": (
        "Resamples never go beyond the data, so they cannot show how far past {what} the truth is.",
        "Use a quantile such as 0.99; or, with a model of the tail, Subsample or Parametric.",
    ),
    "unbounded": (
        "There are too few rows to bound this quantile at this level, so there is no limit {side}.",
        "A bound needs at least {needed:,} rows. Or lower the level.",
    ),
    "denominator": (
        "The denominator may be 0: {why}. The ratio could be of any size.",
        "Report a difference instead, or collect more data.",
    ),
    "tied": (
        "{share:.0%} of resamples give exactly the estimate, so {what} coarse.",
        "{remedy}",
    ),
    "constant": (
        "Every resample gives the same value, but the population may still vary.",
        "Check that this is the right column. Rarer values may need more data to appear.",
    ),
    "near-zero": (
        "Noise alone keeps chi-square above 0, so this interval cannot show an association.",
        "Test for one with permutation_test.",
    ),
    "biased": (
        "The resampled estimates average {ratio:.1f} standard errors {side} the estimate, so the "
        "statistic is biased in a sample of this size. An interval corrects only part of that.",
        "Collect more data. If it counts bins or categories, use fewer. If it is a distance, test "
        "it with permutation_test.",
    ),
    "off-centre": (
        "The resamples lie far to one side of the estimate, so they do not describe it.",
        "If a distribution was fitted, choose another. For a total, use the built-in sum.",
    ),
    "long-blocks": (
        "The series, or the part of it in use, holds only {count} whole block(s). That is too few "
        "to show how it varies.",
        "Use a longer stretch of time, or ask for this result alone. If you set the block length, "
        "shorten it.",
    ),
    "unvaried-share": (
        "A share within the statistic is 0 or 1, so no resample varies it. The interval is "
        "widened for events that the sample may have missed.",
        "Collect more rows of the rarer kind.",
    ),
    "unseen-events": (
        "A share within the statistic is 0 or 1, so no resample varies it. This method does not "
        "allow for events that the sample may have missed, so the interval may be too narrow.",
        "Use the default bootstrap interval, which does.",
    ),
    "unconfirmed": (
        "The data cannot confirm that any threshold has this precision, so the recall may be 0.",
        "Collect more positive rows, or ask for a lower precision.",
    ),
    "flat-group": (
        "One group shows no variation, so it was taken to vary as much as the other.",
        "If its values are rare events, collect more data, or compare how often they occur.",
    ),
    "uneven-strata": (
        "The groups have different mixes of the strata, and the difference shown includes what "
        "that alone causes.",
        "To compare like with like, use by in place of strata.",
    ),
    "uneven-split": (
        "The {unit}s did not split as planned, by more than chance allows: {groups}.",
        "Find the fault in assignment or logging before you trust any effect.",
    ),
    "unbalanced-covariate": (
        "The groups differ in {name} by {gap:.2g} standard deviations, which is beyond chance. If "
        "the treatment changed it, adjusting for it hides part of the effect.",
        "Use only covariates from before the treatment, and check how the groups were assigned.",
    ),
    "sampled-history": (
        "The history is a random sample of the table's units: {count:,} of its {total:,} rows.",
        "It may lack very rare values. To use every row, load the columns in use into memory.",
    ),
    "pooled-levels": (
        "The rarest levels of {columns} were pooled, as there are too many to fit.",
        "The answer holds, but fewer and larger levels may narrow it.",
    ),
    "distance": (
        "{effect} is a distance: it does not say which group is higher, and chance alone makes "
        "it large. So its interval runs high, and there is no verdict.",
        "To test whether the groups differ, use permutation_test.",
    ),
    "uneven-sums": (
        "The groups differ in size, and shuffling keeps their sizes. So this tests their means.",
        "To compare the totals themselves, use compare.",
    ),
    "serial": (
        "Neighbouring rows are alike (rank correlation {r:.2f}), so they may not be independent, "
        "and the uncertainty may be understated.",
        "Set time for a series, or set cluster for repeated measures. If the rows are merely "
        "sorted, ignore this.",
    ),
    "sorted": (
        "The rows come in a few long runs at different levels, as in a file sorted by group.",
        "If so, ignore this. If the runs are periods or clusters, set time or cluster.",
    ),
    "persistent": (
        "The series changes so slowly that it is worth only about {count:.0f} independent values.",
        "Use a longer series. If it has a trend, study its changes instead.",
    ),
    "block-length": (
        "The standard error depends on the block length: from {half:.3g} at half to {double:.3g} "
        "at twice the {length:g} used.",
        "Look for a trend, a shift or seasons. If the series has room, try longer blocks with "
        "scheme=Blocks(length=...).",
    ),
    "gaps": (
        "The series has {count:,} gap{s}, and the rows on either side were treated as neighbours.",
        "If the statistic compares neighbours, as autocorr does, fill the gaps or analyse each "
        "stretch alone.",
    ),
    "dominant-row": (
        "{unit} carries {share:.0%} of the variance of the estimate.",
        "Check it for an error, and see whether the conclusion holds without it.",
    ),
    "multiway": (
        "The clusters in {columns} cross, so rows that share any one of them count as dependent.",
        "If each combination is one cluster, as when ids start again, write {joined!r}.",
    ),
    "lone-stratum": (
        "{count:,} of the strata have one {unit}, and so add no uncertainty.",
        "Merge each with a similar stratum.",
    ),
    "heavy-strata": (
        "A few {unit}s in small strata have so much weight that the degrees of freedom are only "
        "about {count:.0f}.",
        "Treat the answer as rough, and sample more from those strata if you can.",
    ),
    "undefined-replicates": (
        "The statistic was undefined in {count:,} of {total:,} resamples, which were left "
        "out{cause}.",
        "If many are, the answer is doubtful. Collect more of the rarest group or class. Except in "
        "a series, you can also set strata to its column.",
    ),
    "dropped-rows": (
        "Dropped {count:,} of {total:,} rows for a missing value in {columns}.",
        "If such rows differ from the rest, the answer is biased. missing='raise' refuses them.",
    ),
    "unmatched-pairs": (
        "Dropped the ids that one of the two groups lacks, {count:,} in all: {ids}.",
        "Check the ids. If they differ from the rest, the answer is biased.",
    ),
    "lacking-units": (
        "It is scored on only {count:,} of the {total:,} {unit}s.",
        "If those that it lacks are harder or easier, its rank is biased. Keep the shared ones.",
    ),
    "positive-class": (
        "The class {label!r} was taken as positive.",
        "To choose, add positive= inside the brackets, or compare the truth as in y == 'a'.",
    ),
    "grouped-jackknife": (
        "The jackknife left out {groups:,} {how} in turn, not single {unit}s.",
        "Nothing to do: its figures approximate the full jackknife's.",
    ),
    "jackknife-rough": (
        "The jackknife's standard error and bias fail for quantiles and other non-smooth "
        "statistics.",
        "Use bootstrap.",
    ),
    "no-bias": (
        "With strata, the jackknife finds a bias only for statistics of sums.",
        "Use bootstrap for the bias.",
    ),
    "few-resamples": (
        "With {what}, no {kind}p-value can be below {least:.3g}.",
        "{remedy}",
    ),
    "unsteady": (
        "After {resamples:,} resamples, the most that 'auto' draws, the answer is not yet steady.",
        "Set a larger number of resamples, or a coarser precision.",
    ),
    "estimated-truth": (
        "The true value was worked out from {rows:,} {how}, so it is itself approximate.",
        "If you know it, give truth.",
    ),
    "lone-unit": (
        "This coefficient rests on one {unit}, as when only one is treated, so the data cannot "
        "show its noise.",
        "Do not trust its interval or p-value. Merge rare categories, or collect more {unit}s.",
    ),
    "few-patterns": (
        "The {count:,} {unit}s cannot bound this coefficient at this level: too few of them bear "
        "on it for any value to be rejected.",
        "Lower the level, use Webb's weights if signs were asked for, or collect more {unit}s.",
    ),
    "separated-resamples": (
        "{count:,} of {total:,} resamples had no finite fit, for separation or a missing category. "
        "They were fitted with a little weight on the rows that they lacked.",
        "If many were, use scheme=Bayesian(), which leaves no row out, or merge rare categories.",
    ),
    "other-baseline": (
        "This segment has no {usual!r} in {factor}, so its levels are measured from {used!r}.",
        "To compare segments, choose a baseline that all have, as in C(group, baseline='a').",
    ),
    "empty-points": (
        "The curve has no value at {count:,} of the {total:,} points, as in a bin with no rows, so "
        "those are left out.",
        "Read the points from the result's grid.",
    ),
    "open-band": (
        "The data cannot bound the curve at {count:,} of its points, so the band is open there.",
        "Keep grid away from the extremes, or collect more data.",
    ),
    "false-positives": (
        "With no effect, {rate:.1%} of experiments of this size find one, not {promised:.1%}.",
        "Plan a larger experiment, choose a steadier statistic, or analyse it by permutation_test.",
    ),
    "short-history": (
        "The history gives the variance, and so the n that is needed, only to about {error:.0%}.",
        "Leave a margin, give a longer history, or cap the largest values.",
    ),
    "tied-experiments": (
        "Ties make the two groups exactly equal in {share:.0%} of experiments. A real effect moves "
        "such a statistic in steps, so this power may be far too high.",
        "Plan for a mean or a share, which moves smoothly despite ties.",
    ),
    "unusable": ("{reason}", "The other rows are not affected."),
}


def note(code: str, doubt: bool = True, **facts: object) -> Note:
    message, remedy = WORDING[code]
    return Note(code, message.format(**facts), remedy.format(**facts), bool(doubt))


def gravest(notes: list[Note]) -> list[Note]:
    """The last that casts doubt, or else the last, if there is any."""
    return sorted(notes, key=lambda each: each.doubt)[-1:]
