"""From a file's bytes to text."""

import codecs

from howsure.errors import HowsureError
from howsure.files.content import Content, check_size
from howsure.files.wording import setting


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
