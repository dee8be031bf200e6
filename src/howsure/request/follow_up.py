"""A question whose answer is a method of a verb's result, such as a regression's effects."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import howsure
from howsure.errors import HowsureError, listing
from howsure.request.answer import Answer, Origin, ReadSummary
from howsure.request.question import Progress, Request
from howsure.results.presentable import Presentable


@dataclass(frozen=True)
class TableFile:
    """A table that is read when needed. A command shows its path, and a script the reading."""

    path: str

    def __str__(self) -> str:
        return self.path

    def __repr__(self) -> str:
        return f"hs.read({self.path!r})"


@dataclass(frozen=True)
class FollowUp(Request):
    """`methods` has each method's argument, or None; one at most is set. It takes `settings`."""

    methods: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("methods", "settings"):
            given = {key: value for key, value in getattr(self, name).items() if value is not None}
            object.__setattr__(self, name, given)
        if len(self.methods) > 1:
            flags = listing(f"--{name}" for name in self.methods)
            raise HowsureError(f"Choose one of {flags}. With --seed, runs share their resamples.")

    def ask(self, data: Any, progress: Progress = None) -> Presentable:
        result = super().ask(data, progress)
        for name, given in self.methods.items():
            argument = howsure.read(given.path) if isinstance(given, TableFile) else given
            result = getattr(result, name)(argument, **self.settings)
        return result

    def _answer(self, result: Presentable, origin: Origin, read: ReadSummary) -> Answer:
        answer = super()._answer(result, origin, read)
        then = tuple((name, given, self.settings) for name, given in self.methods.items())
        return replace(answer, call=replace(answer.call, then=then))
