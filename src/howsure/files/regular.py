"""A quick check, on the bytes of a large CSV file, that each line is empty or one whole row."""

from typing import IO

import numpy as np

from howsure.arrays import Array
from howsure.files.content import MAX_ROW_LENGTH

_BLOCK = 2**18  # Bytes. It stays in the cache, and a long row seldom shares it with a short one.


def count_regular_lines(
    file: IO[bytes], separator: str, width: int, skip: int, end: int
) -> int | None:
    """The lines after the first `skip` and before byte `end`; None if any has another width."""
    for _ in range(skip):
        file.readline()
    total = 0
    while (left := end - file.tell()) > 0:
        block = file.read(min(_BLOCK, left))
        if len(block) < left:
            block += file.readline(MAX_ROW_LENGTH)
        whole = block.endswith(b"\n")
        lines = _count_in(np.frombuffer(block, np.uint8), separator, width) if whole else None
        if lines is None:
            return None
        total += lines
    return total


def _count_in(block: Array, separator: str, width: int) -> int | None:
    """Empty lines and quotes are slower to allow for, so they are looked for only on a mismatch."""
    ends, marks = block == ord("\n"), block == ord(separator)
    lines, found = int(np.count_nonzero(ends)), np.count_nonzero(marks)
    if found == lines * (width - 1):
        return lines
    expected = (lines - _count_empty(block, ends)) * (width - 1)
    if found != expected:
        found = np.count_nonzero(marks & ~np.logical_xor.accumulate(block == ord('"')))
    return lines if found == expected else None


def _count_empty(block: Array, ends: Array) -> int:
    starts = np.append(True, ends[:-1])
    bare_returns = (starts & (block == ord("\r")))[:-1] & ends[1:]
    return int(np.count_nonzero(starts & ends) + np.count_nonzero(bare_returns))
