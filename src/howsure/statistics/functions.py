"""A user's function as a statistic: gather each resample in the data's own form, and call it."""

import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from howsure.arrays import Array, Floats, Ints, at
from howsure.data.user_data import UserData
from howsure.design.draws import Draw
from howsure.errors import HowsureError, silenced
from howsure.lazy import lazy
from howsure.statistics.answers import (
    Answer,
    Keys,
    Path,
    check_size,
    exact_keys,
    find_keys,
    lacks_keys,
    read_answer,
)
from howsure.statistics.arguments import Trials, with_repeats
from howsure.statistics.base import Direct, Domain
from howsure.statistics.gathering import Gatherer
from howsure.statistics.unvaried import Classes, UnvariedClass

# Parameters of NumPy's, SciPy's and Python's functions of one sample, which take no second one.
_SETTINGS = frozenset({"axis", "dtype", "out", "ddof", "xbar", "mu", "start", "proportiontocut"})
_LIBRARIES = ("numpy", "scipy", "statistics", "builtins")
_FOR_TWO_SAMPLES = "For the difference between two samples, use compare({'a': a, 'b': b})."
_REPEATED_LABELS = (
    "A resample repeats some labels of the index, leaves others out and changes their order. "
    "Move the index into a column with reset_index(), and read it there."
)


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter] | None:
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):  # Some compiled functions have no signature.
        return None


def takes_weights(function: Callable[..., Any]) -> bool:
    return "weights" in (_parameters(function) or ())


def _check_one_sample(function: Callable[..., Any], form: UserData) -> None:
    """Refuse a function of one sample, such as np.mean, that is given several."""
    count, parameters = len(form.names), (_parameters(function) or {}).values()
    names = [each.name for each in parameters]
    placed = [each.name for each in parameters if each.kind < each.VAR_POSITIONAL]
    if count == 1:
        return
    of_library = str(getattr(function, "__module__", "")).split(".")[0] in _LIBRARIES
    of_one = of_library and (function in (min, max) or not _SETTINGS.isdisjoint(names[1:2]))
    several = {
        "tuple": of_one or "axis" in placed[1:count],
        "mapping": of_one,
        "frame": of_one and form.index is None,  # pandas gives them a meaning of its own.
        "matrix": of_one and len(form) < min(4, count),  # A list of samples, read as rows.
    }
    if several[form.kind]:
        raise HowsureError(
            f"{getattr(function, '__name__', 'The function')} takes one sample, but the data has "
            f"several. {_FOR_TWO_SAMPLES} For a table, name the column, as in 'mean(x)'."
        )


def _check_arguments(function: Callable[..., Any], given: int, weighted: bool) -> None:
    if (named := _parameters(function)) is None:
        return
    parameters = named.values()
    placed = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    needed = sum(p.default is p.empty and p.name not in ("axis", "weights") for p in placed)
    any_number = any(p.kind is p.VAR_POSITIONAL for p in parameters)
    if given < needed or (given > len(placed) and not any_number):
        raise HowsureError(
            f"The function takes {needed} argument(s), but gets {given}: one array or frame, or "
            "one array for each column of a tuple. With groups, write it for one group's data, "
            "and howsure takes the difference; or give a function of two samples as effect, as "
            "in compare({'a': a, 'b': b}, effect=function)."
        )
    unfilled = (p for p in parameters if p.default is p.empty and p not in placed[:given])
    if not weighted and any(p.name == "weights" for p in unfilled):
        raise HowsureError(
            "The function needs weights, but this design has none. Give the weights option, "
            "or give the parameter a default, as in weights=None."
        )


def try_function(
    function: Callable[..., Any], form: UserData, rows: Ints, vectorized: bool, **options: Any
) -> Answer | None:
    """Its answer for some rows of data that may have been changed, or None if it fails.

    A vectorized function gets them as a batch, which `rows` may already be.
    """
    if not form.names:
        return None
    given = form.take(np.atleast_2d(rows) if vectorized else rows)
    if vectorized:
        options = {name: value[None] for name, value in options.items()} | {"axis": -1}
    try:
        with silenced(), np.errstate(all="ignore"):
            answer = read_answer(returned := function(*given, **options), batched=vectorized)
            return read_answer(returned, exact_keys(answer)) if lacks_keys(answer) else answer
    except Exception:  # The real call will report a failure that is the function's own.
        return None


class _Failed(Exception):
    """The function raised an error for a resample, having answered for the data."""


class Function(Direct):
    """`form` holds this group's rows. `soft` says that draws are weights, not whole counts."""

    def __init__(
        self,
        function: Callable[..., Any],
        domain: Domain,
        form: UserData,
        vectorized: bool,
        soft: bool,
        order: dict[Path, int],
    ) -> None:
        self.function, self.domain, self.form = function, domain, form
        self.vectorized, self.soft, self._gather = vectorized, soft, Gatherer(domain)
        weighted = soft or (domain.rows.weights is not None and not form.has_weights)
        self._weights = weighted or (domain.rows.weights is not None and takes_weights(function))
        if weighted and not takes_weights(function):
            raise HowsureError(
                "This design weights the rows, but the function has no weights parameter. "
                "Add one, as np.average has, or use a built-in statistic."
            )
        _check_one_sample(function, form)
        _check_arguments(function, len(form.names) if form.kind == "tuple" else 1, self._weights)
        trials = Trials(self._tried)
        self.form, self._labels = (form, "ignored") if vectorized else trials.choose_labels(form)
        self.form = trials.choose_types(self.form)
        self._keys: Keys = {}
        self._has_answered = False
        self._first = self._first_answer().arranged(order)
        self._has_answered = True
        first = self._first.values[..., 0] if vectorized else self._first.values
        if not first.size:
            raise HowsureError("The function returned no numbers. It must return at least one.")
        self.is_vector = first.ndim > 0
        self.width = first.size
        self.has_labels = self._first.paths is not None
        self.names = self._first.names
        self.layout = Answer(first, self._first.paths)
        self.__dict__["estimate"] = first.reshape(-1, 1)

    def _weights_of(self, rows: Ints) -> Floats:
        mass = at(self.domain.mass, rows) if self._weights else None
        return np.ones(len(rows) * self._weights) if mass is None else mass

    def _tried(self, form: UserData, rows: Ints) -> Answer | None:
        options = {"weights": self._weights_of(rows)} if self._weights else {}
        return try_function(self.function, form, rows, self.vectorized, **options)

    @lazy
    def names_read(self) -> Sequence[str]:
        return Trials(self._tried).columns_read(self.form)

    @lazy
    def unvaried_classes(self) -> Sequence[UnvariedClass]:
        return list(
            Classes(self.form, self.names_read, self._mixed, self.estimate[:, 0]).unvaried()
        )

    def _mixed(self, rows: Ints, others: Mapping[str, Ints]) -> Floats:
        options = {"weights": self._weights_of(rows)} if self._weights else {}
        form, every = self.form.mixed(rows, others), np.arange(len(rows))
        answer = try_function(self.function, form, every, self.vectorized, **options)
        with suppress(HowsureError):
            if answer and (found := answer.in_order_of(self._first)).size == self.width:
                return found.ravel()
        return np.full(self.width, np.nan)

    def _first_answer(self) -> Answer:
        rows = np.arange(len(self.form))
        weights = self._weights_of(rows)
        if self.vectorized:
            answer = self._call_batch(rows[None], weights[None])
        else:
            returned = self._call(rows, weights)
            answer = read_answer(returned)
            if answer.frames:
                repeated = (
                    self._tried(self.form, with_repeats(rows)) if lacks_keys(answer) else None
                )
                self._keys = find_keys(answer, repeated, self.form.names)
                answer = read_answer(returned, self._keys)
        answer.check_labels()
        return answer

    def _call(self, rows: Ints, weights: Floats | None, **options: Any) -> Any:
        if self._weights:
            options["weights"] = weights
        if self._labels == "aligned" and not self.form.index.take(rows).is_unique:
            raise HowsureError(
                "The function both reads the index and aligns rows by it, and pandas would "
                f"multiply the rows whose labels repeat. {_REPEATED_LABELS}"
            )
        return self._run(self.form.take(rows), **options)

    def _run(self, arguments: Sequence[Any], **options: Any) -> Any:
        try:
            return self.function(*arguments, **options)
        except Exception as error:
            if isinstance(error, MemoryError) or not self._has_answered:
                raise
            reason = textwrap.shorten(f"{type(error).__name__}: {error}", 300).rstrip(".: ")
            if self._labels == "read" and self._fails_on_repeats:
                raise HowsureError(
                    f"The function reads the index, and failed on a resample ({reason}). "
                    f"{_REPEATED_LABELS}"
                ) from error
            self.failure = self.failure or reason
            raise _Failed from None

    @lazy
    def _fails_on_repeats(self) -> bool:
        return self._tried(self.form, with_repeats(np.arange(len(self.form)))) is None

    def _of_arguments(self, arguments: Sequence[Any]) -> Any:
        try:
            return self.numbers(self._run(arguments))
        except _Failed:
            return np.nan

    def _call_batch(self, rows: Ints, weights: Floats | None) -> Answer:
        answer = read_answer(self._call(rows, weights, axis=-1), batched=True)
        if answer.values.shape[-1:] != (len(rows),):
            raise HowsureError(
                f"With vectorized=True the function must reduce along axis=-1. For a batch of "
                f"{len(rows)} resamples it returned shape {answer.values.shape}."
            )
        return answer

    def _of_batch(self, answer: Answer) -> Floats:
        return answer.in_order_of(self._first).reshape(self.width, -1)

    def values(self, draw: Draw) -> Floats:
        rows, weights = self._resamples(draw)
        if self.vectorized and isinstance(rows, np.ndarray):
            batch = None if weights is None else np.asarray(weights)
            with suppress(_Failed):  # Then each resample is tried alone.
                return self._of_batch(self._call_batch(rows, batch))
        out = np.empty((draw.length, self.width))
        is_plain = not (self.vectorized or self._weights or self._labels == "aligned")
        if is_plain and isinstance(rows, np.ndarray) and rows.size:
            for b, arguments in enumerate(self.form.take_each(rows)):
                out[b] = self._of_arguments(arguments)
            return out.T
        for b, each in enumerate(rows):
            out[b] = self._one(each, None if weights is None else weights[b])
        return out.T

    def _one(self, rows: Ints, weights: Floats | None) -> Any:
        if not len(rows):
            return np.nan
        try:
            if self.vectorized:
                batch = rows[None], None if weights is None else weights[None]
                return self._of_batch(self._call_batch(*batch)).ravel()
            return self.numbers(self._call(rows, weights))
        except _Failed:
            return np.nan

    def numbers(self, answer: Any) -> Any:
        """An answer's parts in the order of the first. A named part that is absent is undefined."""
        if isinstance(answer, float) and self.width == 1:
            return answer
        if self._is_usual(answer):
            return list(answer.values()) if self.has_labels else answer
        found = read_answer(answer, self._keys).in_order_of(self._first)
        check_size(found.size, self.width)
        return found.ravel()

    def _is_usual(self, answer: Any) -> bool:
        """Whether it is plain floats, laid out like the first answer, and so needs no matching."""
        if self.has_labels:
            alike = type(answer) is dict and list(answer) == self.names
            return alike and all(isinstance(cell, float) for cell in answer.values())
        if type(answer) is np.ndarray:
            return bool(answer.shape == (self.width,) and answer.dtype == np.float64)
        alike = type(answer) in (tuple, list) and len(answer) == self.width
        return alike and all(isinstance(cell, float) for cell in answer)

    def of_rows(self, *columns: Floats) -> Floats:
        count = len(columns[0])
        if self.vectorized:
            with suppress(_Failed):
                answer = self._run(self.form.wrap(columns), axis=-1)
                return self._of_batch(read_answer(answer, batched=True))
            if count == 1:
                return np.full((self.width, 1), np.nan)
            return np.hstack([self.of_rows(*(c[[b]] for c in columns)) for b in range(count)])
        out = np.empty((count, self.width))
        for b, each in enumerate(zip(*columns, strict=True)):
            out[b] = self._of_arguments(self.form.wrap(each))
        return out.T

    def of_shuffles(self, names: Sequence[str], orders: Ints) -> Floats:
        """The answers with the named columns put in each order, and the rest as they are."""
        if self.vectorized:
            columns = zip(self.form.names, self.form.arrays(), strict=True)
            return self.of_rows(
                *(c[orders] if n in names else np.tile(c, (len(orders), 1)) for n, c in columns)
            )
        out = np.empty((len(orders), self.width))
        for b, order in enumerate(orders):
            out[b] = self._of_arguments(self.form.shuffled(names, order))
        return out.T

    def _resamples(self, draw: Draw) -> tuple[Any, Sequence[Floats] | Array | None]:
        """The rows of each replicate, and their weights if the function takes them."""
        if self.soft:
            weights = self.domain.weigher()(draw)
            return np.broadcast_to(np.arange(weights.shape[1]), weights.shape), weights
        rows = self._gather(draw)
        mass = self.domain.mass
        return rows, [mass[each] for each in rows] if self._weights and mass is not None else None
