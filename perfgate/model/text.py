"""Small helpers for words and for names that come from outside."""

import os
import re
from collections.abc import Iterable
from typing import Any


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Iterable[str], limit: int = 3) -> str:
    listed = list(names)
    more = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more


def portable(path: str | bytes) -> str:
    """A file name that JSON can hold, even if it is not UTF-8."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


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
