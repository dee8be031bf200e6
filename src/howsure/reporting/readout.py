"""Join results in one report."""

import os
from collections.abc import Iterable
from pathlib import Path

from howsure.errors import HowsureError
from howsure.reporting import pages, saving
from howsure.reporting.presenters import present
from howsure.results.presentable import Presentable


def report(
    results: Presentable | Iterable[Presentable],
    path: str | os.PathLike[str],
    title: str | None = None,
) -> Path:
    """Write several results as one self-contained HTML page, with the answers before the methods.

    Parameters
    ----------
    results : result or list of results
        What any verbs returned, in the order in which to show them.
    path : str or path
        The file to write, or to replace. Its name ends in .html.
    title : str, optional
        The page's heading.

    Returns
    -------
    pathlib.Path
        Where it was written.

    Examples
    --------
    >>> import tempfile
    >>> import howsure as hs
    >>> groups = {"old": range(20), "new": range(10, 40)}
    >>> results = [hs.compare(groups, "mean", seed=1), hs.compare(groups, "median", seed=1)]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     hs.report(results, f"{folder}/readout.html", title="Checkout test").name
    'readout.html'
    """
    is_one = isinstance(results, Presentable | str) or not isinstance(results, Iterable)
    given: list[object] = [results] if is_one else list(results)  # type: ignore[arg-type]
    found = [each for each in given if isinstance(each, Presentable)]
    if not found or len(found) < len(given):
        raise HowsureError(
            "A report is made of results. Give a list of what the verbs returned, as in "
            "hs.report([overall, segments], 'readout.html')."
        )
    saving.check_page_name(path)
    saving.check_path(path)
    page = pages.report([present(each).section() for each in found], title)
    return saving.save(path, page.encode(errors="backslashreplace"))
