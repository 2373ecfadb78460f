"""Parsing two versions of a file without the bodies of the functions that they have in common.

Parsing is most of a plan's time, and an edit leaves most functions alone. A pattern guesses where their
bodies are, and each becomes `pass`. The parser confirms every guess, or else both versions are parsed whole.
"""

import ast
import re
from collections.abc import Collection, Iterator

from perfgate.languages.python import syntax, variables
from perfgate.languages.python.edit import Edit
from perfgate.languages.python.source import Source, analyse
from perfgate.languages.python.steps import Step

_FUNCTION = re.compile(
    rb"""^(?P<indent>[ \t]*+) (?:@.*+\n(?P=indent)){0,20}+ (?:async[ ])?def[ ]
    (?: (?=[^\#\n]*[(,][ ]*+[\#\n]) (?:(?![^\#\n]*:[ ]*+[\#\n]).*+\n){1,100}+ )?  # A signature of many lines.
    [^\#\n]*:[ ]*+(?:\#.*+)?\n
    (?P<body> (?: (?:[ \t]*+(?:\#.*+)?\n)*+ (?P=indent)[ \t].*+\n )++ )""",
    re.VERBOSE | re.MULTILINE,
)
_CLOSED = re.compile(
    rb"""(?: [^'"\#\\]++ | \#.*+
    | "{3}(?:[^"\\]++|\\(?s:.)|"(?!""))*+"{3} | "(?!"")(?:[^"\\\n]++|\\.)*+"
    | '{3}(?:[^'\\]++|\\(?s:.)|'(?!''))*+'{3} | '(?!'')(?:[^'\\\n]++|\\.)*+'
    )*+""",
    re.VERBOSE,
)
"""Code that ends outside any string. If it ends inside brackets, the rest of the file does not parse."""
_SHOWS_OUTSIDE = re.compile(rb"def\b(?<!\wdef)")
"""A body with this word may add to the file's functions."""


class _StrippedSource(Source):
    """Asked about a body that was left out, it parses the whole file after all."""

    def __init__(self, module: ast.Module, text: bytes, stubs: set[int]) -> None:
        super().__init__(module, text)
        self._text = text
        # An inner function shows in the steps of the outer one, and a compiled one in its own definition.
        self.stripped = {
            name: node
            for name, node in self.functions.items()
            if node.body[0].lineno in stubs
            and len(node.body) == 1
            and not syntax.is_compiled(node)
            and not _is_inner(name, self.functions)
        }

    def steps(self, function: str, cuts: Collection[str] = ()) -> Iterator[Step]:
        return (
            self._whole().steps(function, cuts)
            if function in self.stripped
            else super().steps(function, cuts)
        )

    def storage(self, function: str) -> dict[str, variables.Storage]:
        return self._whole().storage(function) if function in self.stripped else super().storage(function)

    def _whole(self) -> Source:
        if source := analyse(self._text):
            return source
        raise SyntaxError


def edit_of(old: bytes, new: bytes) -> Edit | None:
    """None if a version does not parse."""
    # A line that ends in CR alone would put the patterns out of step with the parser.
    texts = [text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") for text in (old, new)]
    found = [list(_FUNCTION.finditer(text)) for text in texts]
    in_new = {match[0] for match in found[1]}
    common = {match[0] for match in found[0] if match[0] in in_new and _can_be_left_out(match["body"])}
    if common and (
        (first := _strip(old, texts[0], [match for match in found[0] if match[0] in common]))
        and (second := _strip(new, texts[1], [match for match in found[1] if match[0] in common]))
    ):
        edit = Edit(first, second)
        is_unchanged = all(
            node in edit.untouched for side in (first, second) for node in side.stripped.values()
        )
        if is_unchanged and first.stripped.keys() == second.stripped.keys():
            return edit
    before, after = analyse(old), analyse(new)
    return Edit(before, after) if before and after else None


def _is_inner(name: str, functions: Collection[str]) -> bool:
    outer = name.rpartition(".")[0]
    return bool(outer) and (outer in functions or _is_inner(outer, functions))


def _can_be_left_out(body: bytes) -> bool:
    return not _SHOWS_OUTSIDE.search(body) and bool(_CLOSED.fullmatch(body))


def _strip(original: bytes, text: bytes, functions: list[re.Match[bytes]]) -> _StrippedSource | None:
    """Every line keeps its number."""
    parts, stubs, done, line = [], set(), 0, 0
    for match in functions:
        start, end = match.span("body")
        line += text.count(b"\n", done, end)
        stubs.add(line)
        parts += [text[done:start], b"\n" * (text.count(b"\n", start, end) - 1), match["indent"], b" pass\n"]
        done = end
    module = syntax.parse(b"".join([*parts, text[done:]]))
    source = module and _StrippedSource(module, original, stubs)
    return source if source and len(source.stripped) == len(stubs) else None
