"""Say a remedy in the words of the front end that shows it.

The library names options and verbs as Python does: "missing='raise'", "Use bootstrap_test",
"set cluster". `reword` finds each such mention, and asks the front end for its own words: a
flag in the shell, or a control's label in the app.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from howsure.request.answer import Answer


@dataclass(frozen=True)
class Mention:
    """A word that may name an option or a verb. `value` is as in Python, less any quotes.

    `flag` is the shell's form, where the message itself gave it.
    """

    name: str
    value: str = ""
    flag: str = ""


Words: TypeAlias = Callable[[Mention], str | None]  # None, for a word that is no option or verb.

_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`)"""
_VALUE = rf"{_QUOTED}|\[(?:{_QUOTED}|[^\]])*\]|\{{(?:{_QUOTED}|[^}}])*\}}|[A-Z]\w+\([^()]*\)"
_ANY_VALUE = rf"{_VALUE}|True|False|\d+(?:\.\d+)?"
_NAME = r"\b[a-z][a-z_]*\b"
_CUE = r"\b(?i:set|give|use|leave|with|without|any|so|in place of) "
_END = r"(?=[.,;:]|$| (?:to|out|instead|as|in|for|both|and|or|cannot)\b)"
_LISTED = rf"{_NAME}(?:=(?:{_ANY_VALUE})?)?"
# Quotes, brackets and lists of choices hold the user's own names and labels, and are passed over.
_PARTS = re.compile(
    rf"""(?P<both>{_NAME}=(?:{_ANY_VALUE})?) \((?P<flag>--(?:{_QUOTED}|[^)])+)\)"""
    rf"|{_QUOTED}|\w+\((?:[^()]|\([^()]*\))*\)|Choose from: .*"
    rf"|(?P<cue>{_CUE})(?P<names>{_LISTED}(?:(?:, | or | and )(?!{_CUE}){_LISTED})*){_END}"
    rf"|(?P<alone>{_NAME}=(?:{_VALUE})|\b[a-z]+_test\b"
    rf"|(?:^|(?<=\. )){_NAME}(?: and {_NAME})?(?= (?:cannot be combined|needs?|must)\b))"
)


def reword(message: str, words: Words, own: Iterable[str] = ()) -> str:
    """Name each option and verb of `message` by `words`. `own` is the user's text, which stays.

    >>> flags = lambda mention: "--time" if mention.name == "time" else None
    >>> reword("Column 'set time' drifts. For a series, set time.", flags)
    "Column 'set time' drifts. For a series, set --time."
    """
    lookalikes = [text for text in own if text in message and _PARTS.search(text)]
    kept = [each.span() for text in lookalikes for each in re.finditer(re.escape(text), message)]

    def say(text: str, flag: str = "") -> str:
        name, _, value = text.partition("=")
        plain = value[1:-1] if re.fullmatch(_QUOTED, value) else value
        return words(Mention(name, plain, flag)) or (f"{text} ({flag})" if flag else text)

    def part(found: re.Match[str]) -> str:
        if any(start <= found.start() and found.end() <= end for start, end in kept):
            return found[0]
        if found["both"]:
            return say(found["both"], found["flag"])
        if not (names := found["names"] or found["alone"]):
            return found[0]
        return (found["cue"] or "") + re.sub(_LISTED, lambda each: say(each[0]), names)

    return _PARTS.sub(part, message)


def reworded(answer: Answer, words: Words) -> Answer:
    """The answer with the remedies of its notes, and of its reading, in a front end's words."""

    def note(each: Any) -> Any:
        # Only this note's message holds a remedy: it is the refusal of one group or segment.
        message = reword(each.message, words) if each.code == "unusable" else each.message
        return replace(each, message=message, remedy=reword(each.remedy, words))

    def result(each: Any) -> Any:
        if "notes" not in vars(each):
            return replace(each, rows=tuple(map(result, each.rows)))
        return replace(each, notes=tuple(map(note, each.notes))) if each.notes else each

    read = replace(
        answer.read,
        assumptions=tuple(reword(each, words) for each in answer.read.assumptions),
        warnings=tuple(reword(each, words) for each in answer.read.warnings),
    )
    return replace(answer, result=result(answer.result), read=read)
