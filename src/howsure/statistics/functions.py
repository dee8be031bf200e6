"""A user's function as a statistic: gather each resample in the data's own form, and call it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from howsure.arrays import Array, Floats, Ints
from howsure.data.user_data import UserData
from howsure.design.draws import Draw
from howsure.errors import HowsureError
from howsure.statistics.base import Direct, Domain
from howsure.statistics.gathering import Gatherer


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter] | None:
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):  # Some compiled functions have no signature.
        return None


def takes_weights(function: Callable[..., Any]) -> bool:
    return "weights" in (_parameters(function) or ())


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
            "and howsure takes the difference."
        )
    unfilled = (p for p in parameters if p.default is p.empty and p not in placed[:given])
    if not weighted and any(p.name == "weights" for p in unfilled):
        raise HowsureError(
            "The function needs weights, but this design has none. Give the weights option, "
            "or give the parameter a default, as in weights=None."
        )


def read_answer(answer: Any) -> tuple[list[str] | None, Floats]:
    """The names of an answer's parts, if it has names, and its numbers."""
    names = None
    if isinstance(answer, Mapping) or hasattr(answer, "items"):  # A pandas Series has items too.
        names, answer = [str(k) for k, _ in answer.items()], [v for _, v in answer.items()]
    elif hasattr(answer, "_fields"):
        names = list(answer._fields)
    try:
        if np.asarray(answer).dtype.kind in "cUS":
            raise TypeError
        return names, np.asarray(answer, dtype=np.float64)
    except (TypeError, ValueError):
        raise HowsureError(
            f"The function returned {answer!r:.80}. "
            "It must return a number, a vector, or a mapping of names to numbers."
        ) from None


class Function(Direct):
    """`form` holds this group's rows. `soft` says that draws are weights, not whole counts."""

    def __init__(
        self,
        function: Callable[..., Any],
        domain: Domain,
        form: UserData,
        vectorized: bool,
        soft: bool,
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
        self.names, first = self._first_answer()
        if not first.size:
            raise HowsureError("The function returned no numbers. It must return at least one.")
        self.is_vector, self.width = first.ndim > 0, first.size
        self.__dict__["estimate"] = first.reshape(-1, 1)

    def _first_answer(self) -> tuple[list[str] | None, Floats]:
        rows, mass = np.arange(len(self.form)), self.domain.mass
        weights = np.ones(len(rows) * self._weights) if mass is None else mass
        _check_arguments(self.function, len(self.form.take(rows[:1])), self._weights)
        if not self.vectorized:
            return read_answer(self._call(rows, weights))
        names, batch = self._call_batch(rows[None], weights[None])
        return names, batch[..., 0]

    def _call(self, rows: Ints, weights: Floats | None, **options: Any) -> Any:
        if self._weights:
            options["weights"] = weights
        return self.function(*self.form.take(rows), **options)

    def _call_batch(self, rows: Ints, weights: Floats | None) -> tuple[list[str] | None, Floats]:
        names, answer = read_answer(self._call(rows, weights, axis=-1))
        if answer.shape[-1:] != (len(rows),):
            raise HowsureError(
                f"With vectorized=True the function must reduce along axis=-1. For a batch of "
                f"{len(rows)} resamples it returned shape {answer.shape}."
            )
        return names, answer

    def values(self, draw: Draw) -> Floats:
        rows, weights = self._resamples(draw)
        if self.vectorized and isinstance(rows, np.ndarray):
            batch = None if weights is None else np.asarray(weights)
            return self._call_batch(rows, batch)[1].reshape(self.width, -1)
        out = np.empty((draw.length, self.width))
        for b, each in enumerate(rows):
            out[b] = self._one(each, None if weights is None else weights[b])
        return out.T

    def _one(self, rows: Ints, weights: Floats | None) -> Any:
        if not len(rows):
            return np.nan
        if self.vectorized:
            batch = rows[None], None if weights is None else weights[None]
            return self._call_batch(*batch)[1].ravel()
        try:
            return self.numbers(self._call(rows, weights))
        except ZeroDivisionError:
            return np.nan

    def numbers(self, answer: Any) -> Any:
        """An answer's parts in the order of the first. A named part that is absent is undefined."""
        if isinstance(answer, float) and self.width == 1:
            return answer
        names, found = read_answer(answer)
        if names != self.names and names is not None and self.names is not None:
            named = dict(zip(names, found, strict=True))
            return [named.get(name, np.nan) for name in self.names]
        if found.size != self.width:
            raise HowsureError(
                f"The function returned {self.width} numbers for the data, but {found.size} for a "
                "resample. Return the same parts each time, or a mapping of names to numbers."
            )
        return found.ravel()

    def of_rows(self, *columns: Floats) -> Floats:
        if self.vectorized:
            answer = self.function(*self.form.wrap(columns), axis=-1)
            return read_answer(answer)[1].reshape(self.width, -1)
        out = np.empty((len(columns[0]), self.width))
        for b, each in enumerate(zip(*columns, strict=True)):
            out[b] = self.numbers(self.function(*self.form.wrap(each)))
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
            try:
                out[b] = self.numbers(self.function(*self.form.shuffled(names, order)))
            except ZeroDivisionError:
                out[b] = np.nan
        return out.T

    def _resamples(self, draw: Draw) -> tuple[Any, Sequence[Floats] | Array | None]:
        """The rows of each replicate, and their weights if the function takes them."""
        if self.soft:
            weights = self.domain.weigher()(draw)
            return np.broadcast_to(np.arange(weights.shape[1]), weights.shape), weights
        rows = self._gather(draw)
        mass = self.domain.mass
        return rows, [mass[each] for each in rows] if self._weights and mass is not None else None
