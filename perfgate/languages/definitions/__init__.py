"""C, C++, Rust, Go and JavaScript files as definitions, each with the names that it gives and uses."""

import importlib
import posixpath
from functools import lru_cache

from perfgate.languages.definitions.definition import Definition, Parsed

__all__ = ["Definition", "Parsed", "is_header", "language_of", "parse"]

_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".h++", ".ipp", ".inl", ".tpp", ".tcc")
_LANGUAGES = {
    **dict.fromkeys((".c", ".cc", ".cpp", ".cxx", ".c++", *_HEADERS), "c"),
    **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
    ".rs": "rust",
    ".go": "go",
}
"""By suffix, the module that splits such a file."""


def language_of(path: str) -> str | None:
    return _LANGUAGES.get(posixpath.splitext(path)[1])


def is_header(path: str) -> bool:
    return path.endswith(_HEADERS)


@lru_cache(maxsize=256)
def parse(path: str, source: bytes) -> Parsed | None:
    """None for code that is nested too deeply."""
    splitter = importlib.import_module(f"{__name__}.{language_of(path)}").Splitter
    try:
        parsed: Parsed = splitter(path, source).split()
    except RecursionError:
        return None
    return parsed
