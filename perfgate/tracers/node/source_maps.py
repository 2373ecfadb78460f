"""Source maps, as ECMA-426 defines them."""

import base64
import json
import os
import re
import string
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

_LINK = re.compile(r"^[ \t]*//[#@] ?sourceMappingURL=(\S+)", re.MULTILINE)
_DIGITS = {digit: value for value, digit in enumerate(f"{string.ascii_uppercase}{string.ascii_lowercase}")}
_DIGITS |= {digit: 52 + value for value, digit in enumerate(f"{string.digits}+/")}


class Position(NamedTuple):
    """Both count from 0, and columns count UTF-16 units."""

    row: int
    column: int


class Mapping(NamedTuple):
    generated: Position
    source: int
    original: Position


class SourceMap(NamedTuple):
    sources: list[str]
    """As absolute paths, where they are files."""
    contents: list[str | None]
    mappings: list[Mapping]
    file: str
    """Empty if the map is inside its script."""


def path_of(url: str) -> str:
    return unquote(urlsplit(url).path) if url.startswith("file:") else url


def linked_from(text: str, script: str) -> SourceMap | None:
    """The map of a script with this text and path. None if it has none that can be read."""
    if not (links := _LINK.findall(text)):
        return None
    link, file = links[-1], ""
    try:
        if link.startswith("data:"):
            kind, _, data = link.partition(",")
            document = json.loads(base64.b64decode(data) if kind.endswith(";base64") else unquote(data))
        else:
            file = os.path.join(os.path.dirname(script), unquote(path_of(link)))
            document = json.loads(Path(file).read_bytes())
        return _parsed(document, os.path.dirname(file or script), file)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def _parsed(document: dict[str, Any], folder: str, file: str) -> SourceMap:
    root = os.path.join(folder, path_of(document.get("sourceRoot") or ""))
    # webpack names a source by a URL of its own, with the path from the project's folder.
    names = (re.sub(r"^webpack://[^/]*/", "", each or "") for each in document["sources"])
    sources = [os.path.normpath(os.path.join(root, path_of(name))) for name in names]
    contents = [*(document.get("sourcesContent") or ()), *(None for _ in sources)][: len(sources)]
    mappings = [each for each in _mappings(document["mappings"]) if 0 <= each.source < len(sources)]
    return SourceMap(sources, contents, sorted(mappings), file)


def _mappings(encoded: str) -> Iterator[Mapping]:
    source = original_row = original_column = 0
    for row, line in enumerate(encoded.split(";")):
        column = 0
        for segment in filter(None, line.split(",")):
            step, *origin = _numbers(segment)
            column += step
            if origin:
                source += origin[0]
                original_row += origin[1]
                original_column += origin[2]
                yield Mapping(Position(row, column), source, Position(original_row, original_column))


def _numbers(segment: str) -> Iterator[int]:
    """Base64 VLQ: five bits a digit, with the sign in the lowest."""
    value = shift = 0
    for digit in map(_DIGITS.__getitem__, segment):
        value |= (digit & 31) << shift
        shift += 5
        if digit < 32:
            yield -(value >> 1) if value & 1 else value >> 1
            value = shift = 0
