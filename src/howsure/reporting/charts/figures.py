"""A chart, and how it gets onto a figure or into a file."""

import io
import os
import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from howsure.errors import HowsureError, silenced
from howsure.reporting import saving

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf")
WIDTH = 8.5  # Inches.
_RENDERING = threading.Lock()  # Matplotlib's settings are shared by all threads.


@dataclass(frozen=True)
class Chart:
    """What draws on given axes, and the height in inches that it needs on a figure of its own."""

    draw: Callable[["Axes"], None]
    height: float = 4.2

    def plot(self, ax: "Axes | None", path: str | os.PathLike[str] | None) -> "Axes":
        from matplotlib.axes import Axes

        if ax is not None and not isinstance(ax, Axes):
            raise HowsureError("ax must be Matplotlib axes. To save a file, use plot(path=...).")
        kind = None if path is None else format_of(path)
        if ax is not None:
            self.draw(ax)
        elif path is not None:
            ax = self._on_new_figure()
        else:
            from matplotlib import pyplot

            ax = self._on_new_figure(pyplot.figure)
        if path is not None and kind is not None:
            saving.save(path, _rendered(ax, kind))
        return ax

    def image(self, kind: str) -> bytes:
        return _rendered(self._on_new_figure(), kind)

    def svg(self) -> str:
        """An element to put in a page."""
        text = self.image("svg").decode()
        return text[text.index("<svg") :]

    def _on_new_figure(self, make: Callable[..., "Figure"] | None = None) -> "Axes":
        from matplotlib.figure import Figure

        ax = (make or Figure)(figsize=(WIDTH, self.height), layout="constrained").add_subplot()
        self.draw(ax)
        return ax


def format_of(path: str | os.PathLike[str]) -> str:
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise HowsureError(
            f"Cannot save a plot as {os.fspath(path)!r}. End it in .png, .svg or .pdf."
        )
    return kind


def _rendered(ax: "Axes", kind: str) -> bytes:
    import matplotlib

    figure, buffer = ax.get_figure(root=True), io.BytesIO()
    assert figure is not None
    # As text, an SVG's labels can be searched, and shown in any script that the reader has.
    settings = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "howsure"})
    blank = dict.fromkeys(("Creator", "Date", "Format", "Type")) if kind == "svg" else None
    with _RENDERING, settings, silenced("Glyph .* missing") if kind == "svg" else nullcontext():
        figure.savefig(buffer, format=kind, dpi=150, metadata=blank)
    return buffer.getvalue()
