"""The outline of a Python file, and how two versions differ."""

import ast
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from perfgate.languages.changes import ParsedChange, between
from perfgate.languages.outline import Function, Outline, Statement, fingerprint
from perfgate.languages.python import syntax
from perfgate.languages.python.edit import Edit
from perfgate.languages.python.source import Source, analyse
from perfgate.languages.python.strip_bodies import edit_of
from perfgate.languages.python.syntax import Definition

_BRANCHES = (
    ast.If,
    ast.IfExp,
    ast.For,
    ast.AsyncFor,
    ast.While,
    ast.ExceptHandler,
    ast.match_case,
    ast.comprehension,
)


def outline(path: str, source: bytes) -> Outline | None:
    try:
        analysed = analyse(source)
        return _outline(analysed, {}) if analysed else None
    except RecursionError:
        return None


def compare(path: str, old: bytes, new: bytes) -> ParsedChange | None:
    return _change(partial(edit_of, old, new))


def compare_with(newer_python: str, old: bytes, new: bytes) -> ParsedChange | None:
    """For a file that perfgate's own Python cannot parse."""
    before, after = analyse(old, newer_python), analyse(new, newer_python)
    return _change(partial(Edit, before, after)) if before and after else None


def _change(make_edit: Callable[[], Edit | None]) -> ParsedChange | None:
    try:
        if not (edit := make_edit()):
            return None
        before, after = _outline(edit.old, edit.untouched), _outline(edit.new, edit.untouched)
        return ParsedChange(between(before, after), edit)
    except RecursionError:
        return None


def _outline(source: Source, untouched: Mapping[ast.AST, bytes]) -> Outline:
    """What is `untouched` is the same in the other version, and only keeps its place."""
    docstrings = source.reads_docstrings

    def outside(body: list[ast.stmt], scope: str) -> Iterator[Statement]:
        for node in body:
            if node in untouched:
                yield Statement(
                    scope.encode() + untouched[node],
                    syntax.first_line(node),
                    scope + syntax.defined_name(node),
                )
            elif docstrings or not syntax.is_bare_string(node):
                without = ["body"] if isinstance(node, ast.ClassDef) else []
                words = syntax.spell(node, without=without, docstrings=docstrings)
                yield Statement(
                    fingerprint("\0".join([scope, *words])),
                    syntax.first_line(node),
                    scope + syntax.defined_name(node),
                )
                if isinstance(node, ast.ClassDef):
                    yield from outside(node.body, f"{scope}{node.name}.")

    functions = {
        name: _function(name, node, docstrings)
        for name, node in source.functions.items()
        if node not in untouched
    }
    return Outline(functions, list(outside(source.module.body, "")))


def _function(name: str, node: Definition, docstrings: bool) -> Function:
    code = [node, *(each for each in node.body if not syntax.is_bare_string(each))]
    parts = [(syntax.spell(each, docstrings=docstrings), each.lineno) for each in code]
    statements = tuple((fingerprint("\0".join(words)), line) for words, line in parts)
    nodes = syntax.own_nodes(node)
    return Function(
        name=name,
        line=node.lineno,
        last_line=node.end_lineno or node.lineno,
        length=sum(words.count("(") for words, _ in parts),
        complexity=1 + sum(map(_decisions, nodes)),
        coupling=len({syntax.dotted(each) for each in nodes if isinstance(each, ast.Call)}),
        fingerprint=b"".join(mark for mark, _ in statements),
        statements=statements,
    )


def _decisions(node: ast.AST) -> int:
    if isinstance(node, ast.BoolOp):
        return len(node.values) - 1
    return isinstance(node, _BRANCHES) + len(getattr(node, "ifs", ()))
