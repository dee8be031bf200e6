"""Replace each function by its expressions, once they are known to give the same answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from howsure.arrays import Floats, Ints, among, at
from howsure.data.table import Table
from howsure.data.user_data import UserData
from howsure.design.units import Design
from howsure.errors import HowsureError
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.estimators.plug_in.quantities import quantities_of
from howsure.estimators.plug_in.samples import Sample
from howsure.expressions.arithmetic import replace_leaves
from howsure.options import Settings
from howsure.statistics.answers import Answer
from howsure.statistics.functions import try_function
from howsure.statistics.terms import FunctionCall, Term, columns_in, read_terms
from howsure.tracing.recording import record
from howsure.tracing.stand_ins import Untraceable, require

CHECKS = 4  # Resamples on which the function and its expressions must agree, besides the sample.
CHECKED_ROWS = 2000  # In each of those.
NEGLIGIBLE = 1e-8  # The chance that a resample is one on which they would differ.

# These only choose rows. A test also changes values, and log(x) flipped is not log of x flipped.
_VERBS = ("bootstrap", "compare", "jackknife", "coverage")
# Where this argument is constant, the built-in is undefined, but other libraries make up a value.
_MUST_VARY = {
    "precision": 1, "recall": 0, "f1": 0, "average_precision": 0, "log_loss": 0, "brier": 0,
    "r2": 0, "skew": 0, "kurtosis": 0, "slope": 1,
}  # fmt: skip


@dataclass(frozen=True)
class Tracer:
    """For one call, whose rows are already chosen. So a trace cannot change them.

    `kept` has the table's rows in use, or None for all. The rest count among those: `own_rows`
    gives a function's, and `cells` numbers each row's segment and group. `model_of` binds terms to
    some rows of the table, as independent rows.
    """

    table: Table
    form: UserData
    settings: Settings
    design: Design
    kept: Ints | None
    own_rows: Callable[[FunctionCall], Ints]
    cells: Callable[[], Ints]
    model_of: Callable[[list[Term], Ints], ModelFrame]

    def terms(self, terms: Sequence[Term]) -> list[Term]:
        """A function that cannot be traced stays, with the reason."""
        found = []
        for term in terms:
            try:
                is_function = isinstance(term.tree, FunctionCall)
                found += self._traced(term, alone=len(terms) == 1) if is_function else [term]
            except Untraceable as reason:
                found.append(replace(term, why_called=str(reason)))
        return found

    def _traced(self, term: Term, alone: bool) -> list[Term]:
        self._check_settings()
        call: FunctionCall = term.tree
        expressions, layout = record(call.function, self.table, self.form)
        own = self.own_rows(call)
        rows = among(self.kept, own)
        try:
            terms = read_terms(expressions, ())
            for column in map(self.table.__getitem__, columns_in(terms)):
                whole = column.missing is None or not column.missing[rows].any()
                require(whole, f"it reads missing values in {column.name!r}")
            model = self.model_of(terms, rows)
            self._check_statistics(model)
            self._check_resamples(model, own)
            self._check_answers(call.function, layout, model, rows)
        except HowsureError:
            raise Untraceable("its expression has no value for some of this data") from None

        def in_its_rows(leaf: Any) -> Any:
            return replace(leaf, complete_rows=call.complete_rows)

        parts = zip(layout.term_names(term.name, alone), terms, expressions, strict=True)
        return [Term(name, replace_leaves(t.tree, in_its_rows), text) for name, t, text in parts]

    def _check_settings(self) -> None:
        settings, scheme = self.settings, self.settings.scheme
        require(settings.trace, "trace=False was set")
        require(settings.call.verb in _VERBS, f"{settings.call.verb} always calls a function")
        require(not settings.vectorized, "vectorized=True was set")
        require(self.design.weights is None, "a function applies weights in its own way")
        assert scheme is not None
        require(scheme.is_multinomial or scheme.is_serial, f"the scheme is {scheme.name}")

    def _check_statistics(self, model: ModelFrame) -> None:
        kinds, asked = {call.statistic.kind for call in model.inputs}, self.settings.call
        if asked.verb == "jackknife":  # It scales a built-in total back up to n rows.
            require("sum" not in kinds, "the jackknife of a total or a count differs")
        if asked.options.get("method") == "influence":
            require(kinds.isdisjoint(("quantile", "extreme")), "the method takes no quantile")

    def _check_resamples(self, model: ModelFrame, own: Ints) -> None:
        """Refuse where they would differ on rare resamples, which no spot check could find."""
        names = {call: call.statistic.name for call in model.inputs}
        fragile = [call for call, name in names.items() if name in _MUST_VARY]
        if not (fragile or model.conditions):
            return
        cells, clusters = self.cells()[own], at(self.design.cluster, own)

        def units(mask: Any) -> Ints:
            """How many in each cell have such a row."""
            held = cells[mask]
            if clusters is not None:
                span = int(clusters.max()) + 1
                held = np.unique(held * span + clusters[mask]) // span
            return np.bincount(held, minlength=cells.max() + 1)

        total = units(slice(None))
        for mask in {id(mask): mask for mask in model.conditions.values()}.values():
            require((units(mask) >= 2)[total > 0].all(), "a mask in it keeps too few rows")
        in_blocks = self.settings.scheme and self.settings.scheme.is_serial
        for call in fragile:
            reason = f"a resample could leave a column of its {names[call]} constant"
            require(call.where is None and not in_blocks, reason)
            values = model.inputs[call].columns[_MUST_VARY[names[call]]]
            others = units(values != _medians(values, cells)[cells])[total > 0]
            # A value that fills most of a cell is its median. Any other fills at most half.
            chance = (1 - others / total[total > 0]) ** total[total > 0]
            require(chance.max() + 0.5 ** total[total > 0].min() < NEGLIGIBLE, reason)

    def _check_answers(
        self, function: Callable[..., Any], layout: Answer, model: ModelFrame, rows: Ints
    ) -> None:
        rng, size = np.random.default_rng(0), min(len(rows), CHECKED_ROWS)
        picks = [None, *(rng.integers(len(rows), size=size + more) for more in range(CHECKS))]
        form = replace(self.form, keeps_labels=False)

        def called(chosen: Ints | None) -> Floats:
            answer = try_function(function, form, at(rows, chosen), vectorized=False)
            if answer is None:
                return np.full(layout.values.size, np.nan)
            alike = (answer.paths, answer.values.shape) == (layout.paths, layout.values.shape)
            require(alike, "its expressions did not give the same parts")
            return answer.values.ravel()

        real = np.array([called(chosen) for chosen in picks])
        require(np.isfinite(real[0]).all(), "it has no value for the data as a whole")
        traced = np.array([_estimates(model if c is None else model.take(c)) for c in picks])
        require(_agree(real, traced), "its expression did not give the same digits")


def _medians(values: Floats, cells: Ints) -> Floats:
    """A middle value of each cell."""
    sizes = np.bincount(cells)
    middle = np.minimum(np.cumsum(sizes) - sizes + sizes // 2, len(values) - 1)
    if len(sizes) == 1:
        return np.partition(values, middle)[middle]
    return values[np.lexsort([values, cells])[middle]]


def _estimates(model: ModelFrame) -> list[float]:
    sample = Sample(model, [None], merge=False)
    with np.errstate(all="ignore"):
        return [quantity.estimate([sample]) for quantity in quantities_of(sample, 0, 0)]


def _agree(real: Floats, traced: Floats) -> bool:
    """By check and part. Rounding is allowed for, even in an answer that cancels to 0."""
    defined = np.isfinite(real)
    if (defined != np.isfinite(traced)).any():
        return False
    real, traced = np.where(defined, real, real[0]), np.where(defined, traced, real[0])
    return bool((np.abs(real - traced) <= 1e-11 * np.abs(real) + 1e-9 * np.ptp(real, 0)).all())
