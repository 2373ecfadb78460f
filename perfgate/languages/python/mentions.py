"""What a piece of code names, calls and assigns to."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from perfgate.languages.python import syntax

_BY_NAME = {"getattr": 1, "hasattr": 1, "attrgetter": 0, "methodcaller": 0}
"""Functions that take an attribute's name, with that argument's position."""
_INSPECTS = ("vars", "dir", "getmembers", "__dict__", "__getattribute__")
_FIELD = re.compile(r"[{%]\(?([\w.]+)")


class Call(NamedTuple):
    callee: str
    subject: str
    """The name at the root of what the call may change: its receiver, or else its first argument."""
    arguments: int = 1
    is_decorator: bool = False


@dataclass
class Mentions:
    names: set[str] = field(default_factory=set)
    handed_on: set[str] = field(default_factory=set)
    """Dotted names used as a value, and not only to reach an attribute."""
    attributes: set[str] = field(default_factory=set)
    attribute_starts: set[str] = field(default_factory=set)
    """What is known of attribute names that are computed. Often nothing: the empty string."""
    own_attribute_starts: set[str] = field(default_factory=set)
    """The same on `self`, which cannot be a module."""
    bound: set[str] = field(default_factory=set)
    stores: set[str] = field(default_factory=set)
    """The names at the root of attributes and items that are assigned or deleted."""
    calls: list[Call] = field(default_factory=list)


def mentions_of(root: ast.AST, *, without: Collection[str] = (), hints: bool = False) -> Mentions:
    """`without` names fields of the root to leave out. The bodies of functions are always left out."""
    collector = _Collector(hints)
    collector.visit(root, without)
    return collector.found


class _Collector:
    def __init__(self, hints: bool) -> None:
        self.found = Mentions()
        self._hints = hints
        self._deferred = 0
        self._in_hint = 0

    def visit(self, node: ast.AST, without: Collection[str] = (), is_base: bool = False) -> None:
        found = self.found
        if isinstance(node, ast.Constant):
            self._string(node.value)
            return
        if isinstance(node, ast.Name):
            (found.names if isinstance(node.ctx, ast.Load) else found.bound).add(node.id)
        elif isinstance(node, ast.Attribute):
            is_read = isinstance(node.ctx, ast.Load)
            # Any store may meet a property, but setting a docstring is not reading one.
            if is_read or not (node.attr.startswith("__") and node.attr.endswith("__")):
                found.attributes.add(node.attr)
            # An instance's own dictionary holds nothing that its class defines.
            if node.attr in _INSPECTS and is_read and syntax.dotted(node) != "self.__dict__":
                self._computed(node.value, "")
        elif isinstance(node, ast.Call):
            self._call(node)
        elif isinstance(node, ast.AugAssign):
            # `+=` reads its target, and changes a list in place.
            found.names.add(_root(node.target))
            found.stores.add(_root(node.target))
        elif isinstance(node, ast.MatchClass):
            found.attributes.update(node.kwd_attrs)
        elif isinstance(node, syntax.Definition | ast.ClassDef):
            without = self._definition(node, without)
        if isinstance(node, ast.Name | ast.Attribute) and not is_base:
            found.handed_on.add(syntax.dotted(node))
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            found.stores.add(_root(node))
        self._children(node, without)

    def _children(self, node: ast.AST, without: Collection[str]) -> None:
        for name in node._fields:
            is_hint = name in ("annotation", "returns")
            if name in without or name == "ctx" or (is_hint and not self._hints):
                continue
            value, is_deferred = getattr(node, name, None), name == "body" and isinstance(node, ast.Lambda)
            self._deferred += is_deferred
            self._in_hint += is_hint
            for child in value if isinstance(value, list) else (value,):
                if isinstance(child, ast.AST) and not syntax.is_bare_string(child):
                    self.visit(child, is_base=isinstance(node, ast.Attribute))
            self._deferred -= is_deferred
            self._in_hint -= is_hint

    def _definition(
        self, node: syntax.Definition | ast.ClassDef, without: Collection[str]
    ) -> Collection[str]:
        self.found.bound.add(node.name)
        self.found.calls += [
            Call(syntax.dotted(each), _root(each), is_decorator=True) for each in node.decorator_list
        ]
        if isinstance(node, ast.ClassDef):
            # Inheriting runs the parent's hooks.
            parents = [*node.bases, *(each.value for each in node.keywords if each.arg == "metaclass")]
            self.found.calls += [Call(f"{syntax.dotted(each)}.__init_subclass__", "") for each in parents]
            return without
        return without if syntax.is_compiled(node) else ("body",)

    def _call(self, node: ast.Call) -> None:
        callee = syntax.dotted(node.func)
        last = callee.rpartition(".")[2]
        if not self._deferred:
            is_method = isinstance(node.func, ast.Attribute)
            subject = _root(node.func) if is_method else _root(node.args[0]) if node.args else ""
            self.found.calls.append(Call(callee, subject, len(node.args)))
        # The callee may look up an attribute by a name that it is given.
        for argument in (*node.args, *(each.value for each in node.keywords)):
            if (
                isinstance(argument, ast.Constant)
                and isinstance(argument.value, str)
                and len(argument.value) < 200
            ):
                self.found.attributes.update(filter(str.isidentifier, argument.value.split(".")))
        if last in _INSPECTS and node.args:
            self._computed(node.args[0], "")
        elif len(node.args) > _BY_NAME.get(last, len(node.args)):
            name = node.args[_BY_NAME[last]]
            if not isinstance(name, ast.Constant):
                self._computed(node.args[0], _known_start(name))

    def _computed(self, owner: ast.AST, start: str) -> None:
        is_own = syntax.dotted(owner) in ("self", "cls", "self.__class__")
        (self.found.own_attribute_starts if is_own else self.found.attribute_starts).add(start)

    def _string(self, value: object) -> None:
        """A string may name attributes in a format, or a class in a hint."""
        if isinstance(value, str) and len(value) < 1000:
            self.found.attributes.update(part for word in _FIELD.findall(value) for part in word.split("."))
            if self._in_hint:
                self.found.names.update(re.findall(r"\w+", value))


def _root(node: ast.AST) -> str:
    return syntax.dotted(node).partition(".")[0]


def _known_start(node: ast.AST) -> str:
    """The fixed start of a computed string, such as `visit_` in `"visit_" + kind`."""
    if isinstance(node, ast.Constant):
        return re.split(r"[%{]", str(node.value))[0]
    if isinstance(node, ast.JoinedStr) and node.values:
        return _known_start(node.values[0])
    if isinstance(node, ast.BinOp):
        return _known_start(node.left)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "format":
        return _known_start(node.func.value)
    return ""
