"""The permutation simulator. A seed fixes a sequence of shuffles, of which `draws` are shown."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

import howsure as hs
from howsure.app import limits
from howsure.app.examples import PENGUIN_CREDIT, penguins
from howsure.app.form import Form, Progress, Reply
from howsure.app.pages import joined
from howsure.app.populations import STATISTIC_MENU, STATISTICS, distribution
from howsure.arrays import Array, Floats
from howsure.errors import counted
from howsure.reporting import digits
from howsure.reporting.bins import Bins
from howsure.reporting.digits import Digits

_SHIFTS = {"none": 0, "small": 4, "large": 12}
MENUS: dict[str, Any] = {
    "sources": {
        "penguins": "Penguins' bills",
        **{name: f"Simulated: means differ by {shift}" for name, shift in _SHIFTS.items()},
        "own": "Your own data",
    },
    "statistics": {name: STATISTIC_MENU[name] for name in ("mean", "median", "std")},
    "credit": PENGUIN_CREDIT,
}
_WORD = 48  # Bits that a float64 adds and subtracts exactly.
_PILOT = 2000  # Shuffles that set the axis, so that it stays still as more are drawn.
_ENOUGH = 100  # Shuffles before a p-value is interpreted.


def simulate(form: Form, progress: Progress) -> Reply:
    groups, statistic = _groups(form), form.choice("statistic", MENUS["statistics"])
    scene = _Scene(groups, statistic, form.seed())
    draws = form.whole("draws", 0, limits.DRAWS)
    pilot, _ = scene.shuffle(_PILOT)
    reach = max(np.abs(pilot.null_distribution).max(), abs(pilot.observed))
    bins = Bins.over(pilot.null_distribution, -reach, reach)
    error = float(pilot.null_distribution.std())
    text = {"statistic": STATISTICS[statistic].label, "draws": counted(draws, "shuffle")}
    text |= dict(zip(("first", "second"), groups, strict=True))
    text |= {"observed": Digits(pilot.observed, standard_error=error).estimate}
    text |= {"subtraction": _subtraction(scene.centres(scene.member), error)}
    plot = {"values": scene.values, "member": scene.member, "centres": scene.centres(scene.member)}
    plot |= {"edges": bins.edges, "observed": pilot.observed}
    more = _shuffled(scene, draws, bins, error) if draws else _unshuffled(bins)
    return joined({"text": text, "plot": plot}, more)


def _groups(form: Form) -> dict[str, Floats]:
    source = form.choice("source", MENUS["sources"])
    if source == "own":
        return {name: form.values(name.lower(), f"Group {name}") for name in "AB"}
    if source == "penguins":
        birds = pl.read_csv(penguins(), null_values="NA").filter(species="Adelie")
        lengths = {sex: birds.filter(sex=sex)["bill_length_mm"] for sex in ("female", "male")}
        return {sex.title(): np.array(each[:15], float) for sex, each in lengths.items()}
    n, rng = form.whole("n", 2, limits.POINTS), np.random.default_rng(form.seed())
    control, treated = distribution("normal").rvs(size=(2, n), random_state=rng)
    return {"Control": control, "Treated": treated + _SHIFTS[source]}


@dataclass(frozen=True)
class _Scene:
    groups: dict[str, Floats]
    statistic: str
    seed: int

    @property
    def values(self) -> Floats:
        return np.concatenate(list(self.groups.values()))

    @property
    def member(self) -> Array:
        return np.repeat([0, 1], [len(group) for group in self.groups.values()])

    def centres(self, member: Array) -> list[float]:
        return [STATISTICS[self.statistic].reduce(self.values[member == side]) for side in (0, 1)]

    def shuffle(self, draws: int) -> tuple[Any, Array]:
        """The library's test, and the group that its last shuffle put each value in.

        A test reports only numbers. So each value is given a bit, and a group's sum of bits is
        tested beside the statistic: its replicate spells out who was in the group.
        """
        values, reduce = self.values, STATISTICS[self.statistic].reduce
        word, place = np.divmod(np.arange(len(values)), _WORD)
        bits = (word == np.arange(word[-1] + 1)[:, None]) * 2.0**place

        def measure(drawn: Array, axis: int) -> list[Array]:
            rows = drawn.astype(int)
            return [reduce(values[rows], axis=axis), *bits[:, rows].sum(axis=axis)]

        test, *sums = hs.permutation_test(
            {side: np.flatnonzero(self.member == side) for side in (0, 1)},
            measure,
            vectorized=True,
            studentize=False,
            tails="absolute",
            exact=False,
            adjust=None,
            resamples=draws,
            seed=self.seed,
            progress=False,
        )
        second = (bits.sum(axis=1) + np.array([each.null_distribution[-1] for each in sums])) / 2
        return test, second.astype(np.int64)[word] >> place & 1


def _subtraction(centres: list[float], error: float) -> str:
    """The second group's statistic less the first's, which is the difference that is tested."""
    first, second = (Digits(centre, standard_error=error).estimate for centre in centres)
    return f"{second} \N{MINUS SIGN} {f'({first})' if centres[0] < 0 else first} ="


def _unshuffled(bins: Bins) -> Reply:
    text = dict.fromkeys(("latest", "extreme", "p-value"), "-") | {"shuffled-subtraction": ""}
    text["lesson"] = (
        "If the groups did not really differ, the labels would be arbitrary. "
        "Shuffle them to see what differences chance alone makes."
    )
    empty = bins.count(np.empty(0))
    return {"text": text, "plot": {"counts": empty, "extreme": empty, "latest": None, "trace": []}}


def _shuffled(scene: _Scene, draws: int, bins: Bins, error: float) -> Reply:
    test, member = scene.shuffle(draws)
    null = test.null_distribution
    # Counted back from the p-value, so that ties are judged as the library judged them.
    count = round(test.p_value * (draws + 1)) - 1
    is_extreme = np.zeros(draws, bool)
    is_extreme[np.argsort(-np.abs(null))[:count]] = True
    steps = np.unique(np.geomspace(1, draws, 150).round().astype(int))
    running = (np.cumsum(is_extreme)[steps - 1] + 1) / (steps + 1)
    text = {
        "latest": Digits(null[-1], standard_error=error).estimate,
        "shuffled-subtraction": _subtraction(scene.centres(member), error),
        "extreme": f"{count:,} of {draws:,}",
        "p-value": digits.p_value(test.p_value, at_floor=bool(test.p_at_floor)),
        "lesson": _lesson(test.p_value, count, draws),
    }
    plot = {"counts": bins.count(null), "extreme": bins.count(null[is_extreme]), "latest": null[-1]}
    plot |= {"shuffled": member, "shuffledCentres": scene.centres(member)}
    return {"text": text, "plot": plot | {"trace": np.column_stack([steps, running])}}


def _lesson(p_value: float, count: int, draws: int) -> str:
    fraction = f"p = ({count:,} + 1) / ({draws:,} + 1)".replace(" ", "\N{NO-BREAK SPACE}")
    formula = f"The real labels count as one more: {fraction}."
    if draws < _ENOUGH:
        return f"{formula} It takes many more shuffles to settle."
    if p_value < 0.05:
        return f"Chance alone seldom makes a difference this large. {formula}"
    return f"Chance alone could make this difference, so we cannot tell. {formula}"
