"""QR factors of a matrix that is too large to copy. Its rows here are variables."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from howsure.arrays import Floats, Ints

CHUNK = 2**18  # The most numbers that a step over rows copies at once.
Source = Callable[[Ints], Floats]  # Makes the columns at these places.


def tiles(columns: Floats) -> list[Floats]:
    """Views that share out the columns. Each is at least as long as it is wide, if the whole is."""
    return [columns[:, first:stop] for first, stop in _spans(*columns.shape)]


def _spans(width: int, length: int) -> Iterator[tuple[int, int]]:
    count = max(1, length // max(CHUNK // width, 16 * width))
    return itertools.pairwise(length * each // count for each in range(count + 1))


def orthonormalise(columns: Floats) -> Floats:
    """Put an orthonormal basis in place of the variables, and give the triangle that leads back."""
    pieces, triangles = tiles(columns), []
    for piece in pieces:
        basis, triangle = np.linalg.qr(piece.T)
        piece[:] = basis.T
        triangles.append(triangle)
    if len(pieces) > 1:
        turns, triangle = np.linalg.qr(np.concatenate(triangles))
        for piece, turn in zip(pieces, np.split(turns, len(pieces)), strict=True):
            piece[:] = turn.T @ piece
    return triangle


def condensed(source: Source, width: int, lengths: Ints) -> tuple[Floats, Ints]:
    """Units' columns, with the triangle of its QR factors in place of each long one; and starts.

    `source` runs unit by unit, and is never made whole.
    """
    starts, firsts = np.cumsum(lengths) - lengths, np.cumsum(np.minimum(lengths, width))
    columns = np.empty((width, firsts[-1]))
    firsts -= np.minimum(lengths, width)
    for chosen in _of_like_length(lengths, width):
        steps = np.arange(width)
        if lengths[chosen[0]] <= width:
            held = steps < lengths[chosen, None]
            places = (starts[chosen, None] + steps)[held]
            columns[:, (firsts[chosen, None] + steps)[held]] = source(places)
        else:
            triangles = _triangles(source, width, starts[chosen], lengths[chosen])
            columns[:, firsts[chosen, None] + steps] = triangles.transpose(2, 0, 1)
    return columns, firsts


def _triangles(source: Source, width: int, starts: Ints, lengths: Ints) -> Floats:
    """Units are padded with zeros and factored together, a stretch at a time if they are long."""
    found = []
    for first, stop in _spans(width, lengths.max()):
        steps = np.arange(first, stop)
        places = starts[:, None] + np.minimum(steps, lengths[:, None] - 1)
        padded = source(places.ravel()).reshape(width, *places.shape)
        padded *= steps < lengths[:, None]
        found.append(np.asarray(np.linalg.qr(padded.transpose(1, 2, 0), mode="r")))
    return found[0] if len(found) == 1 else np.asarray(np.linalg.qr(np.hstack(found), mode="r"))


def _of_like_length(lengths: Ints, width: int) -> Iterator[Ints]:
    """Batches of units that have at most `width` rows, or more and within a factor of 2."""
    bands = np.frexp(lengths.astype(np.float32))[1] * (lengths > width)
    for band in np.unique(bands).tolist():
        chosen = np.flatnonzero(bands == band)
        step = max(1, CHUNK // (width << band if band else width * width))
        yield from np.split(chosen, range(step, len(chosen), step))
