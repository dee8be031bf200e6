"""Bootstrap tests: resample the data as it would be if the null hypothesis held."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.diagnostics import replicates as checks
from howsure.engine.runner import Runner
from howsure.errors import HowsureError
from howsure.estimators.plug_in.estimator import Study, shares_units
from howsure.estimators.plug_in.gather import gather
from howsure.estimators.plug_in.quantities import Quantity
from howsure.inference import auto
from howsure.inference.adjustment import null_p_values
from howsure.inference.bootstrap_intervals import pivots_of
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.intervals import ConfidenceBounds
from howsure.inference.stored_intervals import StoredIntervals
from howsure.options import Options, changed, settle
from howsure.permutations.arrangements import pooled_draws
from howsure.permutations.equivariance import check_signed
from howsure.permutations.statistics import TestStatistic, run_trials
from howsure.schemes.keys import derive, generator
from howsure.sources.selection import Segment
from howsure.verbs import running
from howsure.verbs.contrasts import Contrasts, with_reason
from howsure.verbs.estimation import check_replicates, data_notes, summary_of
from howsure.verbs.hypothesis import Hypothesis
from howsure.verbs.outcomes import Outcome, Outcomes
from howsure.verbs.studies import keep_defined, study_of


def bootstrap_test(
    data: Any,
    statistic: Any = "mean",
    *,
    group: Any = None,
    baseline: Any = None,
    pair: Any = None,
    null: float = 0,
    pooled: bool = False,
    studentize: bool = True,
    tails: Literal["auto", "absolute", "doubled"] = "auto",
    adjust: str | None = "max-t",
    **options: Unpack[Options],
) -> Any:
    """Test whether a statistic, or each group's difference from the baseline, equals `null`.

    The resamples are shifted so that the null holds. With `pooled`, both groups are drawn from
    their union instead, as courses teach.

    >>> import howsure as hs
    >>> hs.bootstrap_test([1] * 16 + [0] * 4, null=0.5, seed=1).p_value < 0.02
    True
    """
    settings = settle("bootstrap_test", statistic, options, **changed(bootstrap_test, locals()))
    hypothesis = Hypothesis(data, statistic, settings, baseline, null, tails)
    test = _pooled if pooled else _shifted
    rows = hypothesis.run(lambda *each: test(hypothesis, studentize, *each), adjust)
    return running.deliver(rows, running.is_single(statistic, hypothesis.model, rows))


def _pooled(
    hypothesis: Hypothesis,
    studentize: bool,
    runner: Runner,
    resamples: int,
    segment: Segment,
    share: float,
) -> list[Outcome]:
    grouping, key = hypothesis.grouping, running.key_of(hypothesis.settings, segment)

    def test(base: Ints, other: Ints, label: Any) -> Outcomes:
        assert grouping is not None
        if (
            shares_units(hypothesis.model, [base, other])
            or not hypothesis.model.scheme.is_multinomial
        ):
            raise HowsureError("pooled needs separate groups and the default scheme. Leave it out.")
        permutations = pooled_draws(
            *hypothesis.two_groups(base, other), derive(key, "group", str(label))
        )
        trials = run_trials(
            permutations, runner, resamples, 0.0, studentize, share / len(grouping.others)
        )
        sizes = [int(draw.sizes.sum()) for draw in permutations.observed]
        fields = {"design": "groups", "method": "pooled bootstrap"}
        return hypothesis.rearranged(
            trials, permutations.sample, segment, [base, other], sizes, **fields
        )

    if grouping is None:
        raise HowsureError("pooled draws two groups from their union. Set group, or leave it out.")
    return hypothesis.each_group(segment, test)


def _shifted(
    hypothesis: Hypothesis,
    studentize: bool,
    runner: Runner,
    resamples: int,
    segment: Segment,
    share: float,
) -> list[Outcome]:
    study, rows = _rows(hypothesis, segment)
    found = gather(study, runner, resamples, lambda s: studentize and s.smooth, share)
    notes = data_notes(study, found)

    def outcome(quantity: Quantity) -> Outcome:
        distribution = found[quantity]
        estimand = distribution.estimand
        check_replicates(quantity.name, distribution)
        _check_null(quantity.name, distribution, hypothesis.null)
        check_signed(hypothesis.model, quantity, distribution, hypothesis.null)
        bounds = ConfidenceBounds(distribution, "auto" if studentize else "percentile", "two-sided")
        trial, lopsided = _trial(quantity, bounds, hypothesis.null, studentize, study.key)
        design = "one sample" if not quantity.sides else "pairs" if estimand.shared else "groups"
        said = [*checks.of_size(estimand), *checks.of_extremes(estimand), *notes[quantity]]
        said += checks.of_guards(bounds, hypothesis.settings.level) if studentize else ()
        fields = summary_of(distribution) | {
            "intervals": StoredIntervals(distribution),
            "method": "bootstrap",
        }
        return hypothesis.outcome(trial, segment, lopsided, said, design=design, **fields)

    return [
        (outcome(quantity) if quantity else Outcome({})).within(fields) for fields, quantity in rows
    ]


def _rows(
    hypothesis: Hypothesis, segment: Segment
) -> tuple[Study, Iterator[tuple[dict[str, Any], Quantity | None]]]:
    if hypothesis.grouping is not None:
        found = Contrasts(hypothesis.grouping, segment, hypothesis.settings, "difference")
        return found.study, iter(found.rows)
    study = study_of(hypothesis.model, segment, hypothesis.settings)
    return study, (
        (
            with_reason(hypothesis.fields(segment, quantity.name), reason),
            None if reason else quantity,
        )
        for quantity, reason in keep_defined(study, segment).items()
    )


def _check_null(name: str, distribution: BootstrapDistribution, null: float) -> None:
    low, high = distribution.estimand.range
    if not low <= null <= high:
        raise HowsureError(f"{name} lies between {low:g} and {high:g}, so null cannot be {null:g}.")


def _trial(
    quantity: Quantity, bounds: ConfidenceBounds, null: float, studentize: bool, key: int
) -> tuple[TestStatistic, bool]:
    """The trial, and whether its null distribution is lopsided."""
    distribution = bounds.distribution
    estimand, estimate = distribution.estimand, distribution.estimate
    sides, group = tuple(side.estimate for side in distribution.compared), estimand.groups[0]
    tolerance, rng = 4 * distribution.tolerance + 4e-15 * abs(null), generator(key, quantity.name)
    plain = TestStatistic(
        quantity, estimate, estimate, distribution.drawn, null, tolerance, None, sides
    )
    if group.binomial and not sides and estimand.kind != "f1" and estimand.scheme.is_multinomial:
        # Shifted, 0 and 1 would be other values; a coin with the null's chance is the true null.
        (low, high), trials = estimand.limits, int(group.trials or 0)
        heads = rng.binomial(trials, (null - low) / (high - low), len(distribution.drawn))
        return replace(plain, drawn=low + (high - low) * heads / trials), True
    lopsided = auto.choose(estimand) in ("studentized", "stretched") or auto.are_unequal(estimand)
    if not studentize:
        return replace(plain, drawn=distribution.drawn - estimate + null), lopsided
    pivotal = bounds.method in ("studentized", "symmetric", "bca") and not distribution.crossed
    if not (estimand.smooth and pivotal) or distribution.constant:
        return replace(plain, drawn=null + _errors(bounds, rng)), True
    pivots = pivots_of(distribution)
    observed = (pivots.centre - float(pivots.scale.forward(np.array(null)))) / pivots.error
    tolerance /= distribution.standard_error
    trial = TestStatistic(
        quantity, estimate, observed, pivots.values, 0.0, tolerance, pivots.error, sides
    )
    return trial, lopsided


def _errors(bounds: ConfidenceBounds, rng: np.random.Generator) -> Floats:
    """The estimate's errors as its default interval sees them, in the replicates' own order."""
    distribution = bounds.distribution
    chances = null_p_values(distribution.drawn, "greater", rng)
    errors, defined = np.full(len(chances), np.nan), np.isfinite(distribution.drawn)
    errors[defined] = distribution.estimate - bounds.at(chances[defined])
    return errors
