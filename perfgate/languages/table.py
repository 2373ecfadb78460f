"""The languages, and the reader of each. A reader is imported when a file first needs it."""

import importlib
from functools import lru_cache
from typing import NamedTuple, Protocol, cast

from perfgate.languages import by_lizard
from perfgate.languages.changes import ParsedChange
from perfgate.languages.outline import Outline


class Reader(Protocol):
    """A module that reads source files. Its functions return None for code that does not parse."""

    def outline(self, path: str, source: bytes) -> Outline | None: ...

    def compare(self, path: str, old: bytes, new: bytes) -> ParsedChange | None: ...


class Language(NamedTuple):
    name: str
    """As profiles store it."""
    suffixes: tuple[str, ...]
    reader: str = "definitions"
    """A module of this package. `definitions` uses the `Splitter` in `definitions/<name>.py`."""
    headers: tuple[str, ...] = ()
    """The suffixes of files that other files include."""


LANGUAGES = (
    Language("python", (".py", ".pyw"), reader="python.reader"),
    # C and C++ share their headers, so they count as one language.
    Language(
        "c",
        (".c", ".cc", ".cpp", ".cxx", ".c++"),
        headers=(".h", ".hh", ".hpp", ".hxx", ".h++", ".ipp", ".inl", ".tpp", ".tcc"),
    ),
    Language("cython", (".pyx",), reader="cython", headers=(".pxd", ".pxi")),
    Language("rust", (".rs",)),
    Language("go", (".go",)),
    # TypeScript runs as JavaScript, and each imports the other.
    Language("javascript", (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")),
)
_BY_SUFFIX = {suffix: each for each in LANGUAGES for suffix in (*each.suffixes, *each.headers)}


def language_for(path: str) -> Language | None:
    """None for a file that is not source, or that only lizard can read."""
    return _BY_SUFFIX.get(path[path.rfind(".") :])


def is_python(path: str) -> bool:
    language = language_for(path)
    return language is not None and language.name == "python"


def is_javascript(path: str) -> bool:
    """TypeScript too."""
    language = language_for(path)
    return language is not None and language.name == "javascript"


def may_be_in_an_extension(path: str) -> bool:
    """Whether modules for Python are compiled from a file's language."""
    language = language_for(path)
    return language is not None and language.name in ("c", "cython", "rust")


def is_source(path: str) -> bool:
    return language_for(path) is not None or by_lizard.knows(path)


@lru_cache(maxsize=256)
def outline_of(path: str, source: bytes) -> Outline | None:
    return _reader(path).outline(path, source)


@lru_cache(maxsize=256)
def change_of(path: str, old: bytes, new: bytes) -> ParsedChange | None:
    """Cached, as the diffs of one check have many edits in common."""
    return _reader(path).compare(path, old, new)


def _reader(path: str) -> Reader:
    if language := language_for(path):
        return cast(Reader, importlib.import_module(f"perfgate.languages.{language.reader}"))
    return by_lizard
