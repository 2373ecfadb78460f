"""One definition in a source file."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from perfgate.languages.outline import Function, Outline, Statement, fingerprint

Kind = Literal["function", "value", "directive", "action"]
"""A value matters through its names. A directive matters to its file, and an action to the program."""

_TOKEN = re.compile(r"\w+|[-+&|]{2}|\S")
WORD = re.compile(r"(?<![\w$])(?:[^\W\d]|\$)[\w$]*")
_CALL = re.compile(r"(\w+)\s*(?:(?:::)?<[^()<>;]*>\s*)?\(")
_BRANCH = re.compile(r"\b(?:if|for|while|case|catch|match)\b|&&|\|\||\?")
_CONDITION = re.compile(_BRANCH.pattern + r"|\belse\b|=>|\|")
_LOOP = re.compile(
    r"\b(?:for|while|loop|goto)\b(?!\s*\(\s*(?:0|false)\s*\))"
    r"|\.(?:fold|for_each|sum|product|count|collect|sort\w*)\s*[(:]"
)
_NOT_CALLS = {"if", "for", "while", "switch", "catch", "return", "sizeof", "func", "function"}


@dataclass(eq=False)
class Definition:
    name: str
    kind: Kind
    defines: set[str]
    line: int
    last_line: int
    code: str
    """Line for line, without comments and without the functions defined inside."""
    exact: str
    """All that makes it what it is: its conditions, its code, and the signatures of those functions."""
    body_start: int = 0
    """In `code`."""
    body_span: tuple[tuple[int, ...], tuple[int, ...]] | None = None
    """Where its body starts and ends in the file, each as a row and a column in bytes, from 0."""
    also_mentions: frozenset[str] = frozenset()
    """Names that are not spelled out in its code. They may hold `*`."""
    is_private: bool = False
    """Only its own file can name it."""

    @cached_property
    def fingerprint(self) -> bytes:
        return digest(self.exact)

    @cached_property
    def signature(self) -> bytes:
        return digest(self.code[: self.body_start])

    @cached_property
    def skeleton(self) -> bytes:
        """Equal for functions that a compiler may merge."""
        return digest(WORD.sub("x", self._body))

    @cached_property
    def mentions(self) -> dict[int, set[str]]:
        """By line."""
        lines = enumerate(self.code.split("\n"), self.line)
        found = {number: set(words) for number, text in lines if (words := WORD.findall(text))}
        return found | {0: set(self.also_mentions)}

    def always_calls(self, line: int) -> set[str]:
        """The functions that a line calls whenever it runs."""
        text = self._lines[line - self.line] if line else ""
        return set() if _CONDITION.search(text) else set(_CALL.findall(text))

    @cached_property
    def _lines(self) -> list[str]:
        return self.code.split("\n")

    @property
    def _body(self) -> str:
        return self.code[self.body_start :]

    @cached_property
    def callees(self) -> set[str]:
        return set(_CALL.findall(self._body)) - _NOT_CALLS

    @cached_property
    def can_vanish(self) -> bool:
        """Whether a compiler is likely to replace a call by its result, and leave no instruction of it."""
        is_constant = re.search(r"\bconst(expr|eval|\s+(unsafe\s+)?fn)\b", self.code[: self.body_start])
        recurs = any(
            re.search(rf"(?<![\w.:>]){name}\s*\(", self._body) for name in self.callees & self.defines
        )
        return bool(is_constant) or not (recurs or _LOOP.search(self._body))

    def as_function(self) -> Function:
        return Function(
            name=self.name,
            line=self.line,
            last_line=self.last_line,
            length=len(_TOKEN.findall(self.code)),
            complexity=1 + len(_BRANCH.findall(self._body)),
            coupling=len(self.callees - self.defines),
            fingerprint=self.fingerprint,
            statements=tuple(
                (digest(text), number) for number, text in enumerate(self._lines, self.line) if text.strip()
            ),
        )


@dataclass(eq=False)
class Parsed:
    definitions: list[Definition]
    exact: str

    @cached_property
    def fingerprint(self) -> bytes:
        return digest(self.exact)

    def outline(self, other: "Parsed | None" = None) -> Outline:
        """Without the functions that are the same in another version."""
        others = other.definitions if other else []
        same = {(each.name, each.exact) for each in others if each.kind == "function"}
        functions = {
            each.name: each.as_function()
            for each in self.definitions
            if each.kind == "function" and (each.name, each.exact) not in same
        }
        outside = [
            Statement(each.fingerprint, each.line, each.name)
            for each in self.definitions
            if each.kind != "function"
        ]
        return Outline(functions, outside, self.fingerprint)

    def at(self, line: int) -> list[Definition]:
        """The innermost definitions that hold a line. Several may share one."""
        return self._by_line.get(line, [])

    @cached_property
    def _by_line(self) -> dict[int, list[Definition]]:
        found: dict[int, list[Definition]] = {}
        for each in sorted(self.definitions, key=lambda each: each.line - each.last_line):
            for line in range(each.line, each.last_line + 1):
                is_inside = each.kind == "function" and each.line < line < each.last_line
                found[line] = [each, *(() if is_inside else found.get(line, ()))]
        return found


def digest(code: str) -> bytes:
    return fingerprint("\0".join(_TOKEN.findall(code)))
