"""Data that is larger than memory, on Dask. Importing this package imports no Dask."""

from howsure.sources.dask.datasets import open_dataset
from howsure.sources.dask.paths import is_dataset

__all__ = ["is_dataset", "open_dataset"]
