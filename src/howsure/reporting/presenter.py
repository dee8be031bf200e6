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
        terms = self.notes_by_term()
        by_code: dict[str, dict[Note, list[str]]] = {}
        for name, notes in terms:
            for note in notes:
                by_code.setdefault(note.code, {}).setdefault(note, []).append(name)
        ordered = sorted(by_code.values(), key=lambda notes: not any(n.doubt for n in notes))
        return [_remark(number, each, len(terms), most) for number, each in enumerate(ordered, 1)]

    def summary(self, most: int = MOST_ROWS, width: int = text.WIDTH) -> str:
        """The sentence, the table and the facts, as plain text."""
        in_place = self.table_as_facts()
        table = self.table(most) if in_place is None else None
        parts = [
            text.wrap(self.sentence(), width),
            text.layout(table, width) if table else "",
            text.list_facts([*(in_place or ()), *self.facts()], width),
        ]
        return "\n\n".join(filter(None, parts))

    def footnotes(self, width: int = text.WIDTH) -> str:
        """The numbered notes, as plain text."""
        return "\n".join(text.footnote(remark, width) for remark in self.remarks())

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

        return pages.Section(
            chart=self.chart().svg(),
            sentence=self.sentence(),
            table=self.table(MOST_ROWS),
            remarks=self.remarks(10),
            facts=list(self.facts()),
            meaning=list(self.meaning()),
            cautions=self.cautions(doubts),
            doubted=bool(doubts) or self.has_doubts,
            doubts=doubts,
            python=repeat.python_call(self.result.call),
        )

    def save_report(self, path: str | os.PathLike[str]) -> Path:
        from howsure.reporting import pages

        saving.check_path(path)
        return saving.save(path, pages.report([self.section()]).encode())


def _remark(number: int, terms_of: dict[Note, list[str]], terms: int, most: int) -> Remark:
    notes = sorted(terms_of, key=lambda note: not note.doubt)
    lines = [
        note.message if len(terms_of[note]) >= terms else f"{_few(terms_of[note])}: {note.message}"
        for note in notes[:most]
    ]
    if rest := sum(len(terms_of[note]) for note in notes[most:]):
        lines.append(f"Likewise for {counted(rest, 'more term')}.")
    return Remark(number, notes[0].code, notes[0].doubt, lines, notes[0].remedy)


def _few(names: Sequence[str]) -> str:
    """Names may hold commas, so semicolons part them."""
    return "; ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
