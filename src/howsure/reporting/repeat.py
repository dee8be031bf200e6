"""Write a call as Python and as a shell command."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from howsure.results.call import Call
from howsure.schemes.base import Scheme

COMMANDS = {
    "bootstrap": "ci",
    "jackknife": "jackknife",
    "compare": "compare",
    "permutation_test": "test",
    "bootstrap_test": "test",
    "power": "power",
    "rank": "rank",
    "regression": "regress",
    "coverage": "coverage",
    "curve": "curve",
}
_ON_BY_DEFAULT = ("studentize", "exact", "simultaneous")


def python_call(call: Call, data: str = "data") -> str:
    """
    >>> python_call(Call("bootstrap", "median(x)", {"by": "arm", "seed": 1}))
    "hs.bootstrap(data, 'median(x)', by='arm', seed=1)"
    """
    later = (function_call(f".{name}", [repr(value)], more) for name, value, more in call.then)
    first = function_call(f"hs.{call.verb}", [data, repr(call.statistic)], call.options)
    return first + "".join(later)


def function_call(name: str, arguments: list[str], options: Mapping[str, Any]) -> str:
    """On one line if it fits, or else with an argument on each."""
    named = [f"{k}={'hs.' * isinstance(v, Scheme)}{v!r}" for k, v in options.items()]
    line = f"{name}({', '.join([*arguments, *named])})"
    if len(line) <= 80:
        return line
    return f"{name}(\n" + "".join(f"    {each},\n" for each in [*arguments, *named]) + ")"


def shell_command(call: Call, file: str, more: Mapping[str, Any]) -> str:
    """For a POSIX shell. `more` has the settings that are not the verb's, such as the reader's.

    >>> print(shell_command(Call("compare", "mean(x)", {"group": "arm"}), "a b.csv", {}))
    howsure compare 'a b.csv' 'mean(x)' --group arm
    """
    statistics = [call.statistic] if isinstance(call.statistic, str) else call.statistic
    options = ({"bootstrap": True} if call.verb == "bootstrap_test" else {}) | {**call.options}
    for name, value, own in call.then:
        options |= {name: value, **own}
    flags = [word for item in {**options, **more}.items() for word in _flag(*item)]
    given = [file, *statistics]
    dashed = any(word.startswith("-") and word != "-" for word in given)
    words = [*flags, "--", *given] if dashed else [*given, *flags]
    return shlex.join(["howsure", COMMANDS[call.verb], *words])


def _flag(name: str, value: Any) -> Iterator[str]:
    flag = "paired" if name == "pair" and value is True else name.replace("_", "-")
    if isinstance(value, bool) and name != "baseline":
        yield from [f"--{flag}"] if value else [f"--no-{flag}"] * (name in _ON_BY_DEFAULT)
    elif (name, value) == ("exact", "auto"):
        return
    elif value is None:
        yield from (f"--{flag}", "none")
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _flag(name, item)
    elif isinstance(value, Scheme):
        yield from (f"--{flag}", _scheme(value))
    elif (text := str(value)).startswith("-"):
        yield f"--{flag}={text}"
    else:
        yield from (f"--{flag}", text)


def _scheme(scheme: Scheme) -> str:
    """
    >>> import howsure as hs
    >>> _scheme(hs.Parametric("gamma", {"floc": 0}))
    "parametric('gamma', floc=0)"
    """
    return scheme.name.lower() + (f"({', '.join(scheme.settings)})" if scheme.settings else "")
