"""A quick check, on the bytes of a large CSV file, that each line is empty or one whole row."""

import mmap

import numpy as np

from howsure.arrays import Array

_BLOCK = 2**18  # Bytes. It stays in the cache, and a long row seldom shares it with a short one.


def count_regular_lines(
    data: bytes | mmap.mmap, separator: str, width: int, skip: int, leave: int
) -> int | None:
    """The lines between the first `skip` and the last `leave`; None if any has another width."""
    start, end = 0, len(data)
    for _ in range(skip):
        start = data.find(b"\n", start) + 1
    for _ in range(leave):
        end = data.rfind(b"\n", 0, end - 1) + 1
    codes, total = np.frombuffer(data, np.uint8), 0
    while start < end:
        stop = data.find(b"\n", start + _BLOCK, end) + 1 or end
        lines = _count_in(codes[start:stop], separator, width)
        if lines is None:
            return None
        start, total = stop, total + lines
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
