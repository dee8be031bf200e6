"""The answer to a request: its result, how its data was read, and how to get it again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from textwrap import indent
from typing import TYPE_CHECKING, Any

from howsure.errors import counted
from howsure.files import ReadOptions
from howsure.request.origins import FromFolder, Origin
from howsure.results import repeat, words
from howsure.results.call import Call
from howsure.results.words import Answered
from howsure.schemes.values import Parametric

if TYPE_CHECKING:
    from howsure.request.question import Request


@dataclass(frozen=True)
class Reading:
    """What was read. `warnings` are doubts about the data; those about the answer are its notes.

    `rows` counts those that were read, used, dropped as unusable, and filtered out by `where`.
    """

    name: str = ""
    rows: Mapping[str, int] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Answer:
    """For a population that is a distribution, nothing was `read`."""

    request: "Request"
    result: Answered
    origin: Origin
    read: Reading = field(default_factory=Reading)

    @property
    def reading(self) -> list[str]:
        """Sentences on the rows, and on all that was assumed in reading them."""
        if not (rows := self.read.rows):
            return []
        counts = f": {rows['used']:,} used, {rows['dropped']:,} dropped" if "used" in rows else ""
        counts += f", {rows['filtered']:,} left out by where" if rows.get("filtered") else ""
        summary = f"Read {counted(rows['read'], 'row')} of {self.read.name}{counts}."
        return [summary, *self.read.assumptions]

    @property
    def doubts(self) -> list[str]:
        return [f"Warning: {warning}" for warning in self.read.warnings]

    @property
    def python(self) -> str:
        """A script that gives the same numbers."""
        opening, scheme = self.origin.opening(self._settings), self.request.options.get("scheme")
        has_family = isinstance(scheme, Parametric) and not isinstance(scheme.family, str)
        imports = dict.fromkeys([*["import scipy.stats"] * has_family, *opening.imports])
        body = indent(f"result = {repeat.python_call(self._call)}\nprint(result)", opening.indent)
        return "\n".join(["import howsure as hs", *imports, "", opening.statement, body])

    @property
    def shell(self) -> str:
        """A command that gives the same numbers."""
        origin, more = self.origin, self._settings
        if isinstance(origin, FromFolder) and origin.scheduler:
            more["scheduler"] = origin.scheduler
        return repeat.shell_command(self._call, origin.path, more)

    def sentence(self) -> str:
        return words.sentence(self.result)

    def chart(self) -> str:
        """An SVG element, to put in a page."""
        from howsure.results.plots import svg

        return svg(self.result)

    def report(self) -> str:
        """A self-contained HTML page."""
        from howsure.results.pages import report

        return report(self.result, self.reading, self.doubts, self.python, self.shell)

    @property
    def _call(self) -> Call:
        request = self.request
        options = {name: value for name, value in request.options.items() if name != "progress"}
        seed = {} if request.verb == "jackknife" else {"seed": self.result.seed}
        return Call(request.verb, request.statistic, options | seed)

    @property
    def _settings(self) -> dict[str, Any]:
        usual = vars(ReadOptions())
        return {k: v for k, v in vars(self.request.reading).items() if v != usual[k]}
