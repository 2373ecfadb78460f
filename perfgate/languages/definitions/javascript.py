"""JavaScript and TypeScript. A named function stands alone at any depth, as libraries sit in closures.

Types count as code, since decorators and some compilers turn them into it.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator

from tree_sitter import Node

from perfgate.languages.definitions.definition import WORD, Kind
from perfgate.languages.definitions.splitting import BaseSplitter

_DECLARED = ("function_declaration", "generator_function_declaration", "method_definition")
_EXPRESSIONS = ("function_expression", "generator_function", "arrow_function")
_BINDERS = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
}
_EFFECTS = (
    *("call_expression", "new_expression", "await_expression", "assignment_expression"),
    *("update_expression", "augmented_assignment_expression", "class_static_block"),
)
_STEERS_A_TOOL = re.compile(r"[@#]__\w+__|@jsx|@vitest-environment|@vite-ignore")
_LOOKS_UP_ANY = re.compile(r"\bimport\s*[*(]|\beval\s*\(")


class Splitter(BaseSplitter):
    plain_strings = ("string", "regex")
    strings = (*plain_strings, "template_string", "jsx_text")

    def __init__(self, path: str, source: bytes) -> None:
        super().__init__(path, source)
        if path.endswith(".tsx"):
            self.grammar = "typescript.tsx"
        else:
            self.grammar = "typescript.typescript" if path.endswith("ts") else "javascript"

    def is_directive(self, comment: Node) -> bool:
        return bool(_STEERS_A_TOOL.search(self.text(comment)))

    def walk(self) -> None:
        for statement in self.items(self.root):
            inner = statement.child_by_field_name("declaration") or statement
            context = self.text(statement)[: inner.start_byte - statement.start_byte]
            if inner.type in ("lexical_declaration", "variable_declaration"):
                for declarator in self.items(inner):
                    self._statement(declarator, context + self.text(inner.children[0]))
            elif self.text(inner) != ";":
                self._statement(inner, context)

    def _statement(self, node: Node, context: str) -> None:
        value = node.child_by_field_name("value") if node.type == "variable_declarator" else node
        if value and (name := self._function_name(value)):
            self._function(value, name, context)
            return
        members = self._members(node)
        edges = [edge for member in members for edge in (member.start_byte, member.end_byte)]
        effects = [
            each for each in self.find(_EFFECTS, node) if bisect_right(edges, each.start_byte) % 2 == 0
        ]
        names = self.words(node.child_by_field_name("name"))
        kind: Kind = "value" if names and not effects and "default" not in context else "action"
        label = min(names) if names else " ".join(self.text(node).partition("\n")[0].split())[:40]
        if node.type == "function_signature":
            label = f"an overload of {label}"  # The plain name is kept for the function itself.
        self.define(
            node, kind, label, names, context=context, members=members, also_mentions=self._wildcard(node)
        )

    def _function(self, node: Node, name: str, context: str = "") -> None:
        self.define(
            node,
            "function",
            name,
            WORD.findall(name)[-1:],
            context=f"{context} {name}",
            body=node.child_by_field_name("body"),
            members=self._members(node),
            also_mentions=self._wildcard(node),
        )

    def _members(self, node: Node) -> list[Node]:
        """Defines the outermost named functions inside a node."""
        members = list(self._named_functions(node))
        for member, name in members:
            self._function(member, name)
        return [member for member, _ in members]

    def _named_functions(self, node: Node) -> Iterator[tuple[Node, str]]:
        end = 0
        for each in self.find(_DECLARED + _EXPRESSIONS, node):
            if each != node and each.start_byte >= end and (name := self._function_name(each)):
                end = each.end_byte
                yield each, name

    def _function_name(self, node: Node) -> str:
        parent = node.parent
        if node.type in _DECLARED:
            name = self.field(node, "name")
        elif node.type in _EXPRESSIONS and parent and parent.type in _BINDERS:
            name, parent = self.field(parent, _BINDERS[parent.type]), parent.parent
        else:
            return ""
        owner = (
            self.field(parent.parent, "name")
            if parent and parent.parent and parent.type == "class_body"
            else ""
        )
        name = re.sub(r"^(module\.)?exports\.|\.prototype\b|\s", "", name)
        return f"{owner}.{name}" if owner else name

    def _wildcard(self, node: Node) -> list[str]:
        return ["*"] if _LOOKS_UP_ANY.search(self.text(node)) else []
