"""Outlines of Cython files, by their indentation."""

import re
from functools import lru_cache

from perfgate.languages.changes import ParsedChange, between
from perfgate.languages.outline import Function, Outline, Statement, fingerprint, unique_name

_CLASS = re.compile(r"(?:cdef\s+(?:public\s+|api\s+)*)?(?:cpp)?class\s+(\w+)")
_FUNCTION = re.compile(r"(?:async\s+def|c?p?def)\s[^=#]*?(\w+)\s*\((?![^()]*\)\s*\w+\s*\()")
_BRANCH = re.compile(r"\b(if|elif|for|while|except|and|or)\b")
_CALL = re.compile(r"([\w.]+)\(")
_COMMENT = re.compile(r"#(?!\s*(cython|distutils):)")
"""But for a directive to the compiler."""

Line = tuple[int, str]


@lru_cache(maxsize=256)
def outline(path: str, source: bytes) -> Outline:
    numbered = enumerate(source.decode(errors="surrogateescape").splitlines(), 1)
    lines = [(number, text.rstrip()) for number, text in numbered if text.strip()]
    lines = [line for line in lines if not _COMMENT.match(line[1].lstrip())]
    functions, outside, taken = {}, [], dict[str, int]()
    classes: list[tuple[int, str]] = []
    at = 0
    while at < len(lines):
        number, text = lines[at]
        classes = [each for each in classes if each[0] < _indent(text)]
        found, block = _FUNCTION.match(text.lstrip()), _block(lines, at)
        # A declaration has no line that ends in a colon.
        if found and any(each.partition("#")[0].rstrip().endswith(":") for _, each in block):
            name = unique_name(".".join([*(name for _, name in classes), found[1]]), taken)
            functions[name] = _function(name, block)
            at += len(block)
            continue
        if named := _CLASS.match(text.lstrip()):
            classes.append((_indent(text), named[1]))
        outside.append(Statement(fingerprint(text), number))
        at += 1
    return Outline(functions, outside, fingerprint("\n".join(text for _, text in lines)))


def compare(path: str, old: bytes, new: bytes) -> ParsedChange:
    return ParsedChange(between(outline(path, old), outline(path, new)))


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def _block(lines: list[Line], start: int) -> list[Line]:
    """A line with those that are indented under it. A long signature may close at its own level."""
    end, indent = start + 1, _indent(lines[start][1])
    while end < len(lines) and (_indent(lines[end][1]) > indent or lines[end][1].lstrip().startswith(")")):
        end += 1
    return lines[start:end]


def _function(name: str, block: list[Line]) -> Function:
    text = "\n".join(each for _, each in block)
    return Function(
        name=name,
        line=block[0][0],
        last_line=block[-1][0],
        length=len(text.split()),
        complexity=1 + len(_BRANCH.findall(text)),
        coupling=len(set(_CALL.findall(text))) - 1,
        fingerprint=fingerprint(text),
        statements=tuple((fingerprint(each), number) for number, each in block),
    )
