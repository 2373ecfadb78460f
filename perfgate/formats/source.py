"""A result file's text, without what terminals and logs add to it."""

import gzip
import io
import json
import re
import zlib
from functools import cached_property
from pathlib import Path
from typing import Any

from perfgate.errors import PerfgateError
from perfgate.model.text import decoded, dig

MAX_BYTES = 512 * 2**20
"""For one file, once unpacked."""
_MAX_FALSE_STARTS = 200
_COLOUR = re.compile(r"\x1b(\[[0-9;?]*[ -/]*[@-~]|\(B)")
_ACTIONS_STAMP = re.compile(r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{7}Z ?", re.MULTILINE)
_SURROGATES = re.compile(r"(\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)
_JSON_START = re.compile(r'^[ \t]*(?=(\[\s*)?\{\s*("|\Z)|\[\s*\Z)', re.MULTILINE)


def load(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = b"" if path.stat().st_size > MAX_BYTES else file.read(MAX_BYTES + 1)
            _check_size(max(len(data), path.stat().st_size), str(path))
            return data
    except OSError as error:
        raise PerfgateError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _check_size(size: int, origin: str) -> None:
    if size > MAX_BYTES:
        raise PerfgateError(
            f"{origin} holds more than {MAX_BYTES // 2**20} MiB. Split it, or save fewer samples."
        )


def _unpacked(data: bytes, origin: str) -> bytes:
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise PerfgateError(f"{origin} is a workbook or an archive. Save it as CSV, or unpack it.")
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise PerfgateError(f"{origin} is a cut-off or damaged gzip file. Copy or write it again.") from None
    _check_size(len(data), origin)
    return data


def has_entries(document: Any, key: str | None, field: str) -> bool:
    """Whether the list under `key`, or the document itself, has an object with `field`."""
    entries = dig(document, key) if key else document
    return isinstance(entries, list) and any(isinstance(each, dict) and field in each for each in entries)


def text_at(document: Any, *keys: str) -> str | None:
    found = dig(document, *keys)
    return found or None if isinstance(found, str) else None


class Source:
    def __init__(self, data: bytes, origin: str, path: Path | None = None) -> None:
        self.origin, self.path = origin, path
        text = decoded(_unpacked(data, origin)).replace("\r\n", "\n").replace("\r", "\n")
        # Files joined with `cat` have a BOM in the middle.
        self.text = _ACTIONS_STAMP.sub("", _COLOUR.sub("", text).replace("\ufeff", ""))
        # JSON may spell half of a pair, which no output could hold.
        self.text = _SURROGATES.sub(lambda found: found[1] or "\ufffd", self.text)
        self.damage: PerfgateError | None = None
        """Set by `documents`, if the text holds JSON that cannot be read."""

    def error(self, problem: str, line: int | None = None) -> PerfgateError:
        return PerfgateError(f"{self.origin}{f', line {line}' if line else ''}: {problem}")

    def cut_off(self, line: int | None) -> PerfgateError:
        return self.error(
            "the result is cut off or garbled. "
            "Check that the harness ran to its end, and write the file again.",
            line,
        )

    def lines(self) -> list[tuple[int, str]]:
        return list(enumerate(self.text.split("\n"), 1))

    @cached_property
    def documents(self) -> list[Any]:
        """The JSON objects and lists that begin a line."""
        found, position, failures = [], 0, 0
        decoder = json.JSONDecoder()
        while failures < _MAX_FALSE_STARTS and (start := _JSON_START.search(self.text, position)):
            try:
                document, position = decoder.raw_decode(self.text, start.end())
                found.append(document)
            except json.JSONDecodeError as error:
                position, failures = max(error.pos, start.end() + 1), failures + 1
                self.damage = self.damage or self._damaged(error)
            except (RecursionError, ValueError):
                line = self.text.count("\n", 0, start.end()) + 1
                raise self.error(
                    "the JSON is nested too deeply, or has an endless number. Check the file.", line
                ) from None
        return found

    def _damaged(self, error: json.JSONDecodeError) -> PerfgateError:
        if "\n" not in self.text[error.pos :].strip():
            return self.error(
                f"the JSON is cut off or damaged at column {error.colno} ({error.msg}). "
                "Check that the harness ran to its end, and write the file again.",
                error.lineno,
            )
        return self.error(
            f"the JSON is damaged at column {error.colno} ({error.msg}). "
            "Have the harness write to a file of its own, apart from other output.",
            error.lineno,
        )
