"""The ways to show a result. Each loads its libraries only when it is used."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

    from howsure.results.words import Answered

GLANCE_ROWS = 60  # The most in a repr or a notebook.


class Shown:
    """Shared by one result and by several."""

    @property
    def _answer(self) -> "Answered":
        return cast("Answered", self)

    def __repr__(self) -> str:
        from howsure.results import text

        parts = text.summary(self._answer, GLANCE_ROWS), text.notes(self._answer)
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        from howsure.results import pages

        return pages.fragment(self._answer, GLANCE_ROWS)

    def explain(self) -> str:
        """The answer, what it means, how it was found and what it cannot show, in plain words."""
        from howsure.results import explanation

        return explanation.prose(self._answer)

    def to_frame(self) -> "pl.DataFrame":
        """A Polars frame with a row for each term, unrounded."""
        from howsure.results import export

        return export.to_frame(self._answer)

    def plot(
        self, ax: "Axes | None" = None, *, path: str | os.PathLike[str] | None = None
    ) -> "Axes":
        """Draw on `ax`, or on a new pyplot figure. A chart of several panels divides `ax`.

        With `path` (.png, .svg or .pdf) the chart is saved, and pyplot is not used.
        """
        from howsure.results import plots

        return plots.plot(self._answer, ax, path)

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write one self-contained HTML page, and give its path."""
        from howsure.results import pages, saving

        saving.check_path(path)
        return saving.save(path, pages.report(self._answer).encode())
