"""QR factors of a matrix that is too large to copy. Its rows here are variables."""

from collections.abc import Iterator

import numpy as np

from howsure.arrays import Floats, Ints

CHUNK = 2**18  # The most numbers that a step over rows copies at once.


def tiles(columns: Floats) -> list[Floats]:
    """Views that share out the columns. Each is at least as long as it is wide, if the whole is."""
    width, length = columns.shape
    count = length // max(CHUNK // width, 16 * width)
    return np.array_split(columns, count, axis=1) if count > 1 else [columns]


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


def condensed(columns: Floats, lengths: Ints) -> tuple[Floats, Ints]:
    """Put the triangle of its QR factors in place of each long unit, and give the units' starts.

    `columns` runs unit by unit, and is used up.
    """
    width, starts = len(columns), np.cumsum(lengths) - lengths
    if lengths.max() <= width:
        return columns, starts
    keep = np.repeat(lengths <= width, lengths)
    for chosen in _of_like_length(lengths, width):
        places = starts[chosen, None] + np.arange(width)
        columns[:, places] = _triangles(columns, starts[chosen], lengths[chosen]).transpose(2, 0, 1)
        keep[places] = True
    kept = np.minimum(lengths, width)
    packed = columns.reshape(-1)[: width * kept.sum()].reshape(width, -1)
    for source, target in zip(columns, packed, strict=True):
        target[:] = source[keep]
    return packed.copy() if packed.size < columns.size / 4 else packed, np.cumsum(kept) - kept


def _triangles(columns: Floats, starts: Ints, lengths: Ints) -> Floats:
    if len(starts) == 1:
        pieces = tiles(columns[:, starts[0] : starts[0] + lengths[0]])
        stack = np.concatenate([np.linalg.qr(piece.T, mode="r") for piece in pieces])[None]
    else:  # Padded with zeros, and factored in one call.
        steps = np.arange(lengths.max())
        padded = columns.take(starts[:, None] + steps, axis=1, mode="clip")
        padded *= steps < lengths[:, None]
        stack = padded.transpose(1, 2, 0)
    return np.asarray(np.linalg.qr(stack, mode="r"))


def _of_like_length(lengths: Ints, width: int) -> Iterator[Ints]:
    """The units with more than `width` rows, in batches whose lengths are within a factor of 2."""
    bands = np.frexp(lengths)[1] * (lengths > width)
    for band in np.unique(bands[bands > 0]).tolist():
        chosen, step = np.flatnonzero(bands == band), max(1, CHUNK // (width << band))
        yield from np.split(chosen, range(step, len(chosen), step))
