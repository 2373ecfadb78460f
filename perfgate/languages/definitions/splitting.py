"""What the languages share in turning a syntax tree into definitions."""

import importlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from perfgate.languages.definitions.definition import WORD, Definition, Kind, Parsed
from perfgate.languages.outline import unique_name

KEYWORDS = {
    *("char", "const", "define", "double", "else", "endif", "extern", "float", "for", "if", "include"),
    *("inline", "int", "long", "return", "short", "signed", "sizeof", "static", "struct", "typedef"),
    *("unsigned", "using", "void", "volatile", "while"),
}
"""Common words that no definition gives."""
_VISIBLE_SPACE = bytes.maketrans(b" \t\n", b"\1\2\3")
_BLANK = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


@cache
def _grammar(name: str) -> Language:
    """A package with several grammars is named as `package.grammar`."""
    package, _, grammar = name.partition(".")
    module = importlib.import_module(f"tree_sitter_{package}")
    return Language(getattr(module, f"language_{grammar}" if grammar else "language")())


@cache
def _query(grammar: str, types: tuple[str, ...]) -> Query:
    known = [name for name in types if _grammar(grammar).id_for_node_kind(name, True)]
    return Query(_grammar(grammar), "[" + " ".join(f"({name})" for name in known) + "] @found")


class BaseSplitter(ABC):
    grammar: str
    comments: tuple[str, ...] = ("comment",)
    strings: tuple[str, ...]
    """Nodes in which white space counts."""
    plain_strings: tuple[str, ...] = ()

    def __init__(self, path: str, source: bytes) -> None:
        self.path = path
        self.source = source.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        self._definitions: list[Definition] = []
        self._taken: dict[str, int] = {}

    def split(self) -> Parsed:
        self.root = self.parse()
        # Both keep the source's length, so that the nodes' positions hold in them.
        self._code, self._exact = bytearray(self.source), bytearray(self.source)
        for node in self.find(self.strings):
            span = slice(node.start_byte, node.end_byte)
            self._exact[span] = self.source[span].translate(_VISIBLE_SPACE)
            if self.names_nothing(node):
                self._code[span] = self.source[span].translate(_BLANK)
        for node in self.find(self.comments):
            if not self.is_directive(node):
                span = slice(node.start_byte, node.end_byte)
                self._code[span] = self._exact[span] = self.source[span].translate(_BLANK)
        self.walk()
        return Parsed(sorted(self._definitions, key=lambda each: each.line), _decoded(self._exact))

    def parse(self) -> Node:
        return self.tree_of(self.source)

    def tree_of(self, text: bytes) -> Node:
        return Parser(_grammar(self.grammar)).parse(text).root_node

    @abstractmethod
    def walk(self) -> None:
        """Call `define` for all that the file holds."""

    def names_nothing(self, string: Node) -> bool:
        return string.type in self.plain_strings

    def is_directive(self, comment: Node) -> bool:
        return False

    def find(self, types: tuple[str, ...], within: Node | None = None) -> list[Node]:
        found = QueryCursor(_query(self.grammar, types)).captures(within or self.root).get("found", [])
        return sorted(found, key=lambda node: (node.start_byte, -node.end_byte))

    def text(self, node: Node | None) -> str:
        return _decoded(self.source[node.start_byte : node.end_byte]) if node else ""

    def field(self, node: Node, name: str) -> str:
        return self.text(node.child_by_field_name(name))

    def words(self, node: Node | None) -> set[str]:
        return set(WORD.findall(_decoded(self._code[node.start_byte : node.end_byte]))) if node else set()

    def header(self, node: Node) -> str:
        """Its code up to its body."""
        body = node.child_by_field_name("body")
        return _decoded(self._exact[node.start_byte : body.start_byte if body else node.end_byte])

    def items(self, node: Node | None) -> Iterator[Node]:
        children = node.named_children if node else ()
        return (each for each in children if each.type not in self.comments or self.is_directive(each))

    def define(
        self,
        node: Node,
        kind: Kind,
        name: str = "",
        defines: Iterable[str] = (),
        *,
        context: str = "",
        body: Node | None = None,
        members: Sequence[Node] = (),
        with_signatures: bool = True,
        is_private: bool = False,
        also_mentions: Iterable[str] = (),
    ) -> None:
        """`context` is what governs it from outside. `members` are functions inside, defined apart."""
        start = node.start_byte
        code, exact = self._code[start : node.end_byte], self._exact[start : node.end_byte]
        for member in members:
            span = slice(member.start_byte - start, member.end_byte - start)
            code[span] = exact[span] = code[span].translate(_BLANK)
        signatures = [self.header(member) for member in members if with_signatures]
        self._definitions.append(
            Definition(
                name=unique_name(name, self._taken) if name else "",
                kind=kind,
                defines=set(defines),
                line=node.start_point[0] + 1,
                # A preprocessor line ends after its line break.
                last_line=node.end_point[0] + (1 if node.end_point[1] else 0),
                code=_decoded(code),
                exact="\n".join([context, _decoded(exact), *signatures]),
                body_start=len(_decoded(code[: body.start_byte - start])) if body else 0,
                body_span=((*body.start_point,), (*body.end_point,)) if body else None,
                also_mentions=frozenset([*WORD.findall(context), *also_mentions]),
                is_private=is_private,
            )
        )

    def define_unknown(self, node: Node, context: str = "") -> None:
        """Code that the grammar cannot make out may define any name in it."""
        names = self.words(node) - KEYWORDS
        self.define(node, "value" if names else "directive", defines=names, context=context)


def without_arguments(name: str) -> str:
    """A type or a function without its template arguments and spaces."""
    while (shorter := re.sub(r"(?<!operator)<[^<>]*>|(?<=\w)(?<!operator)\[[^][]*\]", "", name)) != name:
        name = shorter
    return "".join(name.split())


def _decoded(data: bytes | bytearray) -> str:
    return data.decode("utf-8", "backslashreplace")
