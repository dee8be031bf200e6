"""Notes on a result: what may be wrong with it, and what to do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """`code` is stable. A note with `doubt` is also issued as a `HowsureWarning`."""

    code: str
    message: str
    remedy: str
    doubt: bool = True

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}"
