"""Linear algebra for least squares: QR factors of tall matrices, and batches of small solves.

A tall matrix is too large to copy, so it is read in stretches. It is laid out by variable and row.
"""

import functools
import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from howsure.arrays import Bools, Floats, Ints
from howsure.kernels import linear as kernels

CHUNK_SIZE = 2**18  # The most numbers that a step over rows copies at once.
_SINGULAR = 1e-12  # A Gram matrix holds nothing in a direction with a smaller eigenvalue.
_NEGLIGIBLE = 1e-10  # A smaller share of a coefficient's squared loadings is rounding error.
Rows = Ints | slice
ColumnsOf = Callable[[Rows], Floats]  # Gives each variable's values in these rows.


def spans(width: int, length: int) -> Iterator[slice]:
    """Even stretches of the rows. Each is far longer than it is wide, if the whole is."""
    count = max(1, length // max(CHUNK_SIZE // width, 16 * width))
    edges = (length * each // count for each in range(count + 1))
    return itertools.starmap(slice, itertools.pairwise(edges))


def r_factor(stretches: Iterator[Floats]) -> Floats:
    """The R of the QR factors of these, one below the other. Each may be a stack of matrices."""
    r = np.asarray(np.linalg.qr(next(stretches), mode="r"))
    for stretch in stretches:
        both = np.concatenate([r, np.linalg.qr(stretch, mode="r")], axis=-2)
        r = np.asarray(np.linalg.qr(both, mode="r"))
    return r


def condensed(source: ColumnsOf, width: int, edges: Ints) -> tuple[Floats, Ints]:
    """The units' rows, with each long unit replaced by its R factor; and their new edges.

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
            columns[:, places] = r_factor(stretches).transpose(2, 0, 1)
    return columns, edges


def padded(source: ColumnsOf, starts: Ints, lengths: Ints, span: slice) -> Floats:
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
        step = max(1, CHUNK_SIZE // (width << band if band else width * width))
        yield from np.split(chosen, range(step, len(chosen), step))


class Refits(NamedTuple):
    changes: Floats  # By coefficient and resample.
    in_basis: Floats  # The same changes in the orthonormal basis, by resample.
    inverses: Floats  # Of each resample's Gram matrix of the basis.


def refit(loadings: Floats, grams: Floats, places: tuple[int, ...] | Ints | None = None) -> Refits:
    """`grams` has sums of products of the basis and the residuals, with the resamples last.

    A singular resample loses only the coefficients that it cannot tell, which become NaN.
    For `places`, see `kernels.linear`.
    """
    count, size, grams = grams.shape[2], len(loadings), np.ascontiguousarray(grams)
    in_basis, inverses = np.empty((count, size)), np.empty((count, size, size))
    regular = np.empty(count, np.bool_)
    kernels.solve(np.arange(size) if places is None else places, grams, inverses, in_basis, regular)
    if regular.all():
        return Refits(loadings @ in_basis.T, in_basis, inverses)
    singular = np.flatnonzero(~regular)
    inverses[singular], lost = _pseudo_inverses(loadings, grams[:-1, :-1, singular].T)
    in_basis[singular] = np.einsum("bij,jb->bi", inverses[singular], grams[:-1, -1, singular])
    changes = loadings @ in_basis.T
    changes[:, singular] = np.where(lost, np.nan, changes[:, singular])
    return Refits(changes, in_basis, inverses)


def _pseudo_inverses(loadings: Floats, grams: Floats) -> tuple[Floats, Bools]:
    """Also gives, by coefficient and resample, whether it is lost."""
    values, vectors = np.linalg.eigh(grams)
    held = values > _SINGULAR * np.maximum(values[:, -1:], 1)
    scaled = vectors * (held / np.where(held, values, 1))[:, None]
    directions = loadings / np.linalg.norm(loadings, axis=1, keepdims=True)
    null_share = np.square(directions @ (vectors * ~held[:, None])).sum(axis=2)
    return scaled @ vectors.transpose(0, 2, 1), null_share.T > _NEGLIGIBLE


_lock = threading.Lock()
_limits: list[Any] = []  # The limit in force, once for each call that is running.


@functools.cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS to one thread. It has one limit for the process, so the last call to end lifts it.

    The runner already shares out the cores. BLAS's own threads would spin against it, which on a
    busy machine was over 20 times slower, and their number could change an answer's last bits.
    """
    with _lock:
        _limits.append(_limits[0] if _limits else _controller().limit(limits=1, user_api="blas"))
        # From threadpoolctl 3.8, no other thread can lift a limit until this one leaves a block.
        with _controller().select(user_api=[]).limit():
            pass
    try:
        yield
    finally:
        with _lock:
            limit = _limits.pop()
            if not _limits:
                with limit:  # Leaving it restores the first numbers of threads.
                    pass
