"""The code that runs when a file is imported, as a sequence of units."""

import ast
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from perfgate.languages.outline import fingerprint
from perfgate.languages.python import steps, syntax
from perfgate.languages.python.syntax import BLOCKS, Definition

_HOLDS_UNITS = (ast.ClassDef, ast.If, ast.Try, ast.ExceptHandler)
_LITERALS = (ast.Constant, ast.Tuple, ast.List, ast.Set, ast.Dict, ast.UnaryOp, ast.unaryop, ast.Load)
_BUILT_IN_TYPES = {*("bool", "bytes", "float", "int", "object", "str"), *("dict", "list", "set", "tuple")}


class Context(NamedTuple):
    scope: str = ""
    """The class that holds the unit."""
    position: str = ""
    """A digest of the conditions above it."""
    forks: tuple[str, ...] = ()


class Unit:
    """A statement outside any function, without the bodies of functions and the units that it holds."""

    def __init__(self, node: ast.AST, context: Context) -> None:
        self.node = node
        self.context = context

    @property
    def line(self) -> int:
        return syntax.first_line(self.node)

    @property
    def label(self) -> str:
        return ".".join(filter(None, (self.context.scope, syntax.defined_name(self.node))))

    @property
    def is_definition_or_import(self) -> bool:
        return isinstance(self.node, Definition | ast.ClassDef | ast.Import | ast.ImportFrom)

    @cached_property
    def mark(self) -> bytes:
        words = syntax.spell(self.node, without=BLOCKS if isinstance(self.node, _HOLDS_UNITS) else ())
        return fingerprint("\0".join([self.context.scope, self.context.position, *words]))

    @property
    def defers_code(self) -> bool:
        """Whether it holds code that can run after the import, outside any named function."""
        is_leaf = not isinstance(self.node, (*_HOLDS_UNITS, ast.FunctionDef, ast.AsyncFunctionDef))
        return is_leaf and any(
            isinstance(each, ast.Lambda | ast.GeneratorExp) for each in ast.walk(self.node)
        )

    def only_binds_a_name(self, *, hints_are_evaluated: bool) -> bool:
        """Whether it is an undecorated top-level function or a literal constant, and no hook of Python's."""
        node, name = self.node, self.label
        is_dunder = name.startswith("__") and name.endswith("__")
        # Names are searched for as bytes, and Python folds different spellings of those beyond ASCII.
        if self.context != Context() or not name or not name.isascii() or is_dunder:
            return False
        if isinstance(node, Definition):
            parameters = [each for each in ast.walk(node.args) if isinstance(each, ast.arg)]
            hints = [node.returns, *(each.annotation for each in parameters)]
            defaults = [*node.args.defaults, *node.args.kw_defaults]
            is_plain = not node.decorator_list and all(map(_runs_no_code, filter(None, defaults)))
        elif isinstance(node, ast.AnnAssign):
            hints, is_plain = [node.annotation], node.value is not None and _is_literal(node.value)
        elif isinstance(node, ast.Assign):
            hints, is_plain = [], len(node.targets) == 1 and _is_literal(node.value)
        else:
            return False
        return is_plain and (not hints_are_evaluated or all(map(_runs_no_code, filter(None, hints))))


def _is_literal(node: ast.AST) -> bool:
    return all(isinstance(each, _LITERALS) for each in ast.walk(node))


def _runs_no_code(node: ast.expr) -> bool:
    """An attribute, a subscript or `|` may run any code, but not in the likes of `list[int] | None`."""
    if isinstance(node, ast.Name):
        return True
    return all(
        each.id in _BUILT_IN_TYPES
        if isinstance(each, ast.Name)
        else isinstance(each, (*_LITERALS, ast.Subscript, ast.BitOr))
        or (isinstance(each, ast.BinOp) and isinstance(each.op, ast.BitOr))
        for each in ast.walk(node)
    )


class Splitter:
    def __init__(self) -> None:
        self.forks: list[tuple[str, range]] = []
        """Each block that an import may skip, with its lines."""

    def units(self, body: Sequence[ast.AST], context: Context) -> Iterator[Unit]:
        for node in body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield from (Unit(each, context) for each in _one_by_one(node))
            elif not (isinstance(node, ast.Pass) or syntax.is_bare_string(node)):
                unit = Unit(node, context)
                yield unit
                if isinstance(node, ast.ClassDef):
                    yield from self.units(node.body, context._replace(scope=unit.label))
                elif isinstance(node, _HOLDS_UNITS):
                    yield from self._in_blocks(unit)

    def _in_blocks(self, unit: Unit) -> Iterator[Unit]:
        for name in BLOCKS:
            if block := getattr(unit.node, name, None):
                inside = unit.context._replace(position=steps.position(unit.mark, name))
                # In a class, even a skipped block shows: in its `__annotations__`, or through `global`.
                if steps.is_traced(block) and not inside.scope:
                    self.forks.append((inside.position, steps.lines_of(block)))
                    inside = inside._replace(forks=(*inside.forks, inside.position))
                yield from self.units(block, inside)


def _one_by_one(node: ast.Import | ast.ImportFrom) -> Iterator[ast.AST]:
    for alias in node.names:
        single = (
            ast.Import([alias])
            if isinstance(node, ast.Import)
            else ast.ImportFrom(node.module, [alias], node.level)
        )
        yield ast.copy_location(single, node)
