"""Choose the source for the user's data."""

from typing import Any

from howsure.data.columns import is_dask
from howsure.data.table import to_table
from howsure.options import Settings
from howsure.sources.base import Source
from howsure.sources.clusters import refuse_several
from howsure.sources.memory import MemorySource


def open_source(data: Any, statistic: Any, settings: Settings, baseline: Any = None) -> Source:
    """For a verb that needs only totals. One that needs rows asks for a `MemorySource`."""
    if is_dask(data):
        from howsure.sources.dask.source import DaskSource  # It imports Dask.

        refuse_several(settings)
        return DaskSource(data, statistic, settings, baseline)
    return MemorySource(to_table(data), statistic, settings)
