"""What a page sends: one line of JSON with its choices, and then any file's bytes."""

import json
import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from howsure.app import limits
from howsure.arrays import Floats
from howsure.errors import HowsureError, unknown

Reply: TypeAlias = dict[str, Any]
Progress: TypeAlias = Callable[[float], None]

TICK_SEPARATOR = "\0"


@dataclass(frozen=True)
class Form:
    """Every choice is text, as in an HTML form. One that is absent reads as empty."""

    choices: Mapping[str, str]
    file: bytes = b""

    @classmethod
    def parse(cls, body: bytes) -> "Form":
        line, _, file = body.partition(b"\n")
        if len(line) > limits.CHOICE_BYTES:
            raise HowsureError(f"Typed text may total {limits.CHOICE_BYTES:,} bytes. Shorten it.")
        try:
            choices = json.loads(line)
        except (ValueError, RecursionError):
            choices = None
        if not isinstance(choices, dict) or not all(isinstance(v, str) for v in choices.values()):
            raise HowsureError("The request was not one that this app sends. Reload the page.")
        return cls(choices, file)

    def text(self, name: str) -> str:
        return self.choices.get(name, "")

    def choice(self, name: str, known: Collection[str]) -> str:
        if self.text(name) not in known:
            raise unknown(name, self.text(name), known)
        return self.text(name)

    def names(self, name: str) -> list[str]:
        """The ticked entries of a list, which the page parts by a null character."""
        return self.text(name).split(TICK_SEPARATOR) if self.text(name) else []

    def number(self, name: str) -> float:
        return typed_number(self.text(name), _label(name))

    def whole(self, name: str, least: int, most: int) -> int:
        return typed_whole(self.text(name), _label(name), least, most)

    def seed(self) -> int:
        return self.whole("seed", 0, 2**53)

    def values(self, name: str, place: str) -> Floats:
        """A typed list of numbers."""
        words = [word for each in re.split(r"[\s;]+", self.text(name)) if (word := each.strip(","))]
        if len(words) > 1 and (joined := [word for word in words if "," in word]):
            raise HowsureError(
                f"{place}: {joined[0][:30]!r} could be one number or several. "
                "Write decimals with a point, and thousands without a comma."
            )
        values = [typed_number(cell, place) for word in words for cell in word.split(",")]
        if not 2 <= len(values) <= limits.POINTS:
            raise HowsureError(
                f"{place}: give from 2 to {limits.POINTS} numbers, not {len(values):,}. "
                "The Analyse page takes larger tables."
            )
        return np.array(values)


def _label(name: str) -> str:
    return name.capitalize().replace("_", " ")


def typed_whole(text: str, place: str, least: int, most: int) -> int:
    if not (re.fullmatch(r"\s*\d{1,18}\s*", text) and least <= int(text) <= most):
        raise HowsureError(
            f"{place} must be a whole number from {least:,} to {most:,}, not {text[:30]!r}."
        )
    return int(text)


def typed_number(text: str, place: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not abs(value) < 1e100:  # Which keeps squares finite.
        raise HowsureError(f"{place}: {text[:30]!r} is not a usable number. Write it as in 12.5.")
    return value
