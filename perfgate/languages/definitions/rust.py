"""Rust. An item carries its attributes, and those of the modules and blocks around it."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from perfgate.languages.definitions.definition import WORD, Kind
from perfgate.languages.definitions.splitting import BaseSplitter, without_arguments

_TAKES_OVER = re.compile(r"global_allocator|panic_handler|\bctor\b|link_section|macro_use|\bpath\b")
_FOR_TESTS = re.compile(r"cfg\s*\(\s*test\s*\)")


class Splitter(BaseSplitter):
    grammar = "rust"
    comments = ("line_comment", "block_comment")
    strings = ("string_literal", "raw_string_literal", "char_literal")

    def walk(self) -> None:
        self._block(self.root, "", "")

    def names_nothing(self, string: Node) -> bool:
        # A format string may name a constant.
        return "{" not in self.text(string)

    def _attributed(self, block: Node | None, context: str) -> Iterator[tuple[Node, str]]:
        attributes = ""
        for node in self.items(block):
            if node.type == "attribute_item":
                attributes += self.text(node)
            else:
                yield node, context + attributes
                attributes = ""

    def _block(self, block: Node | None, prefix: str, outer: str) -> None:
        for node, context in self._attributed(block, outer):
            name, body = self.field(node, "name"), node.child_by_field_name("body")
            is_action = _TAKES_OVER.search(context.removeprefix(outer)) or node.type == "inner_attribute_item"
            if is_action:
                self.define(node, "action", f"attributes of {name or 'the file'}", context=context)
            if node.type == "function_item":
                self.define(node, "function", prefix + name, [name], context=context, body=body)
            elif node.type in ("mod_item", "foreign_mod_item") and body:
                self._block(body, f"{prefix}{name}::" if name else prefix, f"{context} {self.header(node)}")
            elif node.type in ("impl_item", "trait_item"):
                self._methods(node, prefix, context)
            elif node.type == "use_declaration":
                self._use(node.child_by_field_name("argument"), f"{context} {self.text(node).split()[0]} ")
            elif name:
                variants = [self.field(each, "name") for each in self.find(("enum_variant",), node)]
                self.define(node, "value", prefix + name, [name, *variants], context=context)
            elif called := re.match(r"(?:\w+::)*(\w+)\s*!", self.text(node)):
                # A macro may implement a trait for any type that it is given.
                self.define(node, "value", f"{called[1]}!", self.words(node), context=context)
            elif not is_action and self.text(node) != ";":
                self.define_unknown(node, context)

    def _methods(self, block: Node, prefix: str, context: str) -> None:
        owner = without_arguments(self.field(block, "type") or self.field(block, "name"))
        trait = without_arguments(self.field(block, "trait"))
        items = self._attributed(block.child_by_field_name("body"), f"{context} {self.header(block)}")
        methods = [(node, around) for node, around in items if node.type == "function_item"]
        owners = set(WORD.findall(owner)[-1:])
        # In a blanket implementation the owner is only a type parameter, such as `T`.
        if len(owner) < 3:
            owners.update(WORD.findall(trait)[-1:])
        for node, around in methods:
            name = self.field(node, "name")
            # Operators and conversions call a trait's methods without naming them.
            names = {name} | (owners if trait and name != "fmt" else set())
            body = node.child_by_field_name("body")
            self.define(node, "function", f"{prefix}{owner}::{name}", names, context=around, body=body)
        self.define(
            block,
            "value",
            f"impl {trait} for {owner}" if trait else f"impl {owner}" if block.type == "impl_item" else owner,
            owners,
            context=context,
            members=[node for node, _ in methods],
            with_signatures=bool(trait),
        )

    def _use(self, node: Node | None, path: str) -> None:
        """Each name apart, so that one more in a list leaves the others as they were."""
        if node and node.type == "scoped_use_list":
            self._use(node.child_by_field_name("list"), f"{path}{self.field(node, 'path')}::")
        elif node and node.type == "use_list":
            for each in self.items(node):
                self._use(each, path)
        elif node:
            names = [word for word in WORD.findall(path + self.text(node)) if word != "self"][-1:]
            is_open = node.type == "use_wildcard" or names == ["_"]
            kind: Kind = "directive" if is_open and not _FOR_TESTS.search(path) else "value"
            is_private = not re.search(r"\bpub\b", path)
            self.define(node, kind, f"use {self.text(node)}", names, context=path, is_private=is_private)
