"""The statistics, with the built-in ones defined: importing a module registers those in it."""

from howsure.statistics import capped, contingency, curves, metrics, moments, order, ranks
from howsure.statistics.base import STATISTICS, Statistic

__all__ = [
    "STATISTICS",
    "Statistic",
    "capped",
    "contingency",
    "curves",
    "metrics",
    "moments",
    "order",
    "ranks",
]
