"""The totals of every pool, and of its resamples. Each pass serves all segments at once."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.design.draws import NO_PAIRS, to_moments
from howsure.engine.progress import Progress
from howsure.engine.runner import active_runner
from howsure.errors import HowsureError
from howsure.estimators.plug_in.samples import Sample
from howsure.sources.dask.draws import Plan, Round, routes_of
from howsure.sources.dask.graph import Partitions, changed_data
from howsure.sources.dask.samples import TotalledSample, families_of, pairs_of
from howsure.sources.dask.totals import Shares, Totals, totals_of

EACH_ROUND = 2**23  # The most numbers that one partition sends. Beyond, it is read again.
MAX_HELD = 400_000_000


class Member(NamedTuple):
    """A pool of reference rows, the cells that it stands for, and the key of its draws."""

    reference: Sample
    cells: list[int]
    key: int


@dataclass(frozen=True)
class Replicates:
    """One pool's totals and their covariance, by replicate along the last axis."""

    totals: Floats
    scatter: Floats
    drawn: Ints


class Sweep:
    """`shares` finds each member's units in one of the `partitions`."""

    def __init__(self, partitions: Partitions, shares: Shares, members: list[Member]) -> None:
        self._partitions, self._shares = partitions, shares
        pairs = [pairs_of(families_of(member.reference)) for member in members]
        found: dict[tuple[int, int], Totals] = partitions.reduce(
            functools.partial(totals_of, shares, pairs)
        )
        self.samples: list[TotalledSample] = []
        self._plans: dict[int, Plan] = {}
        self._slots: list[Totals] = []
        strata: list[dict[int, Totals]] = [{} for _ in members]
        for sample, stratum in sorted(found):
            strata[sample][stratum] = found[sample, stratum]
        if not all(strata):
            raise changed_data()
        for member, own in zip(members, strata, strict=True):
            self._add(member, own)
        self.replicates: dict[TotalledSample, Replicates] = {}
        self._drawn: tuple[int, bool] | None = None

    def _add(self, member: Member, strata: dict[int, Totals]) -> None:
        sample = TotalledSample(member.reference, member.cells, list(strata.values()))
        if not sample.is_held:
            sample.fetch = functools.partial(self._fetch, sample)
            sizes = sample.units.sizes
            self._plans[len(self.samples)] = Plan(
                member.key,
                np.array(list(strata)),
                len(self._slots) + np.arange(len(strata)),
                sizes,
                sample.sums[:, : len(sample.features)].T / sizes,
                sample.pairs,
                sample.families,
                not sample.model.scheme.is_multinomial,
            )
            self._slots += strata.values()
        self.samples.append(sample)

    def _fetch(self, sample: TotalledSample, total: int, with_pairs: bool) -> tuple[Any, Any, Any]:
        self.draw(total, with_pairs, active_runner().progress)
        found = self.replicates[sample]
        return found.totals, found.scatter, found.drawn

    def draw(self, total: int, with_pairs: bool, progress: Progress) -> None:
        """Fill `replicates`, unless an earlier segment has had that done."""
        with_pairs |= not any(len(plan.pairs) for plan in self._plans.values())
        if not self._plans or self._drawn in ((total, True), (total, with_pairs)):
            return
        widths = [self.samples[number].sums.shape for number in self._plans]
        _check_size(total * sum(width for _, width in widths))
        size = max(1, EACH_ROUND // sum(strata * width for strata, width in widths))
        rounds = [
            self._round(first, min(size, total - first), with_pairs, progress, total)
            for first in range(0, total, size)
        ]
        for number in self._plans:
            parts = zip(*(each.pop(number) for each in rounds), strict=True)
            joined = (np.concatenate(each, axis=-1) for each in parts)
            self.replicates[self.samples[number]] = Replicates(*joined)
        self._drawn = total, with_pairs

    def _round(
        self, first: int, count: int, with_pairs: bool, progress: Progress, total: int
    ) -> dict[int, tuple[Any, ...]]:
        found: dict[tuple[Any, ...], Any] = self._partitions.reduce(
            Round(self._shares, self._plans, first, count, with_pairs),
            extras=routes_of(self._sizes()),
            advance=lambda share: progress.advance(share * count / total),
        )
        moments = {}
        for number, plan in self._plans.items():
            sample, drawn = self.samples[number], plan.drawn(first, count)
            if first == 0:
                sample.shapes = {family: found["shape", number, family] for family in plan.families}
            sums = np.stack([found.pop(("sums", number, i)) for i in range(len(plan.strata))], 1)
            own = to_moments(
                sums, drawn, len(sample.features), plan.pairs if with_pairs else NO_PAIRS
            )
            moments[number] = own.totals, own.scatter, drawn.sum(axis=1)
        return moments

    def _sizes(self) -> Ints:
        """The units of each partition (row) in each stratum of each pool."""
        sizes = np.zeros((len(self._partitions), len(self._slots)), np.int64)
        for operand, totals in enumerate(self._slots):
            numbers, counts = zip(*totals.sizes, strict=True)
            sizes[numbers, operand] = counts
        return sizes


def _check_size(numbers: int) -> None:
    if numbers > MAX_HELD:
        raise HowsureError(
            f"The totals of all resamples would be {numbers:,} numbers, and the limit is "
            f"{MAX_HELD:,}. Ask for fewer resamples, terms or segments."
        )
