"""A quick check, on the bytes of a large CSV file, that each line is one row of full width."""

import mmap

import numpy as np

_BLOCK = 2**18  # Bytes. It stays in the cache, and a long row seldom shares it with a short one.


def count_full_lines(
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
        block = codes[start:stop]
        lines, marks = int(np.count_nonzero(block == ord("\n"))), block == ord(separator)
        expected = lines * (width - 1)
        if np.count_nonzero(marks) != expected:
            in_quotes = np.logical_xor.accumulate(block == ord('"'))
            if np.count_nonzero(marks & ~in_quotes) != expected:
                return None
        start, total = stop, total + lines
    return total
