"""An #if in the middle of a declaration or an expression, which no grammar of C or C++ can follow."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LEXEME = re.compile(
    rb"""(?P<directive>^[ \t]*\#[ \t]*(?P<word>\w*)(?:\\\n|/\*.*?\*/|[^\n])*)"""
    rb"""|(?P<comment>//[^\n]*|/\*.*?\*/)"""
    rb"""|R"(?P<fence>\w*)\(.*?\)(?P=fence)"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|\S""",
    re.DOTALL | re.MULTILINE,
)
_ENDS_A_STATEMENT = (b";", b"{", b"}")


class Conditional(NamedTuple):
    start: int
    first_branch: tuple[int, int]
    end: int


def inside_constructs(source: bytes) -> Iterator[Conditional]:
    """Those that begin in mid-statement, or whose first branch ends there."""
    opened: list[tuple[re.Match[bytes], bool, list[int]]] = []
    is_between_statements, before_last = True, b""
    for lexeme in _LEXEME.finditer(source):
        word = lexeme["word"]
        if word is None and not lexeme["comment"]:
            is_label = lexeme[0] == b":" and before_last in (b"public", b"protected", b"private")
            is_between_statements, before_last = is_label or lexeme[0] in _ENDS_A_STATEMENT, lexeme[0]
        elif word in (b"if", b"ifdef", b"ifndef"):
            opened.append((lexeme, not is_between_statements, []))
        elif opened and word and word.startswith((b"el", b"endif")):
            start, is_inside, branch_ends = opened.pop()
            is_inside |= not (branch_ends or is_between_statements)
            branch_ends.append(lexeme.start())
            if word != b"endif":
                opened.append((start, is_inside, branch_ends))
            elif is_inside:
                yield Conditional(start.start(), (start.end(), branch_ends[0]), lexeme.end())


def with_first_branches(source: bytes, conditionals: list[Conditional]) -> bytes:
    """The rest of each is blanked out, so that all positions stay as they are."""
    text = bytearray(source)
    for start, (first, last), end in conditionals:
        for span in (slice(start, first), slice(last, end)):
            text[span] = re.sub(rb"[^\n]", b" ", text[span])
    return bytes(text)
