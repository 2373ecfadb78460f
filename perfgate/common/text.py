"""Small helpers for words and for names that come from outside."""

import os
import re
import unicodedata
from collections.abc import Iterable
from typing import Any


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Iterable[str], limit: int = 3) -> str:
    listed = list(names)
    more = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more


def width_of(text: str) -> int:
    """In the columns of a terminal."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def portable(path: str | bytes) -> str:
    """A file name that JSON can hold, even if it is not UTF-8."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def is_hash(text: str | None) -> bool:
    """Whether it could be a commit's id, whole or cut short."""
    return bool(text and re.fullmatch(r"[0-9a-f]{7,64}", text))


def short(commit: str | None) -> str:
    """A whole id, cut short. A history may call its commits anything else, which stays."""
    return commit[:10] if commit and len(commit) >= 40 and is_hash(commit) else commit or ""


def lies_in(path: str, folder: str) -> bool:
    """Whether a repository path is `folder` or under it."""
    return folder in ("", ".") or path == folder or path.startswith(folder + "/")


def canonical(name: str) -> str:
    """A package's name, however it was spelled."""
    return re.sub(r"[-_.]+", "-", name).lower()


def dig(document: Any, *keys: str) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def decoded(data: bytes, *, strict: bool = False) -> str:
    """Text as editors and PowerShell save it: UTF-8 or UTF-16, with or without a BOM.

    Anything else raises UnicodeError if `strict`, and is otherwise read as Windows would have saved it.
    """
    errors = "strict" if strict else "replace"
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        return data.decode("utf-16", errors)
    if b"\0" in data[:4]:
        return data.decode("utf-16-be" if data[:1] == b"\0" else "utf-16-le", errors)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        if strict:
            raise
    # Byte by byte, so that one stray byte in a log does not garble its UTF-8.
    text = data.decode("utf-8-sig", "surrogateescape")
    return text.translate(
        {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}
    )
