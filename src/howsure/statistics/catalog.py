"""The statistics, with the built-in ones defined: importing a module registers those in it."""

from howsure.statistics import curves, metrics, moments, order, ranks
from howsure.statistics.base import STATISTICS, Statistic

__all__ = ["STATISTICS", "Statistic", "curves", "metrics", "moments", "order", "ranks"]
