"""Open a folder or glob of files as a Dask frame."""

import contextlib
import functools
import warnings
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from howsure.distributed.paths import data_files
from howsure.errors import HowsureError, HowsureWarning, listing, missing_extra

if TYPE_CHECKING:
    from howsure.distributed.pieces import Findings
    from howsure.files import ReadOptions, Role

CONNECT_SECONDS = 10
_SHOWN = 10


@contextlib.contextmanager
def open_dataset(
    path: str, roles: "Mapping[str, Role]", scheduler: str | None, options: "ReadOptions"
) -> Iterator[Any]:
    """A Dask frame of the columns in `roles`, under the names as they were typed.

    Every file is first read once, so that a fault in any of them is refused before the work
    starts. Doubts and assumptions are issued as `HowsureWarning`. With `scheduler`, the work inside the block
    runs on that cluster, whose workers must see the files at the same paths.
    """
    try:
        import dask.dataframe as dd
        import distributed  # noqa: F401
    except ImportError:
        raise HowsureError(missing_extra("Reading a folder or glob", "dask")) from None
    from dask.base import compute
    from dask.delayed import delayed

    from howsure.distributed.pieces import Piece, pieces_of, shared_schema

    if not roles:
        raise HowsureError("For a folder or glob, name the column, as in mean(spend).")
    pieces = [piece for file in data_files(path).items() for piece in pieces_of(*file)]
    if not pieces:
        raise HowsureError(f"The files in {path!r} are all empty. Check the folder or pattern.")
    with _connected(scheduler):
        checks = (delayed(functools.partial(piece.check, roles, options))() for piece in pieces)
        findings = list(compute(*checks))
        schema = shared_schema(findings, list(roles))
        _warn(findings)
        reader = functools.partial(Piece.read, roles=roles, options=options, schema=schema)
        yield dd.from_map(
            reader, pieces, meta=schema.to_frame().to_pandas(), enforce_metadata=False
        )


def _connected(scheduler: str | None) -> contextlib.AbstractContextManager[Any]:
    from distributed import Client

    if scheduler is None:
        return contextlib.nullcontext()
    try:
        return Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise HowsureError(
            f"Cannot reach a Dask scheduler at {scheduler!r}: {error}. Check the address, "
            "as in tcp://127.0.0.1:8786, or leave it out to run on this computer."
        ) from None


def _warn(findings: "list[Findings]") -> None:
    homes: dict[str, list[str]] = {}
    said = [(text, each.path) for each in findings for text in each.warnings]
    # Files are judged one by one, so even a mild assumption may not be the same for all.
    for text, path in said + [(text, each.path) for each in findings for text in each.assumptions]:
        homes.setdefault(text, []).append(str(path))
    messages = [f"{listing(dict.fromkeys(paths), 2)}: {text}" for text, paths in homes.items()]
    if len(messages) > _SHOWN:
        rest = len(messages) - _SHOWN
        messages[_SHOWN:] = [f"{rest:,} more warnings are not shown. Inspect the files singly."]
    for message in messages:
        warnings.warn(message, HowsureWarning, stacklevel=4)
