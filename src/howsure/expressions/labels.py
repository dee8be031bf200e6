"""Notice a quoted label that its column never holds."""

import re
import unicodedata
from collections.abc import Collection, Iterator

import numpy as np

from howsure.errors import HowsureError
from howsure.expressions.rows import Lookup
from howsure.expressions.syntax import Call, Constant, Name, Node, names_in, walk

_SHORTEST_TYPO = 4  # Letters. 'US' and 'UK', or 'cat' and 'car', are different words.
_SIGNS = r"[-+.](?=\d)|[-+#]+$|[<>=%\u2264\u2265]"  # These tell 'A+' from 'A-', and '<5' from '>5'.


def absent_labels(node: Node, lookup: Lookup) -> list[tuple[str, str]]:
    """Each column and label that the expression matches in vain. A near miss is refused.

    `node` may be a whole statistic. `lookup` should give whole columns, so that a label which
    only some segment lacks is not absent. A category's declared level that no row has is absent,
    but is never a near miss.
    """
    absent = []
    for subject, written in _matches(node):
        if (labels := _labels_of(subject, lookup)) is None:
            continue
        sources = [each.text for each in _sources(subject) if isinstance(each, Name)]
        name = lookup((sources or names_in(subject))[0]).name
        for label in (label for label in written if not labels.get(label)):
            meant = None if label in labels else _meant_by(label, labels)
            if meant is not None and meant not in written:  # A list may cover both spellings.
                raise HowsureError(
                    f"Column {name!r} has no label {label!r}. Did you mean {meant!r}? Spell it as "
                    f"the data does. If {label!r} is right and just never occurs, make the column "
                    "a category that lists it."
                )
            absent.append((name, label))
    return list(dict.fromkeys(absent))


def _matches(tree: Node) -> Iterator[tuple[Node, list[str]]]:
    """Each expression that is tested for equality, with the quoted text that it is tested for."""
    for node in walk(tree):
        if isinstance(node, Call) and node.name in ("==", "!=", "in", "not in"):
            subject, *others = sorted(node.arguments, key=lambda side: isinstance(side, Constant))
            values = (other.value for other in others if isinstance(other, Constant))
            if names_in(subject) and (texts := [v for v in values if isinstance(v, str)]):
                yield subject, texts


def _sources(node: Node) -> Iterator[Node]:
    """The parts whose values an expression passes on unchanged."""
    if isinstance(node, Call) and node.name in ("fill", "clip", "if"):
        for argument in node.arguments[node.name == "if" :]:
            yield from _sources(argument)
    else:
        yield node


def _labels_of(node: Node, lookup: Lookup) -> dict[str, bool] | None:
    """Each label that it can have, and whether it occurs. None for dates and the like."""
    labels: dict[str, bool] = {}
    for source in _sources(node):
        if isinstance(source, Constant):
            labels[str(source.value)] = True
        elif isinstance(source, Name) and (column := lookup(source.text)).labels is not None:
            occurs = np.zeros(len(column.labels), bool)
            occurs[column.present().values] = True
            labels = dict.fromkeys(column.labels, False) | labels
            labels |= dict.fromkeys(column.labels[occurs], True)
        else:
            return None
    return labels


def _meant_by(label: str, labels: Collection[str]) -> str | None:
    """The label that differs only in case, spaces, punctuation or accents; or by one typo."""
    written = _words(label)
    joined = "".join(written)
    typos = []
    for candidate in labels:
        words = _words(candidate)
        if "".join(words) == joined and (joined or not candidate.strip()):
            return candidate
        if _is_typo(written, words):
            typos.append(candidate)
    # Of 'grpa' beside 'grpb' and 'grpc', no one label is meant: they are a series of codes.
    return typos[0] if len({"".join(_words(typo)) for typo in typos}) == 1 else None


def _words(label: str) -> list[str]:
    """Its runs of letters, its numbers and its signs, without case or accents."""
    folded = re.sub("(?<=[a-z])(?=[A-Z])", " ", label.strip()).casefold()  # 'armB' is arm, B.
    if not folded.isascii():
        folded = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", folded))
    return re.findall(rf"[^\W\d_]+|\d+|{_SIGNS}", folded)


def _is_typo(written: list[str], real: list[str]) -> bool:
    """Whether they differ by one slip in one word. A number or a short code is never a slip."""
    if len(written) != len(real):
        return False
    differing = [(a, b) for a, b in zip(written, real, strict=True) if a != b]
    if len(differing) != 1:
        return False
    a, b = differing[0]
    if not (a + b).isalpha() or re.fullmatch("[ivx]+", a + b):  # Roman numerals count too.
        return False
    start = _shared_start(a, b)
    end = _shared_start(a[start:][::-1], b[start:][::-1])
    left, right = a[start : len(a) - end], b[start : len(b) - end]
    swapped = len(left) == 2 and left == right[::-1]
    if max(len(a), len(b)) < _SHORTEST_TYPO:
        return len(b) == 3 and (swapped or (not left and len(right) == 1))
    return swapped or max(len(left), len(right)) == 1


def _shared_start(a: str, b: str) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((place for place, (x, y) in pairs if x != y), min(len(a), len(b)))
