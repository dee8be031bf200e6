"""Bootstrap tests: resample the data as it would be if the null hypothesis held."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.engine.gather import gather
from howsure.engine.outputs import Output
from howsure.engine.rearranging import pooled_draws
from howsure.engine.runner import Runner
from howsure.engine.study import Study, shares_units
from howsure.engine.trials import Trial, run_trials
from howsure.errors import HowsureError
from howsure.inference import auto, checks
from howsure.inference.adjustment import null_p_values
from howsure.inference.curves import pivots_of
from howsure.inference.evidence import Evidence
from howsure.inference.intervals import Bounds
from howsure.inference.kept import Redrawn
from howsure.preparation.frames import Segment
from howsure.preparation.options import Options, changed, settle
from howsure.schemes.keys import derive, generator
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
    return running.deliver(rows, running.is_single(statistic, hypothesis.problem, rows))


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
        if shares_units(hypothesis.problem, [base, other]) or hypothesis.problem.scheme is not None:
            raise HowsureError("pooled needs separate groups and the default scheme. Leave it out.")
        dealing = pooled_draws(
            *hypothesis.two_groups(base, other), derive(key, "group", str(label))
        )
        trials = run_trials(
            dealing, runner, resamples, 0.0, studentize, share / len(grouping.others)
        )
        sizes = [int(draw.sizes.sum()) for draw in dealing.observed]
        fields = {"design": "groups", "method": "pooled bootstrap"}
        return hypothesis.rearranged(trials, dealing.pool, segment, [base, other], sizes, **fields)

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

    def outcome(output: Output) -> Outcome:
        evidence = found[output]
        situation = evidence.situation
        check_replicates(output.name, evidence)
        _check_null(output.name, evidence, hypothesis.null)
        bounds = Bounds(evidence, "auto" if studentize else "percentile", "two-sided")
        trial, lopsided = _trial(output, bounds, hypothesis.null, studentize, study.key)
        design = "one sample" if not output.sides else "pairs" if situation.shared else "groups"
        said = [*checks.of_size(situation), *checks.of_extremes(situation), *notes[output]]
        said += checks.of_guards(bounds, hypothesis.settings.level) if studentize else ()
        fields = summary_of(evidence) | {"intervals": Redrawn(evidence), "method": "bootstrap"}
        return hypothesis.outcome(trial, segment, lopsided, said, design=design, **fields)

    return [(outcome(output) if output else Outcome({})).within(fields) for fields, output in rows]


def _rows(
    hypothesis: Hypothesis, segment: Segment
) -> tuple[Study, Iterator[tuple[dict[str, Any], Output | None]]]:
    if hypothesis.grouping is not None:
        found = Contrasts(hypothesis.grouping, segment, hypothesis.settings, "difference")
        return found.study, iter(found.rows)
    study = study_of(hypothesis.problem, segment, hypothesis.settings)
    return study, (
        (with_reason(hypothesis.fields(segment, output.name), reason), None if reason else output)
        for output, reason in keep_defined(study, segment).items()
    )


def _check_null(name: str, evidence: Evidence, null: float) -> None:
    low, high = evidence.situation.range
    if not low <= null <= high:
        raise HowsureError(f"{name} lies between {low:g} and {high:g}, so null cannot be {null:g}.")


def _trial(
    output: Output, bounds: Bounds, null: float, studentize: bool, key: int
) -> tuple[Trial, bool]:
    """The trial, and whether its null distribution is lopsided."""
    evidence = bounds.evidence
    situation, estimate = evidence.situation, evidence.estimate
    sides, group = tuple(side.estimate for side in evidence.compared), situation.groups[0]
    tolerance, rng = 4 * evidence.tolerance + 4e-15 * abs(null), generator(key, output.name)
    plain = Trial(output, estimate, estimate, evidence.drawn, null, tolerance, None, sides)
    if group.binomial and not sides and situation.kind != "f1" and situation.scheme is None:
        # Shifted, 0 and 1 would be other values; a coin with the null's chance is the true null.
        (low, high), trials = situation.limits, int(group.trials or 0)
        heads = rng.binomial(trials, (null - low) / (high - low), len(evidence.drawn))
        return replace(plain, drawn=low + (high - low) * heads / trials), True
    lopsided = auto.choose(situation) in ("studentized", "stretched") or auto.are_unequal(situation)
    if not studentize:
        return replace(plain, drawn=evidence.drawn - estimate + null), lopsided
    pivotal = bounds.method in ("studentized", "symmetric", "bca") and not evidence.crossed
    if not (situation.smooth and pivotal) or evidence.constant:
        return replace(plain, drawn=null + _errors(bounds, rng)), True
    pivots = pivots_of(evidence)
    observed = (pivots.centre - float(pivots.scale.forward(np.array(null)))) / pivots.error
    tolerance /= evidence.standard_error
    trial = Trial(output, estimate, observed, pivots.values, 0.0, tolerance, pivots.error, sides)
    return trial, lopsided


def _errors(bounds: Bounds, rng: np.random.Generator) -> Floats:
    """The estimate's errors as its default interval sees them, in the replicates' own order."""
    evidence = bounds.evidence
    chances = null_p_values(evidence.drawn, "greater", rng)
    errors, defined = np.full(len(chances), np.nan), np.isfinite(evidence.drawn)
    errors[defined] = evidence.estimate - bounds.at(chances[defined])
    return errors
