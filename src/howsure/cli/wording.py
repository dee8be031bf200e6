"""The shell's words for the options and verbs that a message names."""

import inspect
import shlex
import sys

from howsure.files import ReadOptions
from howsure.options import OPTIONS, SHARED
from howsure.reporting.repeat import COMMANDS
from howsure.request.remedies import Mention, reword

# Listed, since to read the verbs' signatures would import them all on every run.
_OF_SOME_VERBS = {
    "adjust", "baseline", "best", "difference", "effect", "equal_strata", "exact", "experiments",
    "family", "grid", "lift", "matters", "method", "methods", "n", "null", "pooled", "power",
    "shuffle", "simultaneous", "split", "studentize", "tails", "truth", "versus",
}  # fmt: skip
# Each flag is named after its option.
FLAGS = {*OPTIONS, *_OF_SOME_VERBS, *inspect.signature(ReadOptions).parameters} - {
    name for name, option in SHARED.items() if option.flag is None
}


def in_shell_words(message: str) -> str:
    """
    >>> in_shell_words("Use bootstrap_test, or set missing='raise'.")
    'Use howsure test --bootstrap, or set --missing raise.'
    """
    return reword(message, shell_words, own=sys.argv[1:])


def shell_words(mention: Mention) -> str | None:
    name, value = mention.name, mention.value
    if mention.flag:
        return mention.flag
    if name in COMMANDS:
        return f"howsure {COMMANDS[name]}" + " --bootstrap" * (name == "bootstrap_test")
    if name not in FLAGS:
        return None
    flag = "--" + name.replace("_", "-")
    if name == "scheme":
        value = value.lower().removesuffix("()")
    return flag if value in ("", "True") else f"{flag} {shlex.quote(value)}"
