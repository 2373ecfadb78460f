"""A function as steps, of which a benchmark runs only some.

A step's position is a digest of the steps that lead to it. It stays the same when lines move and when
code off the path changes, so a profile can name the forks that it reached for as long as it holds.
"""

import ast
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from perfgate.languages.outline import fingerprint
from perfgate.languages.python import syntax, variables
from perfgate.languages.python.syntax import BLOCKS, Definition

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


def is_traced(nodes: Iterable[ast.AST]) -> bool:
    """Whether a tracer is sure to see a block start. The compiler drops some statements."""
    for node in nodes:
        is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        is_lone_hint = isinstance(node, ast.AnnAssign) and node.value is None
        if isinstance(node, _COMPILED_AWAY) or is_constant or is_lone_hint:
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

    def __init__(self, node: ast.AST, at: str, fork: range | None) -> None:
        self.position = at
        self.fork = fork
        """Where control may fail to arrive: the lines of which one runs if it does."""
        self.line = syntax.first_line(node)
        self._node = node
        # An inner class or function is one step.
        self._blocks = () if isinstance(node, Definition | ast.ClassDef) else BLOCKS
        self.mark = fingerprint("\0".join(syntax.spell(node, without=self._blocks)))
        self.blocks = [
            block_of(getattr(node, name), position(at, self.mark, name))
            for name in self._blocks
            if getattr(node, name, None)
        ]

    @cached_property
    def names(self) -> set[str]:
        """The variables that it uses, with those that its inner functions do."""
        blocks = {node for name in self._blocks for node in getattr(self._node, name, ())}
        if not blocks:
            return variables.names_in(self._node)
        header = (child for child in ast.iter_child_nodes(self._node) if child not in blocks)
        return {*variables.bound_by(self._node)}.union(*map(variables.names_in, header))


def block_of(nodes: Sequence[ast.AST], at: str, *, may_be_skipped: bool = True) -> list[Step]:
    code = [node for node in nodes if not syntax.is_bare_string(node)]
    steps: list[Step] = []
    for index, node in enumerate(code):
        rest = map(code.__getitem__, range(index, len(code)))
        is_fork = (bool(steps[-1].blocks) if steps else may_be_skipped) and is_traced(rest)
        steps.append(Step(node, at, lines_of([node, code[-1]]) if is_fork else None))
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
