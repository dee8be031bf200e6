"""QR triangles of a matrix that is too large to copy. Its rows here are variables."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from howsure.arrays import Floats, Ints

CHUNK = 2**18  # The most numbers that a step over rows copies at once.
Chosen = Ints | slice
Source = Callable[[Chosen], Floats]  # Gives the columns at these places.


def spans(width: int, length: int) -> Iterator[slice]:
    """Even stretches of the columns. Each is far longer than it is wide, if the whole is."""
    count = max(1, length // max(CHUNK // width, 16 * width))
    edges = (length * each // count for each in range(count + 1))
    return itertools.starmap(slice, itertools.pairwise(edges))


def triangle_of(stretches: Iterator[Floats]) -> Floats:
    """The R of the QR factors of these, one below the other. Each may be a stack of matrices."""
    triangle = np.asarray(np.linalg.qr(next(stretches), mode="r"))
    for stretch in stretches:
        both = np.concatenate([triangle, np.linalg.qr(stretch, mode="r")], axis=-2)
        triangle = np.asarray(np.linalg.qr(both, mode="r"))
    return triangle


def condensed(source: Source, width: int, edges: Ints) -> tuple[Floats, Ints]:
    """Units' columns, with its triangle in place of each long one; and their new edges.

    `source` runs unit by unit, and is never made whole.
    """
    starts, lengths = edges[:-1], np.diff(edges)
    edges = np.cumsum(np.r_[0, np.minimum(lengths, width)])
    columns, steps = np.empty((width, edges[-1])), np.arange(width)
    for chosen in _of_like_length(lengths, width):
        places = edges[chosen, None] + steps
        if lengths[chosen[0]] <= width:
            held = steps < lengths[chosen, None]
            columns[:, places[held]] = source((starts[chosen, None] + steps)[held])
        else:
            stretches = (
                padded(source, starts[chosen], lengths[chosen], span).transpose(1, 2, 0)
                for span in spans(width, lengths[chosen].max())
            )
            columns[:, places] = triangle_of(stretches).transpose(2, 0, 1)
    return columns, edges


def padded(source: Source, starts: Ints, lengths: Ints, span: slice) -> Floats:
    """The same stretch of several units, by variable, unit and place. Short ones end in zeros."""
    steps = np.arange(span.start, span.stop)
    places = starts[:, None] + np.minimum(steps, lengths[:, None] - 1)
    columns = source(places.ravel()).reshape(-1, *places.shape)
    columns *= steps < lengths[:, None]
    return columns


def _of_like_length(lengths: Ints, width: int) -> Iterator[Ints]:
    """Batches of units that have at most `width` rows, or more and within a factor of 2."""
    bands = np.frexp(lengths.astype(np.float32))[1] * (lengths > width)
    for band in np.unique(bands).tolist():
        chosen = np.flatnonzero(bands == band)
        step = max(1, CHUNK // (width << band if band else width * width))
        yield from np.split(chosen, range(step, len(chosen), step))
