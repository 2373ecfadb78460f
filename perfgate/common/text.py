"""Small helpers for words and for names that come from outside."""

import codecs
import json
import os
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

_AS_WINDOWS = "perfgate.cp1252"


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
    from packaging.utils import canonicalize_name  # Slow to import, and most plans compare no packages.

    return canonicalize_name(name)


def dig(document: Any, *keys: str) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def decoded(data: bytes, *, strict: bool = False) -> str:
    """Text as editors and PowerShell save it: UTF-8 or UTF-16, with or without a BOM.

    Anything else raises UnicodeError if `strict`, and is otherwise read as Windows would have saved it.
    """
    # A statistical detector takes a UTF-8 log with one stray byte for Windows-1252, and garbles all of it.
    return data.decode(json.detect_encoding(data), "strict" if strict else _AS_WINDOWS)


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    stray = error.object[error.start : error.end]
    return stray.decode("cp1252", "replace") if error.encoding == "utf-8" else "\ufffd", error.end


codecs.register_error(_AS_WINDOWS, _as_windows)


def without_parameters(name: str) -> str:
    """A benchmark's name, less what names one case of it: `(1, 'a')`, `[1-a]`, `/64` or `/size=2`."""
    return re.sub(
        r"(?<=.)(\(.*\)|\[.*\]|(/(\d[^/]*|[^/:]*[=:]\w[^/:]*))+)$", "", name, count=1, flags=re.DOTALL
    )
