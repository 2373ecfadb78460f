"""A result file's text, without what terminals and logs add to it."""

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from perfgate.common import inputs
from perfgate.common.text import decoded, dig, portable
from perfgate.errors import PerfgateError

MOST_LINES = 5_000_000
"""Of what is read line by line, which takes far more memory than the text."""
_MOST_FALSE_STARTS = 200
_COLOUR = re.compile(r"\x1b(\[[0-9;?]*[ -/]*[@-~]|\(B)")
_ACTIONS_STAMP = re.compile(r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{7}Z ?", re.MULTILINE)
_JSON_START = re.compile(r'^[ \t]*+(?=(\[\s*+)?\{\s*+("|\Z)|\[\s*+\Z)', re.MULTILINE)


def _unpacked(data: bytes, origin: str) -> bytes:
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise PerfgateError(f"{origin} is a workbook or an archive. Save it as CSV, or unpack it.")
    inputs.check_size(len(data), origin, inputs.DATA_BYTES)
    return inputs.gunzip(data, origin) if data.startswith(b"\x1f\x8b") else data


def has_entries(document: Any, key: str | None, field: str) -> bool:
    """Whether the list under `key`, or the document itself, has an object with `field`."""
    entries = dig(document, key) if key else document
    return isinstance(entries, list) and any(isinstance(each, dict) and field in each for each in entries)


def text_at(document: Any, *keys: str) -> str | None:
    found = dig(document, *keys)
    return found if found and isinstance(found, str) else None


class Source:
    def __init__(self, data: bytes, origin: str, path: Path | None = None) -> None:
        self.origin, self.path = portable(origin), path
        text = decoded(_unpacked(data, origin)).replace("\r\n", "\n").replace("\r", "\n")
        # Files joined with `cat` have a BOM in the middle.
        text = _ACTIONS_STAMP.sub("", _COLOUR.sub("", text).replace("\ufeff", ""))
        self.text = inputs.without_half_pairs(text)
        self.damage: PerfgateError | None = None
        """Set by `documents`, if the text holds JSON that cannot be read."""

    @classmethod
    def of(cls, path: Path) -> "Source":
        return cls(inputs.load(path), str(path), path)

    def error(self, problem: str, line: int | None = None) -> PerfgateError:
        return PerfgateError(f"{self.origin}{f', line {line}' if line else ''}: {problem}")

    def cut_off(self, line: int | None) -> PerfgateError:
        return self.error(
            "the result is cut off or garbled. "
            "Check that the harness ran to its end, and write the file again.",
            line,
        )

    def lines(self) -> list[tuple[int, str]]:
        self.check_lines()
        return list(enumerate(self.text.split("\n"), 1))

    def check_lines(self) -> None:
        if self.text.count("\n") > MOST_LINES:
            raise self.error(f"there are more than {MOST_LINES:,} lines. Split it, or save fewer samples.")

    @cached_property
    def documents(self) -> list[Any]:
        """The JSON objects and lists that begin a line."""
        found, position, failures = [], 0, 0
        while failures < _MOST_FALSE_STARTS and (start := _JSON_START.search(self.text, position)):
            try:
                document, position = inputs.json_at(self.text, start.end())
                found.append(document)
            except json.JSONDecodeError as error:
                position, failures = max(error.pos, start.end() + 1), failures + 1
                self.damage = self.damage or self._damaged(error)
            except (RecursionError, ValueError) as error:
                line = self.text.count("\n", 0, start.end()) + 1
                raise self.error(f"{inputs.cause_of(error)}. Check the file.", line) from None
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
