"""The notes of all terms, gathered so that each kind is said once."""

from dataclasses import dataclass

from howsure.diagnostics.notes import Note
from howsure.errors import counted
from howsure.results.coverage import Coverage
from howsure.results.names import few, short_names
from howsure.results.words import Answered


@dataclass(frozen=True)
class Remark:
    """Tables refer to it by `number`. Each of `lines` names the terms that it is about."""

    number: int
    code: str
    doubt: bool
    lines: list[str]
    remedy: str


def remarks(answer: Answered, most: int = 3) -> list[Remark]:
    """Doubts come first. Each kind shows at most `most` wordings."""
    kinds: dict[str, dict[Note, list[str]]] = {}
    rows = () if isinstance(answer, Coverage) else answer.rows
    pairs = zip((row.notes for row in rows), short_names(rows), strict=True)
    for notes, name in pairs if rows else [(answer.notes, "")]:
        for note in notes:
            kinds.setdefault(note.code, {}).setdefault(note, []).append(name)
    ordered = sorted(kinds.values(), key=lambda kind: not any(note.doubt for note in kind))
    return [_remark(number, kind, len(rows), most) for number, kind in enumerate(ordered, 1)]


def _remark(number: int, kind: dict[Note, list[str]], terms: int, most: int) -> Remark:
    notes = sorted(kind, key=lambda note: not note.doubt)
    lines = [
        note.message if len(kind[note]) >= terms else f"{few(kind[note])}: {note.message}"
        for note in notes[:most]
    ]
    if rest := sum(len(kind[note]) for note in notes[most:]):
        lines.append(f"Likewise for {counted(rest, 'more term')}.")
    return Remark(number, notes[0].code, notes[0].doubt, lines, notes[0].remedy)
