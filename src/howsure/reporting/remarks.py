"""Gather the notes of many terms, so that each is said once."""

import re
from collections.abc import Sequence

from howsure.diagnostics.notes import Note
from howsure.errors import counted
from howsure.reporting.text import Remark

_FIGURE = re.compile(r"(?<![\w'\"])\d[\d,.]*(?![\w'\"])")  # Not part of a name or a quoted label.


def gathered(terms: Sequence[tuple[str, Sequence[Note]]], most: int) -> list[Remark]:
    """From each term's name and notes. Doubts come first, each with at most `most` wordings."""
    kinds: dict[tuple[str, bool], dict[Note, list[str]]] = {}
    for name, notes in terms:
        for note in notes:
            kinds.setdefault((note.code, note.doubt), {}).setdefault(note, []).append(name)
    ordered = sorted(kinds, key=lambda kind: not kind[1])
    return [_remark(i, kinds[kind], len(terms), most) for i, kind in enumerate(ordered, 1)]


def _remark(number: int, names: dict[Note, list[str]], terms: int, most: int) -> Remark:
    """Of messages that differ only in their figures, the first stands for the rest."""
    alike: dict[str, list[Note]] = {}
    for note in names:
        alike.setdefault(_FIGURE.sub("", note.message), []).append(note)
    wordings = list(alike.values())

    def line(first: Note, *others: Note) -> str:
        said = first.message
        if len(names[first]) < terms:
            said = f"{_few(names[first])}: {said}"
        also = [name for note in others for name in names[note]]
        return f"{said} Likewise for {_few(also)}." if also else said

    lines = [line(*notes) for notes in wordings[:most]]
    if rest := sum(len(names[note]) for notes in wordings[most:] for note in notes):
        lines.append(f"Likewise for {counted(rest, 'more term')}.")
    first = wordings[0][0]
    is_general = any(len(own) >= terms for own in names.values())
    return Remark(number, first.code, first.doubt, lines, first.remedy, is_general)


def _few(names: Sequence[str]) -> str:
    """Names may hold commas, so semicolons part them."""
    return "; ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
