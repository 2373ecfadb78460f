"""What earlier plans in this clone found out about single files.

The diffs from a profile's commit, and from the last benchmarked one, grow with every commit, but few of their
files differ from those of the plan before. Notes are found by the contents that they describe.
"""

import contextlib
import sys
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

from perfgate.common import documents, inputs
from perfgate.errors import PerfgateError

Note = TypeVar("Note")
_ANALYSIS = ("common", "diff", "languages", "model", "selection")


class AnalysisCache:
    """Losing it costs only time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._used: dict[str, msgspec.Raw] = {}
        self._has_news = False

    def read(self, key: str, kind: Callable[..., Note]) -> Note | None:
        if text := self._used.get(key) or self._stored.get(key):
            self._used[key] = text
            with contextlib.suppress(msgspec.DecodeError):
                note: Note = msgspec.json.decode(text, type=kind)
                return note
        return None

    def write(self, key: str, note: object) -> None:
        self._used[key], self._has_news = msgspec.Raw(msgspec.json.encode(note)), True

    def save(self) -> None:
        """Only the notes that were used are kept."""
        if self._has_news:
            with contextlib.suppress(PerfgateError):
                documents.write(self._path, msgspec.json.encode({_edition(): self._used}))

    @cached_property
    def _stored(self) -> dict[str, msgspec.Raw]:
        with contextlib.suppress(PerfgateError, msgspec.DecodeError, UnicodeError, RecursionError):
            if self._path.is_file():
                editions = msgspec.json.decode(
                    inputs.load(self._path), type=dict[str, dict[str, msgspec.Raw]]
                )
                return editions.get(_edition(), {})
        return {}


@cache
def _edition() -> str:
    """Notes hold only for the Python and the code that took them."""
    package = Path(__file__).parent.parent
    files = sorted(file for folder in _ANALYSIS for file in (package / folder).rglob("*.py"))
    return documents.digest([sys.version, [file.read_bytes() for file in files]])
