"""C and C++, unpreprocessed: a definition carries the conditions that it stands under."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from perfgate.languages.definitions import conditionals, is_header
from perfgate.languages.definitions.definition import WORD, Kind
from perfgate.languages.definitions.splitting import KEYWORDS, BaseSplitter, without_arguments

_IS_CPP = re.compile(rb"^\s*(class|namespace|template)\b\s*[\w<{]|\w::\w", re.MULTILINE)
_CONDITIONALS = ("preproc_if", "preproc_ifdef", "preproc_elif", "preproc_elifdef", "preproc_else")
_MACROS = ("preproc_def", "preproc_function_def")
_TYPES = ("struct_specifier", "union_specifier", "class_specifier", "enum_specifier")
_DECLARATIONS = ("declaration", "type_definition", "alias_declaration", "concept_definition", *_TYPES)
_WRAPPERS = ("template_declaration", "friend_declaration")
_REGISTRATION = re.compile(r"BENCHMARK\w*|(INSTANTIATE_|TYPED_)?TEST\w*")
_RUNS_UNNAMED = re.compile(r"\b((con|de)structor|operator\s*(new|delete)|(m|c|re)alloc\s*\()")


class _Scope(NamedTuple):
    prefix: str = ""
    context: str = ""
    is_anonymous: bool = False


class Splitter(BaseSplitter):
    plain_strings = ("string_literal", "raw_string_literal", "char_literal")
    strings = (*plain_strings, "preproc_arg")

    def __init__(self, path: str, source: bytes) -> None:
        super().__init__(path, source)
        self._is_local = not is_header(path)
        is_c = path.endswith(".c") or (path.endswith(".h") and not _IS_CPP.search(source))
        self.grammar = "c" if is_c else "cpp"
        self._macros: set[int] = set()
        self._last_include = 0

    def parse(self) -> Node:
        """Where an #if defeats the grammar, only its first branch is parsed. All of it stays in the code."""
        root = self.tree_of(self.source)
        found = list(conditionals.inside_constructs(self.source)) if root.has_error else []
        while found:
            mended = self.tree_of(conditionals.with_first_branches(self.source, found))
            enclosed = [each for each in found if _lies_in_a_definition(mended, each.start, each.end)]
            if enclosed == found:
                return mended
            found = enclosed
        return root

    def walk(self) -> None:
        includes = (each for each in self.find(("preproc_include",)) if self._is_at_top(each))
        self._last_include = max((each.start_byte for each in includes), default=0)
        self._block(self.root, _Scope())
        # One in the body of a function or a type holds outside it too.
        for node in self.find(_MACROS):
            if node.start_byte not in self._macros:
                self._macro(node, _Scope())

    def _is_at_top(self, node: Node) -> bool:
        return node.parent is not None and node.parent.type in ("translation_unit", *_CONDITIONALS)

    def _block(self, block: Node | None, scope: _Scope) -> None:
        for node in self.items(block):
            self._item(node, scope)

    def _item(self, node: Node, scope: _Scope) -> None:
        inner = _unwrapped(node)
        if node.type in _CONDITIONALS:
            condition = node.child_by_field_name("condition") or node.child_by_field_name("name")
            within = scope._replace(
                context=f"{scope.context} {self.text(node.children[0])} {self.text(condition)}"
            )
            for child in self.items(node):
                if child != condition:
                    self._item(child, within)
        elif node.type == "namespace_definition":
            name = self.field(node, "name")
            prefix = f"{scope.prefix}{name}::" if name else scope.prefix
            within = _Scope(prefix, f"{scope.context} {self.header(node)}", scope.is_anonymous or not name)
            self._block(node.child_by_field_name("body"), within)
        elif node.type == "linkage_specification" and (body := node.child_by_field_name("body")):
            if body.type == "declaration_list":
                self._block(body, scope)
            else:
                self._item(body, scope)
        elif node.type == "ERROR" and node.named_child_count:
            self._block(node, scope)
        elif node.type in _MACROS:
            self._macro(node, scope)
        elif node.type in ("preproc_include", "preproc_call") or re.match(
            r"using\s+namespace", self.text(node)
        ):
            label = " ".join(self.text(node).split())[:60]
            self.define(node, "directive", label, context=scope.context, is_private=self._is_local)
        elif inner.type == "function_definition":
            self._function(node, scope)
        elif inner.type in _DECLARATIONS:
            self._declaration(node, inner, scope)
        elif node.type == "expression_statement" and (called := re.match(r"(\w+)\s*\(", self.text(node))):
            # A macro, which may define or register anything.
            kind: Kind = "value" if _REGISTRATION.fullmatch(called[1]) else "action"
            label = " ".join(self.text(node).partition(")")[0].split())[:60] + ")"
            self.define(node, kind, label, self.words(node) - {called[1]}, context=scope.context)
        elif self.text(node) != ";":
            self.define_unknown(node, scope.context)

    def _macro(self, node: Node, scope: _Scope) -> None:
        self._macros.add(node.start_byte)
        name, parameters = self.field(node, "name"), self.words(node.child_by_field_name("parameters"))
        pasted = [
            "".join("*" if part in parameters else part for part in WORD.findall(chain))
            for chain in re.findall(r"\w+(?:\s*##\s*\w+)+", self.field(node, "value"))
        ]
        # A header from elsewhere may test for it, as <assert.h> does for NDEBUG.
        configures = re.fullmatch(r"NDEBUG|_[A-Z_]\w*", name) or node.start_byte < self._last_include
        self.define(
            node,
            "directive" if configures else "value",
            name,
            [name],
            context=f"{scope.context} {node.type}",
            is_private=self._is_local,
            also_mentions=[pattern for pattern in pasted if pattern.strip("*_")],
        )

    def _function(self, node: Node, scope: _Scope) -> None:
        function = _unwrapped(node)
        declarator, body = function.child_by_field_name("declarator"), function.child_by_field_name("body")
        # With braces that differ between the branches of an #if, it has swallowed what follows.
        if function.has_error and re.search(r"^}[^\n]*\n", self.text(node), re.MULTILINE):
            self.define_unknown(node, scope.context)
            return
        name = without_arguments(self.text(_named(declarator)))
        header = self.header(function)
        names = set(WORD.findall(name)[-1:])
        if name.isupper() and not function.child_by_field_name("type"):
            name = "".join(self.text(declarator).partition(")")[0].split()) + ")"
        elif "operator" in name or "~" in name:
            # It is called without being named, wherever its types are used.
            names = set(WORD.findall(scope.prefix)[-1:]) | set(WORD.findall(name)[:-1]) or {
                self.text(each) for each in self.find(("type_identifier",), declarator)
            }
        is_private = self._is_local and (scope.is_anonymous or bool(re.search(r"\bstatic\b", header)))
        self.define(
            node,
            "function",
            scope.prefix + name,
            names,
            context=scope.context,
            body=body,
            is_private=is_private,
        )
        if _RUNS_UNNAMED.search(header):
            self.define(node, "action", f"implicit calls of {name}", context=scope.context)

    def _declaration(self, node: Node, inner: Node, scope: _Scope) -> None:
        declarators = inner.children_by_field_name("declarator")
        types = [
            each for each in self.find(_TYPES, node) if each.child_by_field_name("body") or each == inner
        ]
        named = [*map(_named, declarators), *(each.child_by_field_name("name") for each in (inner, *types))]
        labels = [without_arguments(self.text(each)) for each in named if each]
        if types:
            labels += [self.field(each, "name") for each in self.find(("enumerator",), node)]
        names = {word for label in labels for word in WORD.findall(label)[-1:]}
        if not names or (node.has_error and not types):
            names |= self.words(node) - KEYWORDS
        members = list(self._members(inner, scope)) if self.grammar == "cpp" else []
        for member, within in members:
            self._function(member, within)
        is_variable = inner.type == "declaration" and bool(declarators)
        is_constructed = self.grammar == "cpp" and is_variable and _is_constructed(inner, self.text(node))
        is_static = scope.is_anonymous or bool(re.match(r"[^=({]*\b(static|extern)\b", self.text(node)))
        self.define(
            node,
            "action" if is_constructed else "value",
            scope.prefix + labels[0] if labels else "",
            names,
            context=scope.context,
            members=[member for member, _ in members],
            is_private=self._is_local and (is_static or not is_variable),
        )

    def _members(self, node: Node, scope: _Scope) -> Iterator[tuple[Node, _Scope]]:
        if node.type in _TYPES:
            scope = scope._replace(prefix=f"{scope.prefix}{without_arguments(self.field(node, 'name'))}::")
        for child in node.named_children:
            if _unwrapped(child).type != "function_definition":
                yield from self._members(child, scope)
            elif _unwrapped(child).child_by_field_name("body"):
                yield child, scope

    def header(self, node: Node) -> str:
        return super().header(_unwrapped(node))


def _lies_in_a_definition(root: Node, start: int, end: int) -> bool:
    node = root.descendant_for_byte_range(start, end)
    while node and node.type not in ("function_definition", *_DECLARATIONS, *_WRAPPERS):
        node = node.parent
    return node is not None


def _unwrapped(node: Node) -> Node:
    while node.type in _WRAPPERS and node.named_children:
        node = node.named_children[-1]
    return node


def _named(declarator: Node | None) -> Node | None:
    """The name inside a declarator's pointers, parameters and brackets."""
    while declarator and declarator.type.endswith("declarator"):
        last = declarator.named_children[-1] if declarator.named_children else None
        declarator = declarator.child_by_field_name("declarator") or last
    return declarator


def _is_constructed(declaration: Node, text: str) -> bool:
    """Whether a global may run code before `main`, for the sake of what that does."""
    if re.match(r"[^=({]*\b(const|constexpr|constinit|extern)\b", text):
        return False
    values = [each.child_by_field_name("value") for each in declaration.children_by_field_name("declarator")]
    return any(value and value.type in ("argument_list", "call_expression") for value in values)
