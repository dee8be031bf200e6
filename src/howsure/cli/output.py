"""Answers go to standard output, and all that is said about them to standard error."""

import io
import shutil
import sys
from typing import TextIO

from howsure.cli import targets
from howsure.cli.flags import Outputs
from howsure.cli.wording import in_shell_words, shell_words
from howsure.reporting import export, text
from howsure.reporting.digits import printable
from howsure.reporting.presenters import present
from howsure.request import Answer
from howsure.request.remedies import reworded


def width() -> int:
    """That of a terminal, within reason. A file or a pipe always gets the same layout."""
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else text.WIDTH
    return min(max(columns, 60), 120)


def write(content: str, stream: TextIO | None = None) -> None:
    """What the stream's encoding lacks is escaped."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    if content:
        escaped = content.rstrip("\n").encode(encoding, "backslashreplace").decode(encoding)
        print(escaped, file=stream, flush=True)


def set_up_streams() -> None:
    """Have the help, which another library prints, escape what the console's encoding lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def use_utf8(outputs: Outputs) -> None:
    """JSON and CSV are for other programs, so they are UTF-8 whatever the console's encoding."""
    if (outputs.json or outputs.csv) and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def remark(*lines: str) -> None:
    write("\n".join(text.wrap(line, width(), rest="  ") for line in lines), sys.stderr)


def refuse(message: str) -> None:
    """On one line, so that a log or a script can find it whole."""
    write("Error: " + printable(in_shell_words(" ".join(message.splitlines()))), sys.stderr)


def deliver(answer: Answer, outputs: Outputs) -> None:
    """Files are saved first, so that a reader who closes the pipe early does not lose them."""
    worded = reworded(answer, shell_words)
    saved = targets.save(worded, outputs)
    remark(*worded.reading, *worded.doubts)
    use_utf8(outputs)
    write(_printed(answer if outputs.json else worded, outputs))  # JSON is as the library's.
    if not outputs.explain:
        write(present(worded.result).footnotes(width(), brief=True), sys.stderr)
    remark(*saved)


def _printed(answer: Answer, outputs: Outputs) -> str:
    result = answer.result
    presenter = present(result)
    if outputs.json:
        reading = {"assumptions": answer.read.assumptions, "warnings": answer.read.warnings}
        said = {"summary": answer.sentence(), "seed": result.seed, "command": answer.shell}
        return export.to_json(presenter.json_fields() | said | {"rows": answer.read.rows} | reading)
    if outputs.csv:
        return export.to_csv(result.to_frame())
    if outputs.explain:
        return presenter.in_full(answer.doubts, width())
    return presenter.summary(width=width(), brief=True)
