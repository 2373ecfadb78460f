"""C, C++, Rust, Go, JavaScript and TypeScript as definitions, each with the names that it gives and uses."""

import importlib
from functools import lru_cache

from perfgate.languages.changes import ParsedChange, between
from perfgate.languages.definitions.definition import Definition, Parsed
from perfgate.languages.outline import Outline
from perfgate.languages.table import language_for

__all__ = ["Definition", "Parsed", "compare", "is_header", "language_of", "outline", "parse"]


def language_of(path: str) -> str | None:
    """The name of a file's language, if it is one that is split into definitions."""
    language = language_for(path)
    return language.name if language and language.reader == "definitions" else None


def is_header(path: str) -> bool:
    language = language_for(path)
    return language is not None and path.endswith(language.headers)


@lru_cache(maxsize=256)
def parse(path: str, source: bytes) -> Parsed | None:
    """None for code that is nested too deeply."""
    splitter = importlib.import_module(f"{__name__}.{language_of(path)}").Splitter
    try:
        parsed: Parsed = splitter(path, source).split()
    except RecursionError:
        return None
    return parsed


def outline(path: str, source: bytes) -> Outline | None:
    parsed = parse(path, source)
    return parsed.outline() if parsed else None


def compare(path: str, old: bytes, new: bytes) -> ParsedChange | None:
    before, after = parse(path, old), parse(path, new)
    return ParsedChange(between(before.outline(after), after.outline(before))) if before and after else None
