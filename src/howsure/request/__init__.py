"""One question about a file. The command line and the app both fill it in, and run it."""

from howsure.request.answer import Answer
from howsure.request.loading import read_columns
from howsure.request.question import Request

__all__ = ["Answer", "Request", "read_columns"]
