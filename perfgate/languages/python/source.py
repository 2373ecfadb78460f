"""A Python file, analysed only as far as it is asked about."""

import ast
import re
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache

from perfgate.languages.limits import MOST_TOKENS, tokens_in
from perfgate.languages.python import steps, syntax, variables
from perfgate.languages.python.steps import Step
from perfgate.languages.python.units import Context, Splitter, Unit
from perfgate.model.profile import MODULE

_OTHER_ENCODING = re.compile(rb"#.*coding[:=][ \t]*(?![uU][tT][fF]-?8\b)[-\w.]")


class Source:
    def __init__(self, module: ast.Module, text: bytes) -> None:
        self.module = module
        self.functions = dict(syntax.definitions(module))
        self.hints_are_evaluated = not any(
            isinstance(node, ast.ImportFrom)
            and node.module == "__future__"
            and any(each.name == "annotations" for each in node.names)
            for node in module.body
        )
        self.reads_docstrings = syntax.reads_docstrings(text)
        self._lines = text.splitlines()
        self.is_utf8 = not any(map(_OTHER_ENCODING.search, self._lines[:2]))
        splitter = Splitter()
        self.units: list[Unit] = list(splitter.units(module.body, Context()))
        self._forks = {MODULE: splitter.forks}
        self._steps: dict[str, list[Step]] = {}
        self._storage: dict[str, dict[str, variables.Storage]] = {}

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
            self._steps[function] = steps.block_of(
                self.functions[function].body, function, may_be_skipped=False
            )
        return steps.walk(self._steps[function], cuts)

    def forks(self, function: str) -> list[tuple[str, range]]:
        if function not in self._forks:
            self._forks[function] = [(step.position, step.fork) for step in self.steps(function) if step.fork]
        return self._forks[function]

    def cuts(self, function: str, reached: Collection[str] | None) -> frozenset[str]:
        """The forks that were never reached. A function counts whole if `reached` names it, or is None."""
        if reached is None or function in reached:
            return frozenset()
        return frozenset(at for at, _ in self.forks(function) if at not in reached)

    def storage(self, function: str) -> dict[str, variables.Storage]:
        if function not in self._storage:
            self._storage[function] = variables.storage_of(self.functions[function])
        return self._storage[function]

    @cached_property
    def plain_names(self) -> set[str]:
        """Those of its undecorated top-level functions and literal constants."""
        evaluated = self.hints_are_evaluated
        return {unit.label for unit in self.units if unit.only_binds_a_name(hints_are_evaluated=evaluated)}

    def docstrings(self) -> dict[str, tuple[str | None, int]]:
        """Each with the line of its owner, by that owner's name. The module has none."""
        owners = {"": self.module, **self.functions, **dict(syntax.classes(self.module))}
        return {
            name: (ast.get_docstring(node, clean=False), getattr(node, "lineno", 1))
            for name, node in owners.items()
        }


@lru_cache(maxsize=512)
def analyse(text: bytes, newer_python: str = "") -> Source | None:
    """None if the file is too large or does not parse. Cached, as commits share most files."""
    if tokens_in(text) > MOST_TOKENS:
        return None
    module = syntax.parse(text)
    if not module and newer_python:
        from perfgate.languages.python import newer_syntax

        module = newer_syntax.parse(text, newer_python)
    try:
        return Source(module, text) if module else None
    except RecursionError:
        return None
