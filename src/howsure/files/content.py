"""From a path, standard input or an upload to bytes, and from bytes to text."""

import codecs
import gzip
import io
import mmap
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from howsure.errors import HowsureError
from howsure.files.wording import setting

SMALL_BYTES = 2**20
# What has to be held whole: standard input, uploads, and whatever is unpacked or decoded.
MAX_BYTES = 2 * 2**30


@dataclass(frozen=True)
class Content:
    """A file's bytes. With a path they are mapped, not held, and Polars reads the file itself."""

    name: str
    data: bytes | mmap.mmap
    path: Path | None = None

    @property
    def for_polars(self) -> Path | bytes:
        return self.path or self.data[:]

    def start(self) -> "Content":
        """The first lines, cut at an even length for the sake of UTF-16."""
        end = self.data.find(b"\n", SMALL_BYTES)
        return self if end < 0 else Content(self.name, self.data[: end + end % 2])


def fetch(source: str | Path | bytes, name: str | None) -> Content:
    """Get the bytes of a source, unpacking gzip."""
    if isinstance(source, bytes):
        content = Content(name or "the data", source)
    elif not isinstance(source, str | Path):
        raise HowsureError(f"Expected the path of a file; got {type(source).__name__}.")
    elif source == "-":
        content = _drain(sys.stdin.buffer, name or "standard input")
    else:
        content = _open(Path(source), name or Path(source).name or str(source))
    return _gunzip(content) if content.data[:2] == b"\x1f\x8b" else content


def check_size(size: int, name: str, limit: int | None = None) -> None:
    """Refuse what is too large to hold."""
    limit = limit or MAX_BYTES
    if size > limit:
        raise HowsureError(
            f"{name} holds more than {limit / 2**30:g} GiB, the limit for this kind of input. "
            "Save it as Parquet or as a plain, regular UTF-8 CSV file, and give its path."
        )


def damaged(name: str, kind: str, error: BaseException) -> HowsureError:
    """Refuse a file that its own library cannot parse. Later lines are advice to programmers."""
    cause = str(error).partition("\n")[0][:200].rstrip(".")
    return HowsureError(
        f"Cannot read {name} as {kind}: {cause}. "
        "It may be damaged, cut short or hold something else; save or copy it again."
    )


def _open(path: Path, name: str) -> Content:
    try:
        # An absolute path is never taken for a URL.
        local = path.expanduser().absolute()
        file = local.open("rb")
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise HowsureError(
            f"Cannot open {str(path)!r}: {cause}. Give the path of a file on this computer."
        ) from None
    with file:
        if local.is_file() and local.stat().st_size > SMALL_BYTES:
            return Content(name, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), local)
        return _drain(file, name)


def _drain(stream: BinaryIO | gzip.GzipFile, name: str) -> Content:
    held = io.BytesIO()
    while block := stream.read(2**20):
        held.write(block)
        check_size(held.tell(), name)
    return Content(name, held.getvalue())


def _gunzip(content: Content) -> Content:
    try:
        return _drain(gzip.GzipFile(fileobj=io.BytesIO(content.data)), content.name)
    except (OSError, EOFError, zlib.error) as error:
        raise damaged(content.name, "gzip", error) from None


def decode(content: Content, encoding: str | None) -> tuple[str, str]:
    """Return the text and Python's name for its encoding."""
    check_size(len(content.data), content.name)
    raw = content.data[:]
    try:
        codec = codecs.lookup(encoding or _encoding(raw)).name
        text = raw.decode(codec)
    except (LookupError, ValueError):
        text = None
    if text is None or text.count("\0", 0, 4096) > 3:
        raise HowsureError(
            f"{content.name} is not {encoding or 'UTF-8, UTF-16 or Windows-1252'} text. "
            f"Save it as CSV, XLSX, Parquet or JSON Lines, or check {setting('encoding')}."
        )
    return text.removeprefix("\ufeff"), codec


def _encoding(raw: bytes) -> str:
    if raw.isascii():
        return "utf-8"
    from charset_normalizer import from_bytes  # Most files need not wait for this import.

    # Tables are not prose: judged by more than one byte, UTF-8 prices in £ pass for Windows-1252.
    pages = ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(
        raw, steps=1, chunk_size=1, threshold=100, cp_isolation=pages, preemptive_behaviour=False
    ).best()
    return match.encoding if match else "unknown"
