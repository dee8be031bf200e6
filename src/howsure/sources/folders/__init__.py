"""A folder or glob of files as one lazy table, which is read a piece at a time."""

from howsure.sources.folders.datasets import open_dataset
from howsure.sources.folders.paths import is_dataset

__all__ = ["is_dataset", "open_dataset"]
