"""The chart and the report: check where they are to go, and save them."""

import os
import sys
import warnings
from pathlib import Path

from howsure.cli.flags import Outputs
from howsure.errors import HowsureError
from howsure.reporting import saving
from howsure.reporting.charts.figures import format_of
from howsure.reporting.presenters import present
from howsure.request import Answer


def check(outputs: Outputs, file: str) -> None:
    """Refuse, before any work, what could not be written."""
    paths = [path for path in (outputs.plot, outputs.report) if path is not None]
    targets = list(map(saving.check_path, paths))
    if len(set(targets)) < len(targets):
        raise HowsureError("--plot and --report name the same file. Give each its own.")
    for path, target in zip(paths, targets, strict=True):
        if _is_input(target, file):
            raise HowsureError(
                f"{path!r} is the input, which is never overwritten. Choose another."
            )
        if Path(file).expanduser().resolve() in target.parents:
            raise HowsureError(
                f"{path!r} is in the input folder, where it would be read as data. Choose another."
            )
    if outputs.report is not None:
        saving.check_page_name(outputs.report)
    if outputs.plot is not None:
        format_of(outputs.plot)


def _is_input(target: Path, file: str) -> bool:
    """By any name: a link, or standard input redirected from it."""
    try:
        source = os.fstat(sys.stdin.fileno()) if file == "-" else Path(file).expanduser().stat()
        return os.path.samestat(source, target.stat())
    except (OSError, ValueError):
        return False


def save(answer: Answer, outputs: Outputs) -> list[str]:
    """Gives the lines that say so."""
    files, said = {}, []
    if outputs.plot is not None:
        with warnings.catch_warnings(record=True) as caught:
            files[outputs.plot] = present(answer.result).chart().image(format_of(outputs.plot))
        if any("missing from font" in str(each.message) for each in caught):
            said.append("The chart's font lacks some characters of the labels. An .svg shows them.")
    if outputs.report is not None:
        files[outputs.report] = answer.report(outputs.title).encode(errors="backslashreplace")
    for path, content in files.items():
        saving.save(path, content)
    return [*(f"Saved {path}." for path in files), *said]
