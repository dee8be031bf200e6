"""The files that a folder or a glob stands for."""

import glob
import os
import re
from pathlib import Path
from urllib.parse import unquote

from howsure.errors import HowsureError

# What writers leave beside their data. Any other file is read, or refused.
_BOOKKEEPING = re.compile(
    r"_SUCCESS|_(common_)?metadata|_(started|committed)_\d+|\..*\.crc|\._.*"
    r"|\.DS_Store|\.git(keep|ignore)|Thumbs\.db|desktop\.ini"
)
# Beside these lie files that are unfinished, or whose rows have been deleted or replaced.
_UNSETTLED = ("_temporary", "_delta_log", ".hoodie")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def is_dataset(path: str) -> bool:
    """Whether a path is a folder or a glob. A file is neither, whatever its name."""
    local = os.path.expanduser(path)
    return os.path.isdir(local) or (not os.path.exists(local) and glob.has_magic(local))


def data_files(path: str) -> dict[Path, dict[str, str | None]]:
    """Each file, in order, with the columns that its folders give it, as in `year=2024/`."""
    if "://" in path:
        raise HowsureError(f"{path!r} is an address. Give a folder or glob on this computer.")
    local = os.path.expanduser(path)
    if os.path.isdir(local):
        matches = [local]
    else:
        matches = glob.glob(local, recursive=True, include_hidden=True)
    found = {file for match in matches for file in _below(Path(match).absolute())}
    files = sorted(file for file in found if not _BOOKKEEPING.fullmatch(file.name))
    if not files:
        raise HowsureError(f"There are no data files in {path!r}. Check the folder or pattern.")
    return {file: _folder_columns(file) for file in files}


def _below(path: Path) -> list[Path]:
    if path.name in _UNSETTLED:
        raise HowsureError(
            f"{str(path.parent)!r} holds {path.name}, so some of its files may be unfinished or "
            "out of date. Export the table to a plain folder of Parquet files."
        )
    if not path.is_dir():
        return [path]
    if path.is_symlink() and any(path.samefile(parent) for parent in path.parents):
        raise HowsureError(f"The link {str(path)!r} leads to a folder that holds it. Remove it.")
    try:
        return [file for child in path.iterdir() for file in _below(child)]
    except OSError as error:
        raise HowsureError(f"Cannot list {str(path)!r}: {error.strerror}. Check it.") from None


def _folder_columns(file: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in file.parent.parts if "=" in part)
    return {unquote(name): None if cell == _NO_VALUE else unquote(cell) for name, cell in pairs}
