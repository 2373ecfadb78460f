"""A Python file, analysed only as far as it is asked about."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from perfgate.languages.limits import MOST_TOKENS, tokens_in
from perfgate.languages.python import steps, syntax
from perfgate.languages.python.steps import Step
from perfgate.languages.python.units import Context, Import, Settings, Splitter, Unit, imports_in
from perfgate.model.profile import MODULE

_NEW_OBJECTS = (ast.List, ast.Dict, ast.Set, ast.Tuple, ast.ListComp, ast.DictComp, ast.SetComp, ast.Call)
_NEW_VALUES = (ast.Constant, ast.JoinedStr, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Lambda)
_OTHER_ENCODING = re.compile(rb"#.*coding[:=][ \t]*(?![uU][tT][fF]-?8\b)[-\w.]")
_RETURNS_A_PART = ("get", "setdefault", "getattr", "globals", "vars", "next", "pop", "getLogger")


class Scope(NamedTuple):
    """The variables of a function."""

    first: str | None = None
    """Its first parameter."""
    local: frozenset[str] = frozenset()
    fresh: frozenset[str] = frozenset()
    """Those that only ever hold objects made by the function itself."""
    shared: frozenset[str] = frozenset()
    """Those declared global or nonlocal."""
    imported: frozenset[str] = frozenset()
    """Those bound by an import, which are not counted as local: they lead to other modules."""


class Source:
    def __init__(self, module: ast.Module, text: bytes) -> None:
        self.module = module
        self.functions = dict(syntax.definitions(module))
        postponed = any(
            Import("__future__", "annotations", "annotations") in imports_in(each) for each in module.body
        )
        self.settings = Settings(not postponed, syntax.reads_docstrings(text))
        self._lines = text.splitlines()
        self.is_utf8 = not any(map(_OTHER_ENCODING.search, self._lines[:2]))
        splitter = Splitter(self.settings)
        self.units: list[Unit] = list(splitter.units(module.body, Context()))
        self._forks = {MODULE: splitter.forks}
        self._steps: dict[str, list[Step]] = {}
        self._scopes: dict[str, Scope] = {}

    def text(self, node: ast.stmt) -> tuple[object, ...]:
        """Its lines, and where on them it stands. Equal for statements that are written alike."""
        end = None if isinstance(node, syntax.Definition) else node.end_col_offset
        return node.col_offset, end, *self._lines[syntax.first_line(node) - 1 : node.end_lineno]

    def function_at(self, line: int) -> tuple[str, int]:
        """The innermost function that holds a line, and the line of its `def`."""
        return next(((name, at) for name, at, lines in self._spans if line in lines), (MODULE, 1))

    @cached_property
    def _spans(self) -> list[tuple[str, int, range]]:
        return [
            (name, node.lineno, steps.lines_of([node])) for name, node in reversed(self.functions.items())
        ]

    def steps(self, function: str, cuts: Collection[str] = ()) -> Iterator[Step]:
        if function not in self._steps:
            body, evaluated = self.functions[function].body, self.settings.hints_are_evaluated
            self._steps[function] = steps.block_of(body, function, evaluated, may_be_skipped=False)
        return steps.walk(self._steps[function], cuts)

    def forks(self, function: str) -> list[tuple[str, range]]:
        if function not in self._forks:
            self._forks[function] = [(step.position, step.fork) for step in self.steps(function) if step.fork]
        return self._forks[function]

    def cuts(self, function: str, reached: Collection[str]) -> set[str]:
        """The forks that were never reached. A function named in `reached` counts whole."""
        return set() if function in reached else {at for at, _ in self.forks(function) if at not in reached}

    def run_units(self, cuts: set[str]) -> list[Unit]:
        return [unit for unit in self.units if cuts.isdisjoint(unit.context.forks)]

    @cached_property
    def imports(self) -> dict[str, list[Import]]:
        """Every import in the file by the name that it binds, those inside functions too."""
        found: dict[str, list[Import]] = {}
        waiting: list[ast.AST] = [self.module]
        while waiting:
            node = waiting.pop()
            waiting += (child for block in syntax.BLOCKS for child in getattr(node, block, ()))
            for each in imports_in(node):
                found.setdefault(each.alias, []).append(each)
        return found

    @cached_property
    def imports_of(self) -> dict[str, list[Import]]:
        """The imports outside functions, by module."""
        found: dict[str, list[Import]] = {}
        for each in (each for unit in self.units for each in unit.imports):
            found.setdefault(each.module, []).append(each)
        return found

    @cached_property
    def members(self) -> dict[str, dict[str, list[Unit]]]:
        """The units that bind each name, by class. The module itself is the class with no name."""
        found: dict[str, dict[str, list[Unit]]] = {"": {}}
        for unit in self.units:
            if unit.kind == "class":
                found.setdefault(unit.label, {})
            for name in () if unit.inner else unit.binds:
                found[unit.context.scope].setdefault(name, []).append(unit)
        return found

    @cached_property
    def function_of(self) -> dict[ast.AST, str]:
        return {node: name for name, node in self.functions.items()}

    def mentions(self, name: str) -> bool:
        return name in self._names

    @cached_property
    def _names(self) -> set[str]:
        """Words in quotes count too, as they may be annotations or exports."""
        nodes = list(ast.walk(self.module))
        quoted = " ".join(
            each.value for each in nodes if isinstance(each, ast.Constant) and isinstance(each.value, str)
        )
        return {each.id for each in nodes if isinstance(each, ast.Name)} | set(re.findall(r"\w+", quoted))

    def scope(self, function: str) -> Scope:
        if function not in self._scopes:
            self._scopes[function] = _scope(self.functions[function])
        return self._scopes[function]


def _scope(function: syntax.Definition) -> Scope:
    parameters = [each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)]
    bound, made, shared, imported = [], [], set[str](), set[str]()
    for node in syntax.own_nodes(function):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            bound.append(node.id)
        elif isinstance(node, syntax.Definition | ast.ClassDef):
            bound.append(node.name)
            made.append(node.name)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            shared.update(node.names)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and _is_new(node):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            made += (each.id for each in targets if isinstance(each, ast.Name))
        imported.update(each.alias for each in imports_in(node))
        if isinstance(node, ast.ExceptHandler | ast.MatchAs | ast.MatchStar) and node.name:
            bound.append(node.name)
    bindings = Counter(bound)
    fresh = {name for name, times in Counter(made).items() if times == bindings[name]} - {
        *parameters,
        *shared,
    }
    local = frozenset({*parameters, *bound} - shared - imported)
    return Scope(
        next(iter(parameters), None), local, frozenset(fresh), frozenset(shared), frozenset(imported)
    )


def _is_new(node: ast.Assign | ast.AnnAssign | ast.AugAssign) -> bool:
    if isinstance(node, ast.AugAssign) or node.value is None:
        return True
    is_part = isinstance(node.value, ast.Call) and syntax.dotted(node.value).endswith(_RETURNS_A_PART)
    return isinstance(node.value, _NEW_OBJECTS + _NEW_VALUES) and not is_part


@lru_cache(maxsize=512)
def analyse(text: bytes) -> Source | None:
    """None if the file is too large or does not parse. Cached, as commits share most files."""
    module = syntax.parse(text) if tokens_in(text) <= MOST_TOKENS else None
    try:
        return Source(module, text) if module else None
    except RecursionError:
        return None
