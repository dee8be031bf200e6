"""The options that the verbs share: their names, defaults and checks."""

import numbers
import secrets
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, TypedDict

import numpy as np

from howsure.design.buckets import FEWEST_BUCKETS, MOST_BUCKETS, Bucketing, BucketsOption, bucketing
from howsure.errors import HowsureError, unknown
from howsure.inference.levels import ALTERNATIVES, check_level
from howsure.inference.methods import IntervalMethod, method_named
from howsure.results.call import Call, Unwritten
from howsure.schemes.base import Scheme

MAX_RESAMPLES = 100_000_000


class DesignOptions(TypedDict, total=False):
    """Which rows are used, and what binds them. A column may be a name or an array."""

    where: Any
    cluster: Any
    strata: Any
    time: Any
    counts: Any
    weights: Any
    scheme: Scheme | None
    missing: Literal["auto", "drop", "raise"]
    seed: int | np.random.Generator | None


class Options(DesignOptions, total=False):
    by: Any
    level: float
    alternative: Literal["two-sided", "less", "greater"]
    resamples: int | Literal["auto"]
    precision: float
    buckets: BucketsOption
    vectorized: bool
    workers: int | None
    progress: bool | Callable[[float], None] | None


@dataclass(frozen=True)
class Settings:
    """Checked options, with a seed drawn if none was given."""

    call: Call
    seed: int
    where: Any = None
    by: Any = None
    cluster: Any = None
    strata: Any = None
    time: Any = None
    counts: Any = None
    weights: Any = None
    scheme: Scheme | None = None
    missing: str = "auto"
    level: float = 0.95
    alternative: str = "two-sided"
    resamples: int | Literal["auto"] = 9999
    precision: float = 0.01
    buckets: BucketsOption = "auto"
    vectorized: bool = False
    workers: int | None = None
    progress: bool | Callable[[float], None] | None = None
    group: Any = None
    pair: Any = None

    @property
    def bucketing(self) -> Bucketing:
        return bucketing(self.buckets, self.resamples, self.precision)


_SHARED = frozenset(field.name for field in fields(Settings)) - {"call", "group", "pair"}
_ELSEWHERE = {
    "n_resamples": "resamples", "reps": "resamples", "confidence_level": "level", "alpha": "level",
    "random_state": "seed", "rng": "seed", "paired": "pair", "n_jobs": "workers",
}  # fmt: skip


def settle(verb: str, statistic: Any, options: Mapping[str, Any], **own: Any) -> Settings:
    """Check the shared `options`. The verb's `own` are only recorded, less those that are None."""
    for name in options.keys() - _SHARED:
        if name in _ELSEWHERE:
            raise HowsureError(f"{verb} has no option {name!r}. Use {_ELSEWHERE[name]}= instead.")
        raise unknown("option", name, sorted(_SHARED | own.keys()), verb)
    given = {name: value for name, value in options.items() if value is not None}
    given["seed"] = _seed(given.get("seed"))
    recorded = {k: _written(k, v) for k, v in (own | given).items() if v is not None}
    recorded.pop("progress", None)
    if options.get("buckets", "auto") is None:  # Here None is a choice, and not the default.
        given["buckets"] = recorded["buckets"] = None
    call = Call(verb, _written("statistic", statistic), recorded)
    settings = Settings(call, group=own.get("group"), pair=own.get("pair"), **given)
    _check(settings)
    return settings


def choice(option: str, value: object, choices: Collection[object]) -> None:
    if not isinstance(value, str | bool | None) or value not in choices:
        raise unknown(option, value, choices)


def whole_number(option: str, value: object, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise HowsureError(f"{option} must be a whole number, not {value!r}.")
    if not least <= int(value) <= most:
        raise HowsureError(f"{option} must lie between {least:,} and {most:,}, not {value:,}.")


def finite_number(option: str, value: object) -> None:
    if not isinstance(value, numbers.Real) or not np.isfinite(float(value)):
        raise HowsureError(f"{option} must be a finite number, not {value!r}.")


def _check(settings: Settings) -> None:
    check_level(settings.level)
    choice("alternative", settings.alternative, ALTERNATIVES)
    choice("way to treat missing values", settings.missing, ("auto", "drop", "raise"))
    if settings.resamples != "auto":
        whole_number("resamples", settings.resamples, 1, MAX_RESAMPLES)
    if settings.buckets not in ("auto", None):
        whole_number("buckets", settings.buckets, FEWEST_BUCKETS, MOST_BUCKETS)
    if settings.workers is not None:
        whole_number("workers", settings.workers, 1, 1024)
    if not (isinstance(settings.precision, numbers.Real) and 0 < float(settings.precision) < 1):
        raise HowsureError("precision is a share of the interval's width, such as 0.01.")
    if not isinstance(settings.scheme, Scheme | None):
        raise HowsureError(
            f"scheme must be a value such as hs.Blocks() or hs.Bayesian(), not {settings.scheme!r}."
        )


def _seed(seed: object) -> int:
    if seed is None:
        return secrets.randbits(32)
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(2**53))  # Small enough for any reader of JSON to keep exact.
    if isinstance(seed, numbers.Integral) and int(seed) >= 0:
        return int(seed)
    raise HowsureError(f"seed must be a whole number from 0, or a NumPy Generator, not {seed!r}.")


def _written(name: str, value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | Scheme):
        return value
    if isinstance(value, type) and issubclass(value, IntervalMethod):
        return method_named(value)
    if callable(value):
        called = getattr(value, "__name__", "")
        prefix = "np." if getattr(value, "__module__", None) == "numpy" else ""
        return Unwritten(prefix + called if called.isidentifier() else "function")
    lists = ("statistic", "by", "strata", "cluster", "methods", "shuffle")
    if name in lists and _is_short_list(value):
        return [_written(name, item) for item in value]
    return Unwritten(name)


def _is_short_list(value: Any) -> bool:
    listed = isinstance(value, Sequence) and len(value) <= 200
    return listed and all(isinstance(item, str) or callable(item) for item in value)


def changed(verb: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The verb's own keyword options, with None for each that is at its default."""
    found = {}
    for name, default in (verb.__kwdefaults__ or {}).items():
        value = arguments[name]
        same = isinstance(value, str | int | float) and value == default
        off = "none" if name == "adjust" and value is None else value
        found[name] = None if same or (name == "pair" and value is False) else off
    return found
