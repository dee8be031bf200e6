"""Write a file whole or not at all."""

import os
import secrets
import shutil
from pathlib import Path

from howsure.errors import HowsureError


def check_path(path: str | os.PathLike[str]) -> Path:
    """Refuse a path that cannot be written; otherwise give the file that it leads to."""
    try:
        target = Path(path).expanduser().resolve()
        problem = _problem(target)
    except (OSError, ValueError, RuntimeError) as error:
        problem = str(getattr(error, "strerror", error))
    if problem:
        raise _refusal(path, problem)
    return target


def check_page_name(path: str | os.PathLike[str]) -> None:
    named = isinstance(path, str | os.PathLike) and Path(path).suffix.lower() in (".html", ".htm")
    if not named:
        raise HowsureError("A report is a web page: end its name in .html. Print that for a PDF.")


def _problem(target: Path) -> str | None:
    if not target.parent.is_dir():
        return "its folder does not exist"
    if target.exists() and not target.is_file():
        return "it is a folder" if target.is_dir() else "it is not an ordinary file"
    needed = [target.parent, target] if target.exists() else [target.parent]
    return None if all(os.access(each, os.W_OK) for each in needed) else "it is read-only"


def save(path: str | os.PathLike[str], content: bytes) -> Path:
    target = check_path(path)
    draft = target.with_name(f".howsure-{secrets.token_hex(8)}")
    try:
        draft.write_bytes(content)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise _refusal(path, str(error.strerror)) from None
    finally:
        draft.unlink(missing_ok=True)
    return target


def _refusal(path: str | os.PathLike[str], problem: str) -> HowsureError:
    return HowsureError(f"Cannot write {os.fspath(path)!r}: {problem}. Choose another path.")
