"""Go."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from perfgate.languages.definitions.definition import WORD, Kind
from perfgate.languages.definitions.splitting import BaseSplitter, without_arguments

_DIRECTIVE = re.compile(r"//(go:(?!generate)|export |line |\s*\+build)")
_FOR_THE_FILE = re.compile(r"//(go:(build|debug|linkname)|\s*\+build)")
_SPECS = ("import_spec", "const_spec", "var_spec", "type_spec", "type_alias")


class Splitter(BaseSplitter):
    grammar = "go"
    strings = plain_strings = ("interpreted_string_literal", "raw_string_literal", "rune_literal")

    def is_directive(self, comment: Node) -> bool:
        # With cgo, comments hold C.
        return bool(_DIRECTIVE.match(self.text(comment))) or b'import "C"' in self.source

    def walk(self) -> None:
        directives = ""
        for node in self.items(self.root):
            text = self.text(node)
            if node.type == "comment" and _DIRECTIVE.match(text) and not _FOR_THE_FILE.match(text):
                directives += text
                continue
            if node.type == "comment":
                self.define(node, "action", text[:40].partition("\n")[0])
            elif node.type in ("function_declaration", "method_declaration"):
                self._function(node, directives)
            elif node.type == "const_declaration" and self._counts_on(node):
                names = [name for spec in self._specs(node) for name in self._names(spec)]
                self.define(node, "value", names[0], names)
            elif node.type.endswith("_declaration"):
                for spec in self._specs(node):
                    self._spec(spec, directives)
            elif node.type != "package_clause":
                self.define_unknown(node)
            directives = ""

    def _function(self, node: Node, directives: str) -> None:
        name = self.field(node, "name")
        receiver = without_arguments(re.sub(r"^\(\s*\w+[\s*]+(?=\w)", "", self.field(node, "receiver")))
        # A method can make its type satisfy an interface that others test for.
        owner = WORD.findall(receiver)[-1:]
        body = node.child_by_field_name("body")
        self.define(node, "function", ".".join([*owner, name]), [name, *owner], context=directives, body=body)
        if name in ("init", "TestMain") and not owner:
            self.define(node, "action", f"start-up call of {name}")

    def _specs(self, node: Node) -> Iterator[Node]:
        for child in node.named_children:
            if child.type in _SPECS:
                yield child
            elif child.type.endswith("_list"):
                yield from self._specs(child)

    def _names(self, spec: Node) -> list[str]:
        return [self.text(each) for each in spec.children_by_field_name("name") if each.is_named]

    def _counts_on(self, constants: Node) -> bool:
        """Whether a constant's value depends on its place in the group."""
        specs = list(self._specs(constants))
        is_implicit = any(not spec.child_by_field_name("value") for spec in specs)
        return bool(specs) and (is_implicit or "iota" in self.words(constants))

    def _spec(self, spec: Node, directives: str) -> None:
        names, is_import = self._names(spec), spec.type == "import_spec"
        kind: Kind = "value"
        if names == ["."]:
            kind = "directive"
        elif names == ["_"] and (is_import or self.find(("call_expression",), spec)):
            kind = "action" if is_import or not spec.child_by_field_name("type") else "value"
        if is_import:
            path = self.field(spec, "path")
            # A package's name is usually a part of its path's end.
            names = names or WORD.findall(re.sub(r"/v\d+\W$", "", path).rpartition("/")[2])
            self.define(spec, kind, f"import {path}", set(names) - {"_"}, is_private=True)
        else:
            self.define(
                spec, kind, "".join(names[:1]), set(names) - {"_"}, context=f"{spec.type} {directives}"
            )
