"""Signs, in the data, that resampling will mislead."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from howsure.arrays import Array, Floats, Ints
from howsure.design.units import UNIT_NAMES, Dependence, Units
from howsure.diagnostics.notes import Note, note
from howsure.inference.cases import subtracts_paired_shares
from howsure.inference.estimand import Estimand
from howsure.inference.jackknife import (
    MOST_DELETIONS,
    centre_within_strata,
    power_sums,
    skewness_term,
)
from howsure.inference.moments import has_dummy, standard_scores
from howsure.kernels import ranks as kernels
from howsure.schemes.blocks import block_error

SERIAL_ROWS, SERIAL_COLUMNS = 5000, 8  # Enough to see any dependence that matters.
MOST_RUNS = 4  # More runs than this look like clusters.
STRONG = 0.27  # In an AR(1) series, this correlation makes the true standard error a third larger.
LASTING = 0.2  # A mean correlation over lags 1 to 3, as within clusters.
MANY_FOR_SHAPE = 200
MANY_FOR_LEVERAGE = 200  # Of 400 rows, the intervals that it marks cover 95% or more.
LONG_TAILED = 4  # A kurtosis that about 1 in 20 small normal samples passes.
_MEANS = ("mean", "sum", "loss")
_STEADIER = {"spread": "spread by iqr or mad", "covariance": "association by spearman"}

# A variance of dependent rows; one of independent rows; one whose errors are partly offset.
VarianceUse = Literal["dependent", "alone", "offset"]
# Its interval holds up to a kurtosis of 2, plus this times the root of the number of rows.
_KURTOSIS_BORNE: dict[VarianceUse, float] = {"dependent": 0, "alone": 0.55, "offset": 0.8}


class Powers(NamedTuple):
    """Of what the units of one sample add to an estimate."""

    sums: tuple[float, ...]  # Of squares, and of cubes.
    largest: float
    unit: int  # The one that adds most.


@dataclass(frozen=True)
class DominantUnit(Note):
    """A note that awaits the name of its unit, which only the selection of rows knows.

    `rows` are among the rows in use, or `in_segment` among the segment's.
    """

    rows: tuple[int, ...] = ()
    columns: tuple[str, ...] = ()
    in_segment: bool = False
    share: float = 0.0


def of_sparsity(count: int, n: int, doubt: bool = True, worth: float = 1.0) -> Iterator[Note]:
    """`count` of `n` values differ from the usual one. Unequal weights make each `worth` less."""
    if 0 < count <= n / 4 and (count < 10 or count * worth < 3):
        weighted = " and their weights are unequal" * (count >= 10)
        yield note("sparse", doubt, count=count, n=n, weighted=weighted)


def of_kurtosis(kurtosis: float, n: int, use: VarianceUse, what: str = "spread") -> Iterator[Note]:
    """Of the data behind a variance. Few rows cannot show much; many have seen the tail."""
    if kurtosis > (5.25 if n < 50 else max(6, n / 500)):
        doubt = kurtosis > 2 + _KURTOSIS_BORNE[use] * math.sqrt(min(n, 1000))
        yield note("heavy-tail", doubt, kurtosis=kurtosis, what=what, instead=_STEADIER[what])


def of_shape(kurtosis: float, n: int) -> Iterator[Note]:
    """For a statistic of the third or fourth moment, of data with this kurtosis."""
    if kurtosis > LONG_TAILED or n < MANY_FOR_SHAPE:
        yield note("shape", kurtosis > LONG_TAILED)


def of_leverage(influence: Floats) -> Iterator[Note]:
    """Of a slope or correlation, on the scale where normal data gives a mean square of 1."""
    squares = influence * influence
    variance = float(squares.mean())
    has_few_degrees = 2 * len(squares) * variance**2 < 20 * squares.var()  # Satterthwaite's.
    if variance > 2.5 and has_few_degrees:
        yield note("leverage", len(squares) < MANY_FOR_LEVERAGE, ratio=math.sqrt(variance))


def of_association(y: Floats, x: Floats, is_slope: bool) -> list[Note]:
    """Of y's slope on x, or of their correlation. With a dummy it compares two means instead."""
    equal = np.full(len(x), 1 / len(x))
    u, v = standard_scores(x, equal), standard_scores(y, equal)
    if (unexplained := 1 - (r := float(equal @ (u * v))) ** 2) < 1e-9:
        return []
    if is_slope:
        influence = u * (v - r * u) / math.sqrt(unexplained)
    else:
        influence = (u * v - r * (u * u + v * v) / 2) / unexplained
    found = list(of_leverage(influence))
    return [] if found and has_dummy([y, x], is_slope) else found


def of_possible_association(a: Floats, b: Floats, value: float) -> list[Note]:
    """Of a function of two columns, if its value is their correlation or one's slope."""
    with np.errstate(all="ignore"):
        u, v = a - a.mean(), b - b.mean()
        candidates = [
            (u @ v / (np.sqrt(u @ u) * np.sqrt(v @ v)), a, b, False),
            (u @ v / (v @ v), a, b, True),
            (u @ v / (u @ u), b, a, True),
        ]
    for candidate, y, x, is_slope in candidates:
        if value and math.isclose(candidate, value, rel_tol=1e-7):
            return of_association(y, x, is_slope)
    return []


def powers_of(values: Floats, units: Units) -> Powers:
    """This uses `values` up."""
    centred = centre_within_strata(values, units)
    unit = max(int(centred.argmax()), int(centred.argmin()), key=lambda each: abs(centred[each]))
    return Powers(power_sums(centred, units), abs(float(centred[unit])), unit)


def powers_in_pieces(centred: Iterable[tuple[slice, Floats]]) -> Powers:
    """The same for many plain units, whose values are centred and are never all held."""
    squares = cubes = 0.0
    most = (0.0, 0)
    for span, values in centred:
        own = values * values
        squares += float(own.sum())
        cubes += float(np.einsum("i,i", own, values))
        place = int(own.argmax())
        most = max(most, (abs(float(values[place])), span.start + place))
    return Powers((squares, cubes), *most)


def of_powers(
    estimand: Estimand,
    samples: Sequence[Powers],
    rows_of: Callable[[int, int], Iterable[int]],
    columns: Callable[[], Sequence[str]] = tuple,
    in_segment: bool = False,
) -> Iterator[Note]:
    """`rows_of` finds the rows of a sample's unit, and `columns` those that the estimate reads."""
    sums, most = [each.sums for each in samples], max(each.largest for each in samples)
    variance = sum(squares for squares, _ in sums)
    # Cohen's d has squares in its influence values, so they are skewed though the data is not.
    is_mean = estimand.kind in _MEANS and not estimand.is_standardized
    if not 0 < variance < math.inf or estimand.fewest < 5:
        return
    skew = skewness_term(sums)
    of_few_values = estimand.sum_of_shares and estimand.dependence != "clusters"  # No tail to miss.
    if is_mean and abs(skew) > 0.07 and estimand.dependence != "series" and not of_few_values:
        yield _skewed(estimand, skew)
    if estimand.kind == "shape" and most**2 > 0.3 * variance and estimand.fewest > MOST_DELETIONS:
        yield note("shape")
    # In a small sample of normal data, one unit often carries half.
    # So does one cluster of many, if their sizes differ.
    units_to_settle = 60 if is_mean and estimand.dependence != "clusters" else 250
    if most**2 / variance > (least := max(0.5, 1 - estimand.fewest / units_to_settle)):
        share, sample = most**2 / variance, [each.largest for each in samples].index(most)
        # Products of values are so long-tailed that one often leads, in sound data too.
        is_padded = subtracts_paired_shares(estimand)  # Its interval allows for rows unseen.
        doubt = not is_padded and (is_mean or share > max(0.9, (1 + least) / 2))
        unit = f"One {UNIT_NAMES[estimand.dependence]}"
        unnamed = note("dominant-row", doubt, unit=unit, share=share)
        rows = tuple(map(int, rows_of(sample, samples[sample].unit)))
        yield DominantUnit(
            **vars(unnamed), rows=rows, columns=tuple(columns()), in_segment=in_segment, share=share
        )


def _skewed(estimand: Estimand, skew: float) -> Note:
    """Clusters of unequal size skew the estimate even if the rows are not, and to less harm."""
    clustered = estimand.dependence == "clusters"
    remedy = f"Collect more {UNIT_NAMES[estimand.dependence]}s."
    if clustered:
        remedy += " A few large or unusual ones carry much of the variance."
    elif estimand.kind != "loss" and not estimand.is_share:
        remedy += (
            " Capping the most extreme values, with clip, also steadies it, but changes what is "
            "measured."
        )
    doubt = abs(skew) > (0.11 if clustered else 0.085)
    return note("skewed", doubt, side="upper" if skew > 0 else "lower", remedy=remedy)


def lag_correlation(centred: Floats) -> float:
    spread = float(np.einsum("i,i", centred, centred))
    return float(np.einsum("i,i", centred[1:], centred[:-1])) / spread if spread > 0 else 0.0


class OfSorting(float):
    """A correlation between neighbours that sorting into a few groups would explain."""


class Weak(float):
    """A correlation between neighbours that is beyond chance, but too small to cast doubt."""


def neighbour_correlation(values: Floats, strata: Ints | None) -> float | None:
    """Of the ranks of neighbouring rows, within strata. None if the rows are sorted by value."""
    bounds = np.array([0, len(values)])
    if strata is not None:
        values = values[np.argsort(strata, kind="stable")]
        bounds = np.concatenate([[0], np.cumsum(np.bincount(strata))])
    values = np.array(values, np.float64)  # One kind of array, so that the kernel compiles once.
    ranks = np.empty(len(values))
    found = kernels.neighbour_correlation(values, values.argsort(), bounds, ranks)
    if math.isnan(found):
        return None
    if not _is_beyond_chance(found, len(ranks)):
        return found
    if _is_sorted_in_runs(ranks):
        return None
    if _is_sorting(ranks):
        return OfSorting(found)
    ranks -= ranks.mean()
    lasting = np.mean([ranks[lag:] @ ranks[:-lag] for lag in (1, 2, 3)]) / (ranks @ ranks)
    return found if found > STRONG or lasting > LASTING else Weak(found)


def _is_beyond_chance(correlation: float, n: int, z: float = 2.58) -> bool:
    return correlation > 0.05 and (correlation + 1 / n) * math.sqrt(n) > z


def _is_sorted_in_runs(ranks: Floats) -> bool:
    """Whether it almost only rises, or only falls, as when sorted within a few groups."""
    steps = np.diff(ranks)
    turns = min(np.count_nonzero(steps < 0), np.count_nonzero(steps > 0))
    return bool(turns <= min(MOST_RUNS, len(ranks) // 30))


def _is_sorting(ranks: Floats) -> bool:
    """Whether a few long runs, each at its own level, are all that makes neighbours alike."""
    runs = [ranks]
    for _ in range(MOST_RUNS - 1):  # Binary segmentation.
        gains, cuts = zip(*map(_best_cut, runs), strict=True)
        place = int(np.argmax(gains))
        runs[place : place + 1] = np.split(runs[place], [cuts[place]])
    rest = np.concatenate([run - run.mean() for run in runs if len(run)])
    left = np.square(rest).sum()
    mostly_steps = len(rest) >= 100 and left < 0.4 * len(rest) * ranks.var()
    if mostly_steps and not _is_beyond_chance(lag_correlation(rest), len(rest)):
        return True
    # In a series, likeness fades with distance. In a run it does not.
    near, far = (np.mean(np.square(ranks[lag:] - ranks[:-lag])) for lag in (1, 4))
    fades = near < 0.85 * far and _is_beyond_chance(1 - near / far, len(ranks), 2)
    # Ten neighbours vary as the sum of ten independent rows would, unless they are alike.
    tens = np.convolve(rest, np.ones(10))
    alike = np.square(tens).sum() > 12 * left
    return not (fades or alike)


def _best_cut(run: Floats) -> tuple[float, int]:
    """The most that one change of level cuts from the sum of squares, and where."""
    if len(run) < 2:
        return 0.0, 0
    before = np.arange(1, len(run))
    gains = np.cumsum(run - run.mean())[:-1] ** 2 * len(run) / (before * (len(run) - before))
    return float(gains.max()), int(gains.argmax()) + 1


def of_order(groups: Sequence[tuple[int, list[float | None]]], terms: int = 1) -> Iterator[Note]:
    """`groups` has each one's length, and the `neighbour_correlation` of each of its columns."""
    # Sorting by one column puts like values of the others together.
    found = [(n, r) for n, each in groups if None not in each for r in each if r is not None]
    z = {1: 2.58, 2: 2.9}.get(len(found), 3.1)  # About 1 false alarm in 200, over all columns.
    z = max(z, -ndtri(0.005 / (terms * len(groups)))) if groups and terms > SERIAL_COLUMNS else z
    alike = [r for n, r in found if _is_beyond_chance(r, n, z)]
    if serial := [r for r in alike if not isinstance(r, OfSorting)]:
        yield note("serial", not all(isinstance(r, Weak) for r in serial), r=max(serial))
    elif alike:
        yield note("sorted", False)


def of_series(signals: Sequence[Floats], length: float | None, error: float) -> Iterator[Note]:
    """`error` is the standard error with blocks of this length. This uses the signals up."""
    for signal in signals:
        signal -= signal.mean()
        n, r = len(signal), lag_correlation(signal)
        if r > 0.5 and (worth := n * (1 - r) / (1 + r)) < 10:
            yield note("persistent", count=max(worth, 1))
            return
        signal = signal[: max(2**20, 100 * round(length or 0))]  # Enough to compare lengths.
        if length is not None and (usual := block_error(signal, length)) > 0:
            half, double = (block_error(signal, min(k * length, n // 2)) / usual for k in (0.5, 2))
            if max(double, 1) > 1.5 * min(half, 1) and double > half:
                facts = {"half": error * half, "double": error * double, "length": length}
                yield note("block-length", True, **facts)
                return


def of_gaps(times: Array) -> Iterator[Note]:
    """`times` rise. A gap is a step half as long again as nearly all the others."""
    steps = np.diff(times)[times[1:] != times[:-1]].astype(np.float64)
    usual = np.median(steps, overwrite_input=True) if len(steps) else 0.0
    if count := np.count_nonzero(steps > 1.5 * usual):
        yield note("gaps", False, count=count, s="s" if count > 1 else "")


def of_strata(dependence: Dependence, samples: Sequence[Units]) -> Iterator[Note]:
    if count := sum(np.count_nonzero(u.sizes == 1) for u in samples if len(u.sizes) > 1):
        doubt = bool(count > 0.02 * sum(units.total for units in samples))
        yield note("lone-stratum", doubt, count=count, unit=UNIT_NAMES[dependence])


def mixes_differ(first: Array, second: Array) -> bool:
    """Given two groups' rows in each stratum. Groups that share no stratum were never alike."""
    distance = np.abs(first / first.sum() - second / second.sum()).sum() / 2
    strata = np.count_nonzero(first + second)
    by_chance = math.sqrt((strata - 1) * (1 / first.sum() + 1 / second.sum()) / (2 * math.pi))
    return bool(0.1 + 2 * by_chance < distance and (first * second).any())
