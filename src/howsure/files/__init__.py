"""Read a table from a file as people save it."""

from howsure.files.columns import Role
from howsure.files.inspection import ColumnFacts, Inspection
from howsure.files.opening import open_table, read
from howsure.files.options import ReadOptions
from howsure.files.source import Loaded, Source

__all__ = [
    "ColumnFacts",
    "Inspection",
    "Loaded",
    "ReadOptions",
    "Role",
    "Source",
    "open_table",
    "read",
]
