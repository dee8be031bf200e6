"""Permutation tests: of groups, pairs, one sample, or the association of two columns."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, Unpack

import numpy as np

from howsure.arrays import Ints
from howsure.data.table import Table
from howsure.engine.runner import Runner
from howsure.errors import HowsureError, listing, unknown
from howsure.estimators.plug_in.estimator import shares_units
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.estimators.plug_in.samples import Sample
from howsure.options import Options, changed, choice, settle
from howsure.permutations.arrangements import Permutations, flipped_signs, shuffled_labels
from howsure.permutations.association import Association, count_orders
from howsure.permutations.equivariance import check_mirror
from howsure.permutations.statistics import run_trials
from howsure.schemes.keys import derive
from howsure.sources import designs
from howsure.sources.selection import Segment
from howsure.statistics.terms import columns_in
from howsure.verbs import running
from howsure.verbs.hypothesis import Hypothesis
from howsure.verbs.outcomes import Outcome, Outcomes

MOST_EXACT = 10_000_000


def permutation_test(
    data: Any,
    statistic: Any = "mean",
    *,
    group: Any = None,
    baseline: Any = None,
    pair: Any = None,
    shuffle: str | int | Sequence[str | int] | None = None,
    null: float = 0,
    studentize: bool = True,
    tails: Literal["auto", "absolute", "doubled"] = "auto",
    exact: bool | Literal["auto"] = "auto",
    adjust: str | None = "max-t",
    **options: Unpack[Options],
) -> Any:
    """Test whether the data could have arisen by chance, by rearranging it.

    Groups have their labels shuffled; pairs, or one column, their signs flipped; and a statistic
    of several columns has some of them shuffled against the rest. Three or more groups with no
    baseline get one overall test.

    Parameters
    ----------
    data
        A column, a tuple of columns, a table, or a mapping of group names to samples.
    statistic
        A name, an expression, a function, or a list of them.
    group, baseline, pair
        The column of groups, the group to test the others against, and the ids that match rows.
    shuffle
        The column to shuffle when there are no groups, or several to move together: by name, or
        by position from 0. A function of a table needs it. Otherwise the first column is shuffled.
    null
        The value of one column's statistic, or the difference between groups, to test.
    studentize
        Divide by the standard error, where there is one.
    tails
        How a two-sided p-value is counted: by "absolute" values, or with the smaller tail
        "doubled". "auto" chooses, and gives a distance such as chi-square its one tail.
    exact
        Try every arrangement. "auto" does so when there are no more of them than `resamples`.
    adjust
        How `p_adjusted` allows for several tests: "max-t", "holm", "bh" or None.
    **options
        The options that all verbs share, such as `strata`, `alternative` and `seed`.

    Returns
    -------
    Test or Results
        One `Test` for each term, group and segment.

    Examples
    --------
    >>> import howsure as hs
    >>> result = hs.permutation_test({"a": [1, 2, 3, 4], "b": [5, 6, 7, 9]})
    >>> result.exact, result.p_value == 2 / 70
    (True, True)
    """
    settings = settle("permutation_test", statistic, options, **changed(permutation_test, locals()))
    choice("value for exact", exact, ("auto", True, False))
    hypothesis = Hypothesis(data, statistic, settings, baseline, null, tails, shuffle is not None)
    grouping = hypothesis.grouping
    shuffled = _shuffled_columns(hypothesis, shuffle)
    overall = grouping is not None and baseline is None and len(grouping.labels) > 2

    def work(runner: Runner, resamples: int, segment: Segment, share: float) -> list[Outcome]:
        test = _Permutation(
            hypothesis, runner, resamples, segment, share, studentize, exact, shuffled
        )
        if grouping is None or overall:
            return hypothesis.one_sample(segment, test.overall if overall else test.alone)
        return hypothesis.each_group(segment, test.two_groups)

    rows = hypothesis.run(work, adjust, overall)
    return running.deliver(rows, running.is_single(statistic, hypothesis.model, rows))


def _shuffled_columns(hypothesis: Hypothesis, shuffle: Any) -> list[str]:
    """The columns that `shuffle` names. Refuses to guess them for a function of a table."""
    table, model = hypothesis.frame.table, hypothesis.model
    if hypothesis.grouping is not None:
        if shuffle is not None:
            raise HowsureError("With group, its labels are what is shuffled. Leave out shuffle.")
        return []
    if shuffle is None:
        values = hypothesis.values_only(model).form
        most = {"tuple": len(table.names), "matrix": 2}.get(table.form, 1)
        if values is not None and len(values.names) > most:
            example = 0 if table.form == "matrix" else values.names[0]
            raise HowsureError(
                f"Say which column to shuffle against the others, as in shuffle={example!r}, or "
                f"set group to compare groups. The function gets {listing(values.names)}."
            )
        return []
    in_use = table.names if model.functions else list(map(table.resolve, columns_in(model.terms)))
    given = shuffle if isinstance(shuffle, list | tuple) else [shuffle]
    names = list(dict.fromkeys(_column_named(table, each, in_use) for each in given))
    for option in ("strata", "by"):
        fixed = designs.names_given(table, getattr(hypothesis.settings, option))
        if both := [name for name in names if name in fixed]:
            raise HowsureError(
                f"Shuffles stay within {option}, so {both[0]!r} cannot move. Name another column."
            )
    if not names or set(in_use) <= set(names):
        raise HowsureError(
            f"shuffle must name some but not all of the columns in use: {listing(in_use)}."
        )
    return names


def _column_named(table: Table, given: Any, in_use: list[str]) -> str:
    if not isinstance(given, str | int | np.integer) or isinstance(given, bool):
        raise HowsureError(f"shuffle takes a column's name, or a list of names, not {given!r:.60}.")
    name = str(given)
    if name not in table.names and not isinstance(given, str) and 0 <= given < len(table.names):
        name = table.names[given]
    with suppress(HowsureError):
        name = table.resolve(name)
    if name not in in_use:
        raise unknown("column", given, dict.fromkeys(in_use), "what the statistic reads")
    return name


@dataclass(frozen=True)
class _Permutation:
    """The tests of one segment."""

    hypothesis: Hypothesis
    runner: Runner
    resamples: int
    segment: Segment
    share: float
    studentize: bool
    exact: bool | str
    shuffled: list[str]

    @property
    def key(self) -> int:
        return running.key_of(self.hypothesis.settings, self.segment)

    @property
    def most(self) -> int:
        """Up to this many arrangements are all tried."""
        return self.resamples if self.exact == "auto" else MOST_EXACT if self.exact else 0

    def _check_exact(self, is_exact: bool) -> None:
        if self.exact is True and not is_exact:
            raise HowsureError(
                f"An exact test tries at most {MOST_EXACT:,} arrangements, and this data has more. "
                "Leave exact as 'auto'."
            )

    def _run(
        self, permutations: Permutations, groups: list[Any], design: str, centre: float = 0.0
    ) -> Outcomes:
        self._check_exact(permutations.ways is not None)
        grouping = self.hypothesis.grouping
        share = self.share / (len(grouping.others) if grouping and design != "overall" else 1)
        trials = run_trials(
            permutations, self.runner, self.resamples, centre, self.studentize, share
        )
        sizes = [int(draw.sizes.sum()) for draw in permutations.observed]
        fields = {"design": design, "method": "permutation"}
        return self.hypothesis.rearranged(
            trials, permutations.sample, self.segment, groups, sizes, **fields
        )

    def two_groups(self, base: Ints, other: Ints, label: Any) -> Outcomes:
        model, member = self.hypothesis.two_groups(base, other)
        key = derive(self.key, "group", str(label))
        if shares_units(self.hypothesis.model, [base, other]):
            return self._run(
                flipped_signs(model, member, 0.0, key, self.most), [base, other], "pairs"
            )
        return self._run(shuffled_labels(model, member, 2, key, self.most), [base, other], "groups")

    def overall(self) -> Outcomes:
        hypothesis = self.hypothesis
        assert hypothesis.grouping is not None
        if hypothesis.null or hypothesis.settings.alternative != "two-sided":
            raise HowsureError(
                "An overall test has no direction or null. Set a baseline for those."
            )
        present = [rows for rows in hypothesis.grouping.split(self.segment).items() if len(rows[1])]
        groups = [rows for _, rows in present]
        if shares_units(hypothesis.model, groups):
            raise HowsureError(
                "An overall test needs separate groups. Set a baseline to test each."
            )
        for label, rows in present if len(present) > 1 else [(None, np.empty(0, int))]:
            where = " in any other group" if label is None else f" in group {label!r}"
            designs.check_units(hypothesis.model.design, hypothesis.model.dependence, rows, where)
        member = np.repeat(np.arange(len(groups)), [len(rows) for rows in groups])
        model = hypothesis.model.take(np.concatenate(groups))
        permutations = shuffled_labels(model, member, len(groups), self.key, self.most)
        return self._run(replace(permutations, overall=True), groups, "overall")

    def alone(self) -> Outcomes:
        hypothesis, rows = self.hypothesis, self.segment.rows
        whole = hypothesis.model if rows is None else hypothesis.model.take(rows)
        model = hypothesis.values_only(whole)
        widths = {len(use.arguments) for use in model.inputs}
        widths |= {len(model.form.names)} if model.form else set()
        if self.shuffled and any(len(use.arguments) == 1 for use in model.inputs):
            raise HowsureError(
                "shuffle needs a statistic of two columns, such as corr(x, y), or a function. "
                "To compare groups, use group instead."
            )
        if self.shuffled or 1 not in widths:
            return self._association(whole if self.shuffled else model)
        check_mirror(model, hypothesis.null)
        permutations = flipped_signs(model, None, hypothesis.null, self.key, self.most)
        return self._run(permutations, [rows], "one sample", hypothesis.null)

    def _association(self, model: ModelFrame) -> Outcomes:
        design, hypothesis = model.design, self.hypothesis
        if design.cluster is not None or design.weights is not None or hypothesis.null:
            raise HowsureError(
                "Shuffling a column tests only for independence, of single unweighted rows. "
                "With cluster, weights or null, use bootstrap_test."
            )
        sample = Sample(model.expanded()[0], [None], merge=False)
        self._check_exact((ways := count_orders(sample, self.most)) is not None)
        test = Association(sample, self.shuffled, hypothesis.frame.table.resolve, self.studentize)
        trials = test.run(self.runner, self.resamples, self.key, ways, self.share)
        if hypothesis.tails == "auto" and hypothesis.settings.alternative == "two-sided":
            trials = [replace(trial, tails=test.two_sided_tails(trial)) for trial in trials]
        fields = {"design": "association", "method": "permutation"}
        return hypothesis.rearranged(
            trials, sample, self.segment, [self.segment.rows], [len(sample.units)], **fields
        )
