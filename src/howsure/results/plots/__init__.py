"""Choose the chart that suits a result, and save it."""

import io
import os
import threading
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from howsure.errors import HowsureError, silenced
from howsure.results import saving
from howsure.results.coverage import Coverage
from howsure.results.plots import distributions, forest, ladder, observations
from howsure.results.values import Comparison, Jackknife, Test
from howsure.results.words import Answered

FORMATS = ("png", "svg", "pdf")
WIDTH, HEIGHT = 8.5, 4.2  # Inches.
_RENDERING = threading.Lock()  # Matplotlib's settings are shared by all threads.


def plot(answer: Answered, ax: Axes | None, path: str | os.PathLike[str] | None) -> Axes:
    if ax is not None and not isinstance(ax, Axes):
        raise HowsureError("ax must be Matplotlib axes. To save a file, use plot(path=...).")
    kind = None if path is None else format_of(path)
    if ax is not None:
        _chart(answer)[0](ax)
    elif path is not None:
        ax = _drawn(answer, Figure)
    else:
        from matplotlib import pyplot

        ax = _drawn(answer, pyplot.figure)
    if path is not None and kind is not None:
        saving.save(path, _rendered(ax, kind))
    return ax


def image(answer: Answered, kind: str) -> bytes:
    return _rendered(_drawn(answer, Figure), kind)


def svg(answer: Answered) -> str:
    """An element to put in a page."""
    text = image(answer, "svg").decode()
    return text[text.index("<svg") :]


def format_of(path: str | os.PathLike[str]) -> str:
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise HowsureError(
            f"Cannot save a plot as {os.fspath(path)!r}. End it in .png, .svg or .pdf."
        )
    return kind


def _chart(answer: Answered) -> tuple[Callable[[Axes], None], float]:
    """What draws it, and the height that it needs."""
    if isinstance(answer, Coverage):
        return partial(ladder.draw, answer), ladder.height(answer)
    if not answer.rows:
        raise HowsureError("There are no terms to show. Choose at least one.")
    row = answer.rows[0]
    if len(answer.rows) > 1 or not len(row.replicates):
        return partial(forest.draw, answer.rows), forest.height(answer.rows)
    if isinstance(row, Jackknife):
        return partial(observations.influence, row), HEIGHT
    if isinstance(row, Comparison):
        return partial(observations.comparison, row), HEIGHT
    if isinstance(row, Test):
        return partial(distributions.null, row), HEIGHT
    return partial(distributions.bootstrap, row), HEIGHT


def _drawn(answer: Answered, new_figure: Callable[..., Figure]) -> Axes:
    draw, height = _chart(answer)
    ax = new_figure(figsize=(WIDTH, height), layout="constrained").add_subplot()
    draw(ax)
    return ax


def _rendered(ax: Axes, kind: str) -> bytes:
    figure, buffer = ax.get_figure(root=True), io.BytesIO()
    assert figure is not None
    # As text, an SVG's labels can be searched, and shown in any script that the reader has.
    settings = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "howsure"})
    blank = dict.fromkeys(("Creator", "Date", "Format", "Type")) if kind == "svg" else None
    with _RENDERING, settings, silenced("Glyph .* missing") if kind == "svg" else nullcontext():
        figure.savefig(buffer, format=kind, dpi=150, metadata=blank)
    return buffer.getvalue()
