"""What earlier plans in this clone found out about single files.

The diffs from a profile's commit, and from the last benchmarked one, grow with every commit, but few of their
files differ from those of the plan before. Entries are keyed by the contents that they describe.
"""

import contextlib
import os
import sys
import zlib
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

import perfgate
from perfgate.common import documents, inputs
from perfgate.errors import PerfgateError

Entry = TypeVar("Entry")


class AnalysisCache:
    """Losing it costs only time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._used: dict[str, msgspec.Raw] = {}
        self._is_changed = False

    def read(self, key: str, kind: Callable[..., Entry]) -> Entry | None:
        if text := self._used.get(key) or self._stored.get(key):
            self._used[key] = text
            with contextlib.suppress(msgspec.DecodeError):
                entry: Entry = msgspec.json.decode(text, type=kind)
                return entry
        return None

    def write(self, key: str, entry: object) -> None:
        self._used[key], self._is_changed = msgspec.Raw(msgspec.json.encode(entry)), True

    def save(self) -> None:
        """Only the entries that were used are kept."""
        if self._is_changed:
            with contextlib.suppress(PerfgateError):
                documents.write(self._path, msgspec.json.encode({_code_version(): self._used}))

    @cached_property
    def _stored(self) -> dict[str, msgspec.Raw]:
        with contextlib.suppress(PerfgateError, msgspec.DecodeError, UnicodeError, RecursionError):
            if self._path.is_file():
                by_version = msgspec.json.decode(
                    inputs.load(self._path), type=dict[str, dict[str, msgspec.Raw]]
                )
                return by_version.get(_code_version(), {})
        return {}


@cache
def _code_version() -> str:
    """Entries hold only for the Python and the perfgate that wrote them. A version number misses edits."""
    checksum = 0
    for folder, subfolders, names in os.walk(os.path.dirname(perfgate.__file__)):
        subfolders[:] = sorted(name for name in subfolders if name != "__pycache__")
        for name in sorted(names):
            if name.endswith(".py"):
                with open(f"{folder}/{name}", "rb", buffering=0) as file:
                    checksum = zlib.crc32(file.read(), checksum)
    return documents.digest([sys.version, checksum])
