"""Keys for random streams: a hash of the seed and the purpose, so that no two streams meet."""

import hashlib
from collections.abc import Callable

import numpy as np

from howsure.arrays import Array


def derive(key: int, *purpose: object) -> int:
    """A 63-bit key for one use of a seed or key."""
    digest = hashlib.blake2b(repr((key, *purpose)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def generator(key: int, *purpose: object) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(derive(key, *purpose)))


def run_length(width: int) -> int:
    """Replicates that share one NumPy generator. Batches are cut at multiples of this."""
    return max(1, min(4096, 2**17 // width))


def in_runs(
    key: int, first: int, count: int, width: int, draw: Callable[[np.random.Generator, int], Array]
) -> Array:
    """Rows `first` onwards of NumPy draws, made in fixed runs so that batching changes nothing.

    `draw(generator, rows)` must fill its rows in order.
    """
    run, stop = run_length(width), first + count
    starts = range(first - first % run, stop, run)
    parts = [draw(generator(key, start), min(run, stop - start)) for start in starts]
    return (parts[0] if len(parts) == 1 else np.concatenate(parts))[first % run :]
