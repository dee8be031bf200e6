"""Data that is larger than memory, on Dask. Importing this package imports no Dask."""

from howsure.distributed.datasets import open_dataset
from howsure.distributed.paths import is_dataset

__all__ = ["is_dataset", "open_dataset"]
