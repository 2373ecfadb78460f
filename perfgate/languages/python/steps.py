"""A function as steps, of which a benchmark runs only some.

A step's position is a digest of the steps that lead to it. It stays the same when lines move and when
code off the path changes, so a profile can name the forks that it reached for as long as it holds.
"""

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from perfgate.languages.outline import fingerprint
from perfgate.languages.python import syntax
from perfgate.languages.python.mentions import Mentions, mentions_of
from perfgate.languages.python.syntax import BLOCKS, Definition

_IGNORES_HINTS = re.compile(
    r"(.*\.)?(property|[sg]etter|deleter|(static|class|abstract)method|overload|override|final"
    r"|(lru_)?cache|cached_property|wraps|(async)?contextmanager)|pytest\..*"
)
_COMPILED_AWAY = (ast.Pass, ast.Global, ast.Nonlocal)
_ALWAYS_TRACED = (
    *(
        ast.Assign,
        ast.AugAssign,
        ast.AnnAssign,
        ast.Return,
        ast.Raise,
        ast.Delete,
        ast.Import,
        ast.ImportFrom,
    ),
    *(ast.For, ast.AsyncFor, ast.With, ast.AsyncWith, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef),
)


def position(*parts: object) -> str:
    return fingerprint(repr(parts))[:5].hex()


def hints_matter(node: ast.AST, are_evaluated: bool) -> bool:
    """Whether a function's annotations do anything: by being run, or by a decorator that may read them."""
    if not isinstance(node, Definition):
        return isinstance(node, ast.ClassDef)
    if not all(_IGNORES_HINTS.fullmatch(syntax.dotted(each)) for each in node.decorator_list):
        return True
    hints = [node.returns, *(each.annotation for each in ast.walk(node.args) if isinstance(each, ast.arg))]
    return are_evaluated and any(
        isinstance(part, ast.Call) for hint in hints if hint for part in ast.walk(hint)
    )


def without_hint(node: ast.AST) -> ast.AST | None:
    """`x: int = 1` as `x = 1`, and nothing for `x: int`."""
    if not isinstance(node, ast.AnnAssign):
        return node
    return ast.copy_location(ast.Assign([node.target], node.value), node) if node.value else None


def is_traced(nodes: Iterable[ast.AST]) -> bool:
    """Whether a tracer is sure to see a block start. The compiler drops some statements."""
    for node in nodes:
        is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if isinstance(node, _COMPILED_AWAY) or is_constant or without_hint(node) is None:
            continue
        if isinstance(node, ast.If | ast.While | ast.Expr):
            test = node.value if isinstance(node, ast.Expr) else node.test
            return any(isinstance(each, ast.Name) and each.id != "__debug__" for each in ast.walk(test))
        if isinstance(node, ast.Try | ast.ExceptHandler):
            return bool(getattr(node, "type", None)) or is_traced(node.body)
        return isinstance(node, _ALWAYS_TRACED)
    return False


def lines_of(nodes: Sequence[ast.AST]) -> range:
    return range(syntax.first_line(nodes[0]), getattr(nodes[-1], "end_lineno", 0) + 1)


class Step:
    """A statement without the blocks that it holds."""

    def __init__(self, node: ast.AST, at: str, fork: range | None, hints_are_evaluated: bool) -> None:
        self.position = at
        self.fork = fork
        """Where control may fail to arrive: the lines of which one runs if it does."""
        self.line = syntax.first_line(node)
        self._node = node
        self._hints = hints_matter(node, hints_are_evaluated)
        # An inner class or function is one step.
        self._blocks = () if isinstance(node, Definition | ast.ClassDef) else BLOCKS
        self.mark = fingerprint("\0".join(syntax.spell(node, without=self._blocks, hints=self._hints)))
        self.blocks = [
            block_of(getattr(node, name), position(at, self.mark, name), hints_are_evaluated)
            for name in self._blocks
            if getattr(node, name, None)
        ]

    @cached_property
    def mentions(self) -> Mentions:
        found = mentions_of(self._node, without=self._blocks, hints=self._hints)
        if isinstance(self._node, ast.Import | ast.ImportFrom):
            found.names.update((each.asname or each.name).partition(".")[0] for each in self._node.names)
        return found


def block_of(
    nodes: Sequence[ast.AST], at: str, hints_are_evaluated: bool, *, may_be_skipped: bool = True
) -> list[Step]:
    code = [plain for node in nodes if not syntax.is_bare_string(node) and (plain := without_hint(node))]
    steps: list[Step] = []
    for index, node in enumerate(code):
        rest = map(code.__getitem__, range(index, len(code)))
        is_fork = (bool(steps[-1].blocks) if steps else may_be_skipped) and is_traced(rest)
        steps.append(Step(node, at, lines_of([node, code[-1]]) if is_fork else None, hints_are_evaluated))
        at = position(at, steps[-1].mark)
    return steps


def walk(block: list[Step], cuts: Collection[str] = ()) -> Iterator[Step]:
    """The steps in order. Each block ends at a cut, which is a fork that is never reached."""
    for step in block:
        if step.position in cuts:
            return
        yield step
        for inner in step.blocks:
            yield from walk(inner, cuts)
