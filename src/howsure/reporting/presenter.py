"""What a kind of result must supply to be shown, and every output that is made from that."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from howsure.diagnostics.notes import Note
from howsure.errors import counted
from howsure.reporting import saving, text
from howsure.reporting.charts.figures import Chart
from howsure.reporting.digits import printable
from howsure.reporting.remarks import gathered
from howsure.reporting.text import Fact, Remark, TextTable
from howsure.results.presentable import Presentable

if TYPE_CHECKING:
    import polars as pl

    from howsure.reporting.pages import Section

Shown = TypeVar("Shown", bound=Presentable)

GLANCE_ROWS = 60  # The most rows of a table in a repr or a notebook.
MOST_ROWS = 10_000  # The most in the shell or a report.
LIMITS = (
    "This measures only the luck of the draw. No interval or test repairs a biased sample: if the "
    "data leaves out some kinds of case, or measures them wrongly, so does the answer."
)
NO_DOUBTS = (
    "No check raised a doubt, which is not proof that the answer is right. The checks see only "
    "this sample, and a sample can miss a rare, large value altogether."
)

# What a brief answer leaves out: facts that every answer has, and notes that cast no doubt,
# unless they say how the question was understood.
ROUTINE_FACTS = frozenset(
    {"rows", "method", "function", "resamples", "Monte Carlo error", "seed", "p-values", "bias"}
)
ASSUMPTIONS = frozenset({"positive-class", "absent-label", "multiway", "other-baseline"})

PRESENTERS: dict[type, type["Presenter[Any]"]] = {}  # By the class of result that each shows.


class Presenter(ABC, Generic[Shown]):
    """The words, table and chart of one kind of result.

    `class BoardPresenter(Presenter[Board], kind=Board)` registers a presenter for `Board` and its
    subclasses. It supplies the six abstract methods, and inherits every output.
    """

    def __init_subclass__(cls, kind: type[Presentable] | None = None) -> None:
        super().__init_subclass__()
        if kind is not None:
            PRESENTERS[kind] = cls

    def __init__(self, result: Shown) -> None:
        self.result = result

    # What each kind must supply.

    @abstractmethod
    def sentence(self) -> str:
        """The answer in one sentence."""

    @abstractmethod
    def table(self, most: int) -> TextTable | None:
        """The numbers, rounded, in at most so many rows. None if there is nothing to list."""

    @abstractmethod
    def facts(self) -> Iterable[Fact]:
        """How the answer was found, as names and values: the method, the sizes, the seed."""

    @abstractmethod
    def meaning(self) -> Iterable[str]:
        """Paragraphs on what the answer means and how it was found, in plain words."""

    @abstractmethod
    def chart(self) -> Chart:
        """The chart that suits the answer."""

    @abstractmethod
    def records(self) -> list[dict[str, Any]]:
        """The rows of `to_frame()` and `--csv`: unrounded, with the same keys in each."""

    # What a kind may change.

    def table_as_facts(self) -> Iterable[Fact] | None:
        """What plain text shows in place of a table of one row. None keeps the table."""
        return None

    def details(self) -> Iterable[str]:
        """Sentences that `explain()` lists under the first."""
        return ()

    def notes_by_term(self) -> Sequence[tuple[str, Sequence[Note]]]:
        """The name of each part of the answer, and its notes."""
        return [("", self.result.notes)]

    def is_routine(self, fact: str) -> bool:
        """Whether a brief answer leaves out the fact of this name."""
        return fact in ROUTINE_FACTS

    def cautions(self, doubts: Sequence[str] = ()) -> list[str]:
        """What the answer cannot show. `doubts` are those about the file that it came from."""
        return [LIMITS] if doubts or self.has_doubts else [NO_DOUBTS, LIMITS]

    def json_fields(self) -> dict[str, Any]:
        """The answer's part of `--json`."""
        return self.result.to_dict()

    # The outputs. Polars and Jinja are loaded only by those that use them.

    @property
    def has_doubts(self) -> bool:
        return any(note.doubt for note in self.result.notes)

    def remarks(self, most: int = 3) -> list[Remark]:
        """Doubts come first. Each code shows at most `most` wordings."""
        return gathered(self.notes_by_term(), most)

    def summary(self, most: int = MOST_ROWS, width: int = text.WIDTH, brief: bool = False) -> str:
        """The sentence, one table and the facts, as plain text."""
        in_place = self.table_as_facts()
        table = self.table(most) if in_place is None else None
        facts, laid_out = [*(in_place or ()), *self.facts()], ""
        if table:
            shown = text.fitted(table, width)
            laid_out = text.layout(shown, width)
            unseen = [each.header for each in table.columns if each not in shown.columns]
            if unseen and not brief:
                facts.append(("not shown", f"{', '.join(unseen)}: see to_frame()"))
        facts = [fact for fact in facts if not (brief and self.is_routine(fact[0]))]
        parts = [text.wrap(self.sentence(), width), laid_out, text.list_facts(facts, width)]
        if brief:
            parts.append(text.wrap(self._pointer(), width))
        return "\n\n".join(filter(None, parts))

    def _pointer(self) -> str:
        """The last line of a brief answer. A seed that was drawn cannot be asked for later."""
        unsaid = sum(not _is_pressing(remark) for remark in self.remarks())
        notes = f" and {counted(unsaid, 'note')}" if unsaid else ""
        seed = f"Seed {self.result.seed}. " if "seed" in dict(self.facts()) else ""
        return f"{seed}--explain gives the method{notes}."

    def in_full(self, doubts: Sequence[str] = (), width: int = text.WIDTH) -> str:
        """The explanation, and then every column and fact."""
        in_place = self.table_as_facts()
        table = self.table(MOST_ROWS) if in_place is None else None
        parts = [
            repr(self.explanation(doubts)),
            text.layout(table, width) if table else "",
            text.list_facts([*(in_place or ()), *self.facts()], width),
        ]
        return "\n\n".join(filter(None, parts))

    def footnotes(self, width: int = text.WIDTH, brief: bool = False) -> str:
        """The numbered notes, as plain text."""
        shown = (each for each in self.remarks() if not brief or _is_pressing(each))
        return "\n".join(text.footnote(remark, width) for remark in shown)

    def glance(self) -> str:
        """What `print` shows."""
        return "\n\n".join(filter(None, [self.summary(GLANCE_ROWS), self.footnotes()]))

    def explanation(self, doubts: Sequence[str] = ()) -> text.Prose:
        notes = (
            " ".join(["Warning:" if remark.doubt else "Note:", *remark.lines, remark.remedy])
            for remark in self.remarks()
        )
        details = (f"- {line}" for line in self.details())
        paragraphs = [self.sentence(), *details, *self.meaning(), *notes, *self.cautions(doubts)]
        return text.Prose("\n\n".join(map(printable, paragraphs)))

    def frame(self) -> "pl.DataFrame":
        from howsure.reporting import export

        return export.frame_of(self.records())

    def pandas_frame(self) -> Any:
        from howsure.reporting import export

        return export.to_pandas(self.frame())

    def html(self, most: int = GLANCE_ROWS) -> str:
        """The sentence, table, notes and facts, for a notebook or the app."""
        from howsure.reporting import pages

        return pages.fragment(self.sentence(), self.table(most), self.remarks(10), self.facts())

    def section(self, doubts: Sequence[str] = ()) -> "Section":
        """This answer's part of a report."""
        from howsure.reporting import pages, repeat

        table, remarks = self.table(MOST_ROWS), self.remarks(10)
        is_marked = table is not None and any(table.doubts)
        return pages.Section(
            chart=self.chart().svg(),
            sentence=self.sentence(),
            table=table,
            remarks=remarks,
            facts=list(self.facts()),
            meaning=list(self.meaning()),
            cautions=self.cautions(doubts),
            doubted=bool(doubts)
            or any(r.doubt and (r.is_general or not is_marked) for r in remarks),
            doubts=doubts,
            python=repeat.python_call(self.result.call),
        )

    def save_report(self, path: str | os.PathLike[str]) -> Path:
        from howsure.reporting import pages

        saving.check_path(path)
        return saving.save(path, pages.report([self.section()]).encode())


def _is_pressing(remark: Remark) -> bool:
    return remark.doubt or remark.code in ASSUMPTIONS
