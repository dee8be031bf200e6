"""From a path, standard input or an upload to bytes, and from bytes to text."""

import gzip
import io
import mmap
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from howsure.errors import HowsureError
from howsure.files.wording import first_line, setting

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


def fetch(source: str | Path | bytes, name: str | None) -> Content:
    """Get the bytes of a source, unpacking gzip."""
    if isinstance(source, bytes):
        content = Content(name or "the data", source)
    elif source == "-":
        content = _drain(sys.stdin.buffer, name or "standard input")
    elif isinstance(source, str | Path):
        content = _open(Path(source), name or Path(source).name or str(source))
    else:
        raise HowsureError(f"Expected the path of a file; got {type(source).__name__}.")
    return _gunzip(content) if content.data[:2] == b"\x1f\x8b" else content


def check_size(size: int, name: str, limit: int | None = None) -> None:
    """Refuse what is too large to hold."""
    limit = limit or MAX_BYTES
    if size > limit:
        raise HowsureError(
            f"{name} holds more than {limit / 2**30:g} GiB, the limit for this kind of input. "
            "Save it as Parquet or as a plain UTF-8 CSV file, and give its path."
        )


def decode(raw: bytes, encoding: str | None, name: str) -> tuple[str, str]:
    """Return the text and the name of its encoding."""
    import charset_normalizer

    pages = ["utf_8", "utf_16", "cp1252"]
    remedy = f"Save it as CSV, XLSX, Parquet or JSON Lines, or set {setting('encoding')}."
    if encoding:
        try:
            text = raw.decode(encoding)
        except (LookupError, ValueError) as error:
            raise HowsureError(f"Cannot read {name} as {encoding}: {error}. {remedy}") from None
    elif match := charset_normalizer.from_bytes(
        raw, cp_isolation=pages, threshold=1.0, preemptive_behaviour=False
    ).best():
        text, encoding = str(match), match.encoding
    if not encoding or "\0" in text[:4] or text.count("\0", 0, 4096) > 3:
        raise HowsureError(f"{name} is not UTF-8, UTF-16 or Windows-1252 text. {remedy}")
    return text.removeprefix("\ufeff"), encoding


def _open(path: Path, name: str) -> Content:
    try:
        # An absolute path is never taken for a URL.
        local = path.expanduser().absolute()
        with local.open("rb") as file:
            if local.is_file() and local.stat().st_size > 2**20:
                return Content(name, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), local)
            return _drain(file, name)
    except HowsureError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise HowsureError(
            f"Cannot open {str(path)!r}: {cause}. Give the path of a file on this computer."
        ) from None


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


def damaged(name: str, kind: str, error: BaseException) -> HowsureError:
    """Refuse a file that its own library cannot parse."""
    return HowsureError(
        f"Cannot read {name} as {kind}: {first_line(error).rstrip('.')}. "
        "It may be damaged or cut short; save or copy it again."
    )
