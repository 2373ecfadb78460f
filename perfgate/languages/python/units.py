"""The code that runs when a file is imported, as units that each define something or do something."""

import ast
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from perfgate.languages.outline import fingerprint
from perfgate.languages.python import steps, syntax
from perfgate.languages.python.mentions import Call, Mentions, mentions_of
from perfgate.languages.python.syntax import BLOCKS, Definition

Kind = Literal["function", "class", "value", "import", "condition", "action"]
_CHEAP_NODES = 200
_HOLDS_UNITS = (ast.ClassDef, ast.If, ast.Try, ast.ExceptHandler)
_MAY_BE_COSTLY = (ast.Call, ast.comprehension, ast.Mult, ast.Pow, ast.LShift, ast.Starred)


class Import(NamedTuple):
    module: str
    """With its leading dots, if it is relative."""
    name: str | None
    alias: str


class Context(NamedTuple):
    scope: str = ""
    """The class that holds the unit."""
    position: str = ""
    """A digest of the conditions above it."""
    forks: tuple[str, ...] = ()
    is_tried: bool = False


class Unit:
    def __init__(self, node: ast.AST, context: Context, source: "Settings") -> None:
        self.node = node
        self.context = context
        self._source = source
        self._without = BLOCKS if isinstance(node, _HOLDS_UNITS) else ()
        self.imports = imports_in(node)
        self.inner: list[Unit] = []
        """For a condition, all that it guards."""

    @property
    def line(self) -> int:
        return syntax.first_line(self.node)

    @cached_property
    def kind(self) -> Kind:
        node = self.node
        if self.context.is_tried and not isinstance(node, Definition | ast.ClassDef):
            return "action"  # Whether it fails decides which way the import goes.
        if isinstance(node, Definition | ast.ClassDef):
            return "class" if isinstance(node, ast.ClassDef) else "function"
        if isinstance(node, ast.If):
            return "condition"
        if self.imports:
            return "action" if self.imports[0].name == "*" else "import"
        is_binding = isinstance(node, ast.Assign | ast.AnnAssign) or type(node).__name__ == "TypeAlias"
        return "value" if is_binding or syntax.is_bare_string(node) else "action"

    @cached_property
    def binds(self) -> set[str]:
        if isinstance(self.node, Definition | ast.ClassDef):
            return {self.node.name}
        if syntax.is_bare_string(self.node):
            return {"__doc__"}
        guarded = {
            name for unit in self.inner if unit.context.scope == self.context.scope for name in unit.binds
        }
        return {each.alias for each in self.imports} or self.described.bound | guarded

    @cached_property
    def label(self) -> str:
        name = "" if self.inner else min(self.binds, default="")
        return ".".join(filter(None, (self.context.scope, name)))

    @cached_property
    def _hints(self) -> bool:
        """Whether its annotations do anything."""
        are_evaluated = self._source.hints_are_evaluated
        if isinstance(self.node, ast.AnnAssign):
            return are_evaluated and any(
                isinstance(each, ast.Call) for each in ast.walk(self.node.annotation)
            )
        return steps.hints_matter(self.node, are_evaluated)

    @cached_property
    def _plain(self) -> ast.AST | None:
        if syntax.is_bare_string(self.node) and not self._source.reads_docstrings:
            return None
        return self.node if self._hints else steps.without_hint(self.node)

    @cached_property
    def mark(self) -> bytes | None:
        """A fingerprint of what it does. None for a docstring or a lone annotation."""
        return self._spelled(self._plain, self._source.reads_docstrings, self._hints) if self._plain else None

    @cached_property
    def hinted_mark(self) -> bytes | None:
        """For code that reads annotations."""
        is_docstring = syntax.is_bare_string(self.node)
        return self.mark if is_docstring else self._spelled(self.node, self._source.reads_docstrings, True)

    @cached_property
    def full_mark(self) -> bytes:
        """For code that reads docstrings too."""
        return self._spelled(self.node, True, True)

    def _spelled(self, node: ast.AST, docstrings: bool, hints: bool) -> bytes:
        words = syntax.spell(node, without=self._without, docstrings=docstrings, hints=hints)
        return fingerprint("\0".join([self.context.scope, self.context.position, *words]))

    @cached_property
    def mentions(self) -> Mentions:
        return (
            mentions_of(self._plain, without=self._without, hints=self._hints) if self._plain else Mentions()
        )

    @cached_property
    def described(self) -> Mentions:
        """With what its annotations name."""
        return mentions_of(self.node, without=self._without, hints=True)

    @cached_property
    def uncalled_mark(self) -> bytes:
        """For a function that is never called: all but its parameters."""
        assert isinstance(self.node, Definition)
        decorators = [word for each in self.node.decorator_list for word in syntax.spell(each)]
        return fingerprint(
            "\0".join([self.context.scope, self.context.position, self.node.name, *decorators])
        )

    @cached_property
    def is_plain_function(self) -> bool:
        """Whether defining it runs nothing, and its parameters matter only if its body runs."""
        # A generator or a coroutine can be called and never started.
        if not isinstance(self.node, ast.FunctionDef) or syntax.is_generator(self.node):
            return False
        return not self._hints and all(call.is_decorator for call in self.mentions.calls)

    @cached_property
    def is_cheap(self) -> bool:
        """Whether running it takes next to no time or memory."""
        if self.inner:
            return all(unit.is_cheap and not unit.imports for unit in self.inner)
        if isinstance(self.node, Definition | ast.ClassDef):
            return not self.mentions.calls or all(map(_is_free, self.mentions.calls))
        nodes = list(ast.walk(self._plain or ast.Pass()))
        size = len(nodes) + sum(
            len(repr(getattr(each, "value", ""))) // 1000 for each in nodes if _is_text(each)
        )
        return size < _CHEAP_NODES and not any(isinstance(each, _MAY_BE_COSTLY) for each in nodes)


def _is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)


def _is_free(call: Call) -> bool:
    return call.callee in ("property", "staticmethod", "classmethod") or call.callee.endswith(
        "__init_subclass__"
    )


class Settings(NamedTuple):
    hints_are_evaluated: bool
    reads_docstrings: bool


def imports_in(node: ast.AST) -> list[Import]:
    if isinstance(node, ast.Import):
        return [Import(each.name, None, each.asname or each.name.partition(".")[0]) for each in node.names]
    if isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        return [Import(module, each.name, each.asname or each.name) for each in node.names]
    return []


class Splitter:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.forks: list[tuple[str, range]] = []
        """Each block that an import may skip, with its lines."""

    def units(self, body: Sequence[ast.AST], context: Context) -> Iterator[Unit]:
        for node in body:
            if isinstance(node, ast.If) and syntax.dotted(node.test).endswith("TYPE_CHECKING"):
                yield from self.units(node.orelse, context)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                yield from (Unit(each, context, self._settings) for each in _one_by_one(node))
            elif isinstance(node, _HOLDS_UNITS):
                unit = Unit(node, context, self._settings)
                inside = list(self._inside(unit))
                unit.inner = inside if isinstance(node, ast.If) else []
                yield from (unit, *inside)
            elif not isinstance(node, ast.Pass) and not _is_ellipsis(node):
                yield Unit(node, context, self._settings)

    def _inside(self, unit: Unit) -> Iterator[Unit]:
        node, context = unit.node, unit.context
        if isinstance(node, ast.ClassDef):
            yield from self.units(node.body, context._replace(scope=unit.label, is_tried=False))
        else:
            for name in BLOCKS:
                if block := getattr(node, name, None):
                    at = steps.position(unit.mark, name)
                    is_fork = steps.is_traced(block)
                    if is_fork:
                        self.forks.append((at, steps.lines_of(block)))
                    is_tried = context.is_tried or (isinstance(node, ast.Try) and name == "body")
                    yield from self.units(
                        block,
                        Context(
                            context.scope, at, (*context.forks, at) if is_fork else context.forks, is_tried
                        ),
                    )


def _is_ellipsis(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and node.value.value is ...


def _one_by_one(node: ast.Import | ast.ImportFrom) -> Iterator[ast.AST]:
    for alias in node.names:
        single = (
            ast.Import([alias])
            if isinstance(node, ast.Import)
            else ast.ImportFrom(node.module, [alias], node.level)
        )
        yield ast.copy_location(single, node)
