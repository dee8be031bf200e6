"""Reading: from a file as people save it to typed Polars columns, and what was assumed on the way.

This package owns formats, encodings, finding the table among titles and notes, and the meaning of
cells. It knows nothing of statistics. `open_table` chooses a `CellReader` for the format, and the
`OpenFile` around it turns the cells of the columns in use into numbers, dates or labels.
"""

from howsure.files.columns import Role
from howsure.files.inspection import ColumnFacts, Inspection
from howsure.files.loading import Loaded, OpenFile
from howsure.files.opening import open_table, read
from howsure.files.options import ReadOptions

__all__ = [
    "ColumnFacts",
    "Inspection",
    "Loaded",
    "OpenFile",
    "ReadOptions",
    "Role",
    "open_table",
    "read",
]
