"""Find the classes that a function sees no variation in, as a recall of 10 in 10 does.

No resample holds a miss then, so the function is tried on a few made-up ones.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from howsure.arrays import Bools, Floats, Ints
from howsure.data.user_data import UserData
from howsure.lazy import lazy

LIKELY_UNSEEN = 4  # About z squared, the most events that a sample with none leaves likely.
_MOST_COLUMNS = 4  # A score reads few. A model that reads many is slow to try.
_MOST_CLASSES = 12
_FIRST_ROWS = 64
_DONORS = 5


class UnvariedClass(NamedTuple):
    """How far each of the function's answers would move, with `LIKELY_UNSEEN` unlike rows more."""

    trials: Floats  # The rows of the share that each change behaves as.
    changes: Floats  # By kind of row, and answer.


@dataclass(frozen=True)
class Classes:
    """`answer(rows, others)` is the function's, or NaN. Columns in `others` have other rows."""

    form: UserData
    numbers_read: Sequence[str]
    answer: Callable[[Ints, Mapping[str, Ints]], Floats]
    estimate: Floats

    def unvaried(self) -> Iterator[UnvariedClass]:
        for name, codes in self._labels():
            if not (reads_it := self._reads(name, codes)).any():
                continue
            classes = [codes == code for code in np.unique(codes)]
            alike = [reads_it & self._is_alike(each) for each in classes]
            if len(classes) > 2 and np.any(alike):  # It may be an amount, such as a price.
                alike = self._shares_among(classes, alike)
            for in_class, counts in zip(classes, alike, strict=True):
                if counts.any() and not self._is_fixed(in_class, len(classes)):
                    changes = self._changes(name, in_class, LIKELY_UNSEEN)
                    changes[~counts | self._is_estimate(self.estimate + changes)] = 0
                    if changes.any():
                        yield UnvariedClass(self._trials(name, in_class, changes), changes)

    def _reads(self, name: str, codes: Floats) -> Bools:
        """For each answer, whether it matters which rows have which labels.

        A shuffle may leave a table with a rare label as it was, so they are sorted each way too.
        """
        rows, by_label = np.arange(len(codes)), np.argsort(codes, kind="stable")
        reads = np.zeros(len(self.estimate), bool)
        for labels in (
            by_label[np.random.default_rng(0).permutation(rows)],
            by_label,
            by_label[::-1],
        ):
            others = np.empty_like(rows)
            others[self._order] = labels
            reads |= ~self._is_estimate(self.answer(rows, {name: others}))
            if reads.all():
                break
        return reads

    def _labels(self) -> Iterator[tuple[str, Floats]]:
        """The columns of a few values that it may read. Text is not known to be read or not."""
        form = self.form
        if len(form.names) == 1 or len(self.numbers_read) > _MOST_COLUMNS:
            return
        skipped = {*form.numbers, *(form.ids.names if form.ids else ())} - {*self.numbers_read}
        names = [name for name in form.names if name not in skipped][: 3 * _MOST_COLUMNS]
        first = form.only(np.arange(min(len(form), _FIRST_ROWS))).sort_keys(names, len(names))
        names = [name for name, codes in first.items() if np.ptp(codes) < _MOST_CLASSES]
        for name, codes in form.sort_keys(names, len(names)).items():
            if 0 < np.ptp(codes) < min(_MOST_CLASSES, len(form) / 3):
                yield name, codes

    def _is_estimate(self, answer: Floats) -> Bools:
        return np.isclose(answer, self.estimate, rtol=1e-12, atol=0)

    def _is_alike(self, in_class: Bools) -> Bools:
        """For each answer, whether one row of the class can stand for all of it."""
        rows = np.arange(len(in_class))
        same = np.ones(len(self.estimate), bool)
        for row in self._sorted(in_class)[[0, -1]]:
            same &= self._is_estimate(self.answer(np.where(in_class, row, rows), {}))
            if not same.any():
                break
        return same

    def _shares_among(self, classes: list[Bools], alike: list[Bools]) -> list[Bools]:
        """A share is blind to its class's size, but needs the class, unless it is of them all."""
        rows = np.arange(len(self.form))
        blind, needed = np.array(alike), np.zeros_like(alike)
        for i in np.flatnonzero(blind.any(axis=1)):
            blind[i] &= self._is_estimate(self.answer(np.append(rows, rows[classes[i]]), {}))
            needed[i] = ~self._is_estimate(self.answer(rows[~classes[i]], {}))
        return list(blind & (needed | blind.all(axis=0)))

    def _is_fixed(self, in_class: Bools, classes: int) -> bool:
        """Whether the class sets an amount, as those who did not buy spent 0."""
        columns = (self.form.numbers[name] for name in self.numbers_read)
        return any(
            (each[in_class] == each[in_class][0]).all() and len(np.unique(each)) > classes
            for each in columns
        )

    @lazy
    def _order(self) -> Ints:
        """By the numbers that it reads, and then by any other labels."""
        keys = self.form.sort_keys(self.numbers_read, len(self.numbers_read)) | dict(self._labels())
        return np.lexsort(list(keys.values())[::-1])

    def _sorted(self, kept: Bools) -> Ints:
        return self._order[kept[self._order]]

    def _trials(self, name: str, in_class: Bools, changes: Floats) -> Floats:
        """Among m trials, k unlike rows more make a share of k / (m + k). Doubling k reveals m.

        It need not be the class's size: a miss is one of few positives, and of many rejections.
        """
        with np.errstate(all="ignore"):
            growth = np.clip(self._changes(name, in_class, 2 * LIKELY_UNSEEN) / changes, 1, 2)
            trials = 2 * LIKELY_UNSEEN * (growth - 1) / (2 - growth)
        return np.where(growth > 1, np.clip(trials, 1, len(in_class)), in_class.sum())

    def _changes(self, name: str, in_class: Bools, count: int) -> Floats:
        """Rows of other classes that are given this label, in place of as many more of its own."""
        rows, own = np.arange(len(in_class)), int(in_class.argmax())
        others = self._sorted(~in_class)

        def added(row: int) -> Ints:
            return np.append(rows, [row] * count)

        donors = np.unique(others[np.linspace(0, len(others) - 1, _DONORS).astype(np.int64)])
        answers = np.array([self.answer(added(donor), {name: added(own)}) for donor in donors])
        return np.asarray(answers - self.answer(added(own), {}))
