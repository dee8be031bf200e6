"""Answers go to standard output, and all that is said about them to standard error."""

import os
import shutil
import sys
import warnings
from pathlib import Path
from typing import TextIO

from howsure.cli.flags import Outputs
from howsure.errors import HowsureError
from howsure.request import Answer
from howsure.results import explanation, export, saving, text
from howsure.results.digits import printable
from howsure.results.tables import MOST_ROWS


def width() -> int:
    """That of a terminal, within reason. A file or a pipe always gets the same layout."""
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else text.WIDTH
    return min(max(columns, 60), 120)


def write(content: str, stream: TextIO | None = None) -> None:
    """What the stream's encoding lacks is escaped."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    if content:
        stream.write(
            content.rstrip("\n").encode(encoding, "backslashreplace").decode(encoding) + "\n"
        )
        stream.flush()


def remark(*lines: str) -> None:
    write("\n".join(text.wrap(line, width(), rest="  ") for line in lines), sys.stderr)


def refuse(message: str) -> None:
    """On one line, so that a log or a script can find it whole."""
    write("Error: " + printable(" ".join(message.splitlines())), sys.stderr)


def check(outputs: Outputs, file: str) -> None:
    """Refuse, before any work, what could not be written."""
    if outputs.json + outputs.csv + outputs.explain > 1:
        raise HowsureError("Choose one of --json, --csv and --explain.")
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
    if outputs.report is not None and Path(outputs.report).suffix.lower() not in (".html", ".htm"):
        raise HowsureError("A report is a web page: end its name in .html. Print that for a PDF.")
    if outputs.plot is not None:
        from howsure.results.plots import format_of

        format_of(outputs.plot)


def _is_input(target: Path, file: str) -> bool:
    """By any name: a link, or standard input redirected from it."""
    try:
        source = os.fstat(sys.stdin.fileno()) if file == "-" else Path(file).expanduser().stat()
        return os.path.samestat(source, target.stat())
    except (OSError, ValueError):
        return False


def deliver(answer: Answer, outputs: Outputs) -> None:
    """Files are saved first, so that a reader who closes the pipe early does not lose them."""
    saved = _save(answer, outputs)
    remark(*answer.reading, *answer.doubts)
    write(_printed(answer, outputs))
    if not outputs.explain:
        write(text.notes(answer.result, width()), sys.stderr)
    remark(*saved)


def _printed(answer: Answer, outputs: Outputs) -> str:
    result = answer.result
    if outputs.json:
        reading = {"assumptions": answer.read.assumptions, "warnings": answer.read.warnings}
        said = {"summary": answer.sentence(), "seed": result.seed, "command": answer.shell}
        return export.to_json(export.plain(result) | said | {"rows": answer.rows} | reading)
    if outputs.csv:
        return export.to_csv(result.to_frame())
    if outputs.explain:
        return repr(explanation.prose(result, answer.doubts))
    return text.summary(result, MOST_ROWS, width())


def _save(answer: Answer, outputs: Outputs) -> list[str]:
    files, said = {}, []
    if outputs.plot is not None:
        from howsure.results import plots

        with warnings.catch_warnings(record=True) as caught:
            files[outputs.plot] = plots.image(answer.result, plots.format_of(outputs.plot))
        if any("missing from font" in str(each.message) for each in caught):
            said.append("The chart's font lacks some characters of the labels. An .svg shows them.")
    if outputs.report is not None:
        files[outputs.report] = answer.report().encode(errors="backslashreplace")
    for path, content in files.items():
        saving.save(path, content)
    return [*(f"Saved {path}." for path in files), *said]
