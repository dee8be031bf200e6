"""Every built-in statistic: its columns, parameters, rule and traits. Add a new one here."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from howsure.statistics import (
    confusion,
    encoding,
    metrics,
    moments,
    order,
    products,
    proportions,
    ranks,
)
from howsure.statistics.base import Direct, Domain, Sums
from howsure.statistics.kinds import Kind

REQUIRED = object()
Build = Callable[..., Sums | Direct]


@dataclass(frozen=True, eq=False)
class Statistic:
    """`build(sample, *columns, **parameters)` makes the rule for one group's rows."""

    name: str
    columns: tuple[str, ...]
    build: Build
    kind: Kind
    limits: tuple[float, float] = (-math.inf, math.inf)
    parameters: Mapping[str, Any] = field(default_factory=dict)  # With their defaults.
    encode: Callable[..., encoding.Encoded] = encoding.numbers
    more_columns: bool = False  # The last column may be one for each class.
    location: bool = False  # Adding a constant to the column adds it to the statistic.
    trials: proportions.Trials | None = None
    product: Callable[..., products.Product] | None = None

    @property
    def usage(self) -> str:
        defaults = self.parameters.items()
        named = [k if v is REQUIRED else f"{k}={v}" for k, v in defaults if v is not None]
        return f"{self.name}({', '.join([*self.columns, *named])})"


def _sums(rule: Callable[..., Sums]) -> Build:
    return lambda domain, *columns, **parameters: rule(*columns, **parameters)


def _quantiles(*levels: float) -> Build:
    return lambda domain, x: order.Quantiles(domain, x, *levels)


def _quantile(domain: Domain, x: Any, q: float) -> Direct:
    return order.Quantiles(domain, x, q)


_X, _XY, _LABELS, _SCORES = ("x",), ("x", "y"), ("truth", "predicted"), ("truth", "score")
_UP, _UNIT, _SIGNED = (0.0, math.inf), (0.0, 1.0), (-1.0, 1.0)
_DDOF, _POSITIVE = {"ddof": 1}, {"positive": None}


def _labelled(name: str, score: confusion.Score, counted: Any, kind: Kind = "share") -> Statistic:
    build, trials = confusion.rule_for(score), proportions.rows_where(counted)
    return Statistic(
        name, _LABELS, build, kind, _UNIT, _POSITIVE, encoding.positives, trials=trials
    )


def _scored(
    name: str, build: Build, kind: Kind, limits: Any, encode: Any, **more: Any
) -> Statistic:
    return Statistic(name, _SCORES, build, kind, limits, _POSITIVE, encode, True, **more)


# fmt: off
_ALL = [
    Statistic("mean", _X, _sums(moments.mean), "mean", location=True, trials=proportions.of_mean),
    Statistic("sum", _X, _sums(moments.total), "sum", trials=proportions.of_mean),
    Statistic("var", _X, _sums(moments.variance), "variance", _UP, _DDOF),
    Statistic("std", _X, _sums(moments.deviation), "deviation", _UP, _DDOF),
    Statistic("skew", _X, _sums(moments.skewness), "shape"),
    Statistic("kurtosis", _X, _sums(moments.kurtosis), "shape", (-2.0, math.inf)),
    Statistic("cov", _XY, _sums(moments.covariance), "smooth", parameters=_DDOF,
              product=products.covariance),
    Statistic("corr", _XY, _sums(moments.correlation), "correlation", _SIGNED,
              product=products.correlation),
    Statistic("slope", ("y", "x"), _sums(moments.slope), "smooth", product=products.slope),
    Statistic("autocorr", _X, _sums(moments.autocorrelation), "lagged", _SIGNED, {"lag": 1}),

    Statistic("median", _X, _quantiles(0.5), "quantile", location=True),
    Statistic("quantile", _X, _quantile, "quantile", parameters={"q": REQUIRED}, location=True),
    Statistic("min", _X, _quantiles(0), "extreme", location=True),
    Statistic("max", _X, _quantiles(1), "extreme", location=True),
    Statistic("iqr", _X, _quantiles(0.25, 0.75), "spread", _UP),
    Statistic("mad", _X, order.MedianDeviation, "spread", _UP),
    Statistic("trimmed_mean", _X, order.TrimmedMean, "ranked", parameters={"share": 0.1},
              location=True),
    Statistic("spearman", _XY, ranks.RankCorrelation, "ranked", _SIGNED,
              product=products.rank_correlation),

    Statistic("accuracy", _LABELS, _sums(metrics.accuracy), "share", _UNIT,
              encode=encoding.labels, trials=proportions.every_row),
    _labelled("precision", confusion.precision, lambda truth, guess: guess),
    _labelled("recall", confusion.recall, lambda truth, guess: truth),
    _labelled("f1", confusion.f1, np.maximum, "f1"),
    Statistic("mcc", _LABELS, confusion.rule_for(confusion.matthews), "score", _SIGNED,
              encode=encoding.labels, trials=proportions.rarest_class),
    _scored("auc", partial(ranks.ranking, ranks.AreaUnderCurve), "score", _UNIT, encoding.scores,
            trials=proportions.rarest_class, product=products.area_under_curve),
    _scored("average_precision", partial(ranks.ranking, ranks.AveragePrecision), "score", _UNIT,
            partial(encoding.scores, prefer_one=True), trials=proportions.rarest_class),
    _scored("log_loss", _sums(metrics.log_loss), "loss", _UP, encoding.chances),
    _scored("brier", _sums(metrics.brier), "loss", (0.0, 2.0), encoding.chances),
    Statistic("mae", _LABELS, _sums(metrics.absolute_error), "loss", _UP),
    Statistic("rmse", _LABELS, _sums(metrics.root_squared_error), "deviation", _UP),
    Statistic("r2", _LABELS, _sums(metrics.explained), "smooth", (-math.inf, 1.0)),
]
# fmt: on
STATISTICS = {statistic.name: statistic for statistic in _ALL}

# What a parameter must be, and a test of it.
PARAMETERS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "q": ("lie between 0 and 1, as in 0.95 for the 95th percentile", lambda q: 0 <= q <= 1),
    "share": ("be from 0 to under 0.5: the share cut from each end", lambda s: 0 <= s < 0.5),
    "ddof": ("be a whole number from 0", lambda ddof: ddof >= 0 and ddof % 1 == 0),
    "lag": ("be a whole number from 1", lambda lag: isinstance(lag, int) and lag >= 1),
}

# NumPy's functions that have a built-in twin of the same meaning.
TWINS: list[tuple[str, tuple[Any, ...]]] = [
    ("mean", (np.mean, np.nanmean, np.average)),
    ("sum", (np.sum, np.nansum, sum)),
    ("median", (np.median, np.nanmedian)),
    ("var(ddof=0)", (np.var, np.nanvar)),
    ("std(ddof=0)", (np.std, np.nanstd)),
    ("min", (np.min, np.amin, np.nanmin, min)),
    ("max", (np.max, np.amax, np.nanmax, max)),
]
