"""Outlines of every other language that lizard knows."""

import contextlib
import io
import posixpath
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

from perfgate.languages.changes import ParsedChange, between
from perfgate.languages.outline import EMPTY, Function, Outline, Statement, fingerprint, unique_name

_DIRECTIVE = re.compile(r"//(go:|export |\s*\+build)|#!|!\$|/\*\+")
"""Comments that a compiler acts on."""
_NOT_CALLS = ("if", "for", "while", "switch", "catch", "return", "sizeof")
NEVER_CODE = {
    *("", ".md", ".rst", ".txt", ".adoc", ".toml", ".lock", ".json", ".yml", ".yaml", ".cfg", ".ini", ".in"),
    *(".csv", ".xml", ".svg", ".png", ".jpg", ".gif", ".ipynb", ".pyi", ".typed", ".mod", ".sum"),
}
"""Common suffixes about which lizard need not be asked: loading it takes longer than the rest of a plan."""
_INDENTATION_MATTERS = (".gd", ".fs", ".fsx", ".fsi")


def knows(path: str) -> bool:
    suffix = posixpath.splitext(path)[1]
    return suffix not in NEVER_CODE and _reader(suffix) is not None


@cache
def _reader(suffix: str) -> Any:
    from lizard_languages import get_reader_for

    return get_reader_for(f"file{suffix}")


@lru_cache(maxsize=256)
def outline(path: str, source: bytes) -> Outline | None:
    import lizard

    # Latin-1 would also do: all that matters is that different bytes stay different.
    text = source.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            # lizard stops reading at these words.
            found = lizard.analyze_file.analyze_source_code(path, text.replace("GENERATED CODE", "generated"))
        tokens = list(_tokens(_reader(posixpath.splitext(path)[1])(lizard.FileInfoBuilder(path)), text, path))
    except Exception:  # lizard's state machines fail in many ways on broken code.
        return None
    owners: dict[int, int] = {}
    spans = sorted(found.function_list, key=lambda each: (each.start_line, -each.end_line))
    for index, span in enumerate(spans):
        owners |= dict.fromkeys(range(span.start_line, span.end_line + 1), index)
    bodies: list[list[str]] = [[] for _ in spans]
    outside = []
    for token, line in tokens:
        if line in owners:
            bodies[owners[line]].append(token)
        else:
            outside.append(Statement(fingerprint(token), line))
    functions, taken = {}, dict[str, int]()
    for span, body in zip(spans, bodies, strict=True):
        name = unique_name(span.name, taken)
        callees = {word for word, following in pairwise(body) if following == "(" and word.isidentifier()}
        functions[name] = Function(
            name=name,
            line=span.start_line,
            last_line=span.end_line,
            length=len(body),
            complexity=span.cyclomatic_complexity,
            coupling=len(callees - {span.unqualified_name, *_NOT_CALLS}),
            fingerprint=fingerprint("\0".join(body)),
        )
    return Outline(functions, outside, fingerprint("\0".join(token for token, _ in tokens)))


def compare(path: str, old: bytes, new: bytes) -> ParsedChange | None:
    before, after = (outline(path, text) if text else EMPTY for text in (old, new))
    return ParsedChange(between(before, after)) if before and after else None


def _tokens(reader: Any, text: str, path: str) -> Iterator[tuple[str, int]]:
    """The tokens that are code, each with its line."""
    line, position, last_line = 1, 0, 0
    for token in map(str, reader.generate_tokens(text)):
        if not token.strip():
            continue
        start = text.find(token, position)
        if start >= 0:
            skipped = text[position:start]
            line += skipped.count("\n")
            # Whatever the tokeniser dropped may be code, such as the markup around a script.
            yield from ((word, line) for word in skipped.split())
            position = start + len(token)
        if reader.get_comment_from_token(token) is None or _DIRECTIVE.match(token):
            if line != last_line and path.endswith(_INDENTATION_MATTERS):
                yield text[text.rfind("\n", 0, start) + 1 : start], line
            yield token.strip(), line
            last_line = line
        line += token.count("\n") if start >= 0 else 0
    yield from ((word, line) for word in text[position:].split())
