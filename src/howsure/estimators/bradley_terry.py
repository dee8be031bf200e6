"""Bradley and Terry's strengths, from votes between pairs.

The chance that i beats j is logistic(strength i - strength j), and a tie is half a win for each.
That is a logistic regression, which is fitted to each pair's totals. A resample takes one Newton
step from that fit (the score bootstrap), so none is lost because some group won all its votes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from howsure.arrays import Floats, Ints, at, spans
from howsure.design.buckets import Bucketing
from howsure.design.draws import Draw
from howsure.design.layout import arrange
from howsure.design.units import Dependence, Design
from howsure.diagnostics import data as checks
from howsure.diagnostics.notes import Note
from howsure.engine.runner import Task
from howsure.errors import HowsureError, listing
from howsure.estimators.base import Estimator, Replicates, Work
from howsure.estimators.buckets import Linearized
from howsure.estimators.equations.fit import solve
from howsure.estimators.models.families import BINOMIAL
from howsure.estimators.models.matrix import Matrix
from howsure.estimators.models.rows import mass_in_unit, mass_of
from howsure.inference.estimand import Estimand
from howsure.inference.sample_size import SampleSize
from howsure.lazy import lazy
from howsure.schemes.base import Scheme
from howsure.schemes.keys import generator

MAX_PLAYERS = 300  # The fit's cost grows as the fourth power, if every pair has met.
_WELL_KNOWN = 100  # Units behind every strength, from which buckets may stand in for them.


@dataclass(frozen=True)
class Votes:
    """In each row, `first` met `second` and got this `share` of the vote. Both index `names`."""

    names: Sequence[str]
    first: Ints
    second: Ints
    share: Floats


class BradleyTerry(Estimator):
    """Each player's strength, in log odds. The strengths average 0."""

    def __init__(
        self, votes: Votes, design: Design, key: int, scheme: Scheme, dependence: Dependence
    ) -> None:
        mass = np.ones(design.length) if (given := mass_of(design)) is None else given
        wins = _wins(votes, mass)
        _check_connected(votes.names, wins)
        strengths = _strengths(votes.names, wins)
        layout = arrange(design, [None], [votes.first, votes.second, votes.share])
        super().__init__(votes.names, strengths, [layout.units], [key], scheme, dependence)
        chances = BINOMIAL.mean(strengths[:, None] - strengths)
        information = (wins + wins.T) * BINOMIAL.variance(chances)
        self._information = information.sum(axis=1)
        # The information matrix is singular along a shift of all strengths, which changes nothing.
        shift = self._information.mean() / len(wins)
        self._inverse = np.linalg.inv(np.diag(self._information) - information + shift)
        self._inverse -= self._inverse.mean(axis=0)

        [rows], units = layout.parts, layout.units
        first, second = rows.of(votes.first), rows.of(votes.second)
        weights = at(mass_in_unit(design), rows.index)
        weights = np.ones(len(first)) if weights is None else weights
        unit = np.arange(len(units)) if rows.unit is None else rows.unit
        places = np.concatenate([unit, unit]), np.concatenate([first, second])
        shape = len(units), len(wins)

        def by_unit(of_first: Floats, of_second: Floats) -> sparse.csr_array:
            return sparse.csr_array((np.concatenate([of_first, of_second]), places), shape)

        fitted = chances[first, second]
        variances = weights * BINOMIAL.variance(fitted)
        residuals = weights * (rows.of(votes.share) - fitted)
        self._scores = by_unit(residuals, -residuals)
        self._shares = by_unit(variances, variances).multiply(1 / self._information).tocsr()
        # A unit that holds a share h of a player's information hides that much of its own noise.
        self._scores = self._scores.multiply(self._leverage_factors()).tocsr()
        self._centre = self._scores.T @ units.repeats()
        self._mean_weight = float(mass.sum() / design.size(None))

    def _leverage_factors(self) -> sparse.csr_array:
        """1 / sqrt(1 - h), as in the HC2 and CR2 variances."""
        factors = self._shares.copy()
        factors.data = 1 / np.sqrt(1 - np.minimum(factors.data, 0.9))
        return factors

    def replicates(self, draws: Sequence[Draw]) -> Floats:
        totals = self._scores.T @ draws[0].counts.T - self._centre[:, None]
        return np.asarray(self.estimates[:, None] + self._inverse @ totals)

    def resample(self, resamples: int, studentized: Sequence[int]) -> Replicates:
        """Each player gets the noise of one more vote, as a few ties show none of their own."""
        values = np.asarray(super().resample(resamples, studentized).values)
        noise = generator(self.keys[0], "one more vote").standard_normal(values.shape)
        noise *= (0.5 * self._mean_weight / self._information)[:, None]
        return Replicates(values + noise - noise.mean(axis=0))

    @lazy
    def _sizes(self) -> list[SampleSize]:
        """The units in which each player took part, and Kish's effective number of them."""
        units, shares = self.units[0], self._shares.tocsc()
        repeats, found = units.repeats(), []
        for place in range(len(self.names)):
            own = slice(*shares.indptr[place : place + 2])
            held = shares.indices[own]
            effective = 1 / float(shares.data[own] ** 2 @ repeats[held])
            size = SampleSize(int(repeats[held].sum()), effective)
            found.append(size.under(self.scheme, units, held))
        return found

    def estimand(self, place: int) -> Estimand:
        size, scheme = self._sizes[place], self.schemes[0]
        return Estimand("model", (size,), dependence=self.dependence, scheme=scheme)

    def columns(self, sample: int) -> Iterator[Floats]:
        return (self._scores @ row for row in self._inverse)

    def task(self, work: Work, passes: int = 1) -> Task:
        units = len(self.units[0])
        cells = min(units, 2**14) + len(self.names)  # A pass must serve several resamples.
        return Task(work, passes * (units + self._scores.nnz), passes * max(cells, units // 16))

    def in_buckets(self, rule: Bucketing) -> Estimator:
        if not (self.scheme.allows_buckets and self.worth_hashing(rule, 0)):
            return self.without_buckets(rule, "")
        if min(size.effective for size in self._sizes) < _WELL_KNOWN:
            return self.without_buckets(rule, "some strength rests on too few votes")

        def influence() -> Iterator[tuple[slice, Floats]]:
            for span in spans(len(self.units[0]), 2**12):
                yield span, np.ascontiguousarray((self._scores[span] @ self._inverse.T).T)

        return Linearized(self, influence, rule)

    def notes(self, place: int, estimand: Estimand, error: float) -> Iterator[Note]:
        yield from checks.of_strata(self.dependence, self.units)


def _wins(votes: Votes, mass: Floats) -> Floats:
    """How often i beat j, at [i, j]."""
    size = len(votes.names)
    won = np.bincount(votes.first * size + votes.second, mass * votes.share, size**2)
    lost = np.bincount(votes.second * size + votes.first, mass * (1 - votes.share), size**2)
    return np.asarray(won + lost, np.float64).reshape(size, size)


def _strengths(names: Sequence[str], wins: Floats) -> Floats:
    """Fitted with the last at 0, and then centred."""
    winner, loser = np.nonzero(wins)
    first, second = np.minimum(winner, loser), np.maximum(winner, loser)
    regressors = [(first == i).astype(np.int8) - (second == i) for i in range(len(names) - 1)]
    matrix = Matrix.plain(names[:-1], regressors, 1.0 * (first == winner), BINOMIAL)
    fit = solve(matrix, Design(len(first), weights=wins[winner, loser])).fit
    strengths = np.append(fit.estimates, 0.0)
    strengths -= strengths.mean()
    # Equal records must give equal strengths, though the fit's rounding differs.
    order = np.argsort(strengths)
    is_new = np.diff(strengths[order], prepend=-np.inf) > 1e-10
    strengths[order] = strengths[order][is_new][np.cumsum(is_new) - 1]
    return np.where(np.abs(strengths) > 1e-10, strengths, 0.0)


def _check_connected(names: Sequence[str], wins: Floats) -> None:
    """Ford's condition: strengths are finite only if a chain of wins leads from each to each."""

    def members(codes: Ints, code: int) -> list[str]:
        return [names[place] for place in np.flatnonzero(codes == code).tolist()]

    count, codes = connected_components(wins > 0, connection="weak")
    if count > 1:
        apart = listing(members(codes, int(np.bincount(codes).argmin())))
        raise HowsureError(
            f"These never met the rest, so their strengths cannot be compared: {apart}. Collect "
            "votes that link them, or rank each set alone with where."
        )
    count, codes = connected_components(wins > 0, connection="strong")
    if count == 1:
        return
    winners, losers = (codes[each] for each in np.nonzero((wins > 0) & (codes[:, None] != codes)))
    sets = [
        (members(codes, code), verb)
        for verb, others in (("lost to", losers), ("beat", winners))
        for code in sorted(set(range(count)) - set(others))
    ]
    fewest = min(len(own) for own, _ in sets)
    claims = (f"{listing(own)} never {verb} the rest" for own, verb in sets if len(own) == fewest)
    raise HowsureError(
        f"{listing(claims, 6)}, and never tied with them, so there is no finite strength. Collect "
        "more votes, or leave those votes out with where."
    )
