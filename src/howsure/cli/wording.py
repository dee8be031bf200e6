"""The shell's words for the options and verbs that a message names."""

import functools
import inspect
import shlex
import sys

import howsure
from howsure.files import ReadOptions
from howsure.options import SHARED
from howsure.reporting.repeat import COMMANDS
from howsure.request.remedies import Mention, reword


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
    if name not in _options():
        return None
    flag = "--" + name.replace("_", "-")
    if name == "scheme":
        value = value.lower().removesuffix("()")
    return flag if value in ("", "True") else f"{flag} {shlex.quote(value)}"


@functools.cache
def _options() -> set[str]:
    """Each flag is named after its option."""
    takers = [ReadOptions, *(getattr(howsure, verb) for verb in COMMANDS)]
    names = {name for taker in takers for name in inspect.signature(taker).parameters}
    flagless = {name for name, option in SHARED.items() if option.flag is None}
    return (
        (names | set(SHARED)) - flagless - {"data", "statistic", "formula", "population", "options"}
    )
