"""One question about a file, which the command line and the app both fill in and run.

This package owns the step between a front end and a verb: which columns to read and as what, the
count of rows used and dropped, and the script and command that repeat the answer.
"""

from howsure.request.answer import Answer
from howsure.request.question import Request, read_columns

__all__ = ["Answer", "Request", "read_columns"]
