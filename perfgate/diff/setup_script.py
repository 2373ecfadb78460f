"""The dependencies that a setup.py declares, read without running it."""

import ast
import contextlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from perfgate.languages.python import syntax


class Requires(NamedTuple):
    needed: list[str]
    extras: list[str]
    computed: str
    """The code that works out `install_requires`, where that is no literal."""


def requires(text: str) -> Requires:
    module = syntax.parse(text.encode())
    if module is None:
        return Requires([], [], text)
    needed: list[str] = []
    extras: list[str] = []
    computed = ""
    for name, value in _arguments(module):
        if name == "install_requires":
            try:
                needed += _lines(_literal(value, module))
            except ValueError:
                computed += _code_behind(value, module)
        elif name == "extras_require":
            with contextlib.suppress(ValueError, AttributeError):
                extras += [line for group in _literal(value, module).values() for line in _lines(group)]
    return Requires(needed, extras, computed)


def _arguments(module: ast.Module) -> Iterator[tuple[object, ast.expr]]:
    """Keyword arguments, and entries of dictionaries that may be passed as such."""
    for node in ast.walk(module):
        if isinstance(node, ast.keyword):
            yield node.arg, node.value
        elif isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            yield from ((key.value, value) for key, value in pairs if isinstance(key, ast.Constant))
        elif isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Subscript):
            yield getattr(target.slice, "value", None), node.value


def _literal(value: ast.expr, module: ast.Module) -> Any:
    """Raises ValueError unless it is a literal, or a name that is set to one and used nowhere else."""
    if isinstance(value, ast.Name) and _names(module).count(value.id) == 2:
        for node in ast.walk(module):
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == value.id:
                return ast.literal_eval(node.value)
    return ast.literal_eval(value)


def _lines(value: Iterable[str]) -> list[str]:
    return [
        line.strip() for line in (value.splitlines() if isinstance(value, str) else value) if line.strip()
    ]


def _code_behind(value: ast.expr, module: ast.Module) -> str:
    """An expression, and the top-level statements that touch what it names, directly or through others."""
    statements = {each: set(_names(each)) for each in module.body if value not in ast.walk(each)}
    defined = {name for each in module.body for name in _defined(each)}
    names = set(_names(value)) & defined
    while more := set().union(*(used for used in statements.values() if used & names)) & defined - names:
        names |= more
    code = [value, *(each for each, used in statements.items() if used & names)]
    # What lies in the same block as the call, such as a main function, cannot be told apart from it.
    code += [each for each in module.body if each not in statements and _defined(each) & names]
    return "\n".join(map(ast.unparse, code))


def _names(tree: ast.AST) -> list[str]:
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.FunctionDef))
    return [node.id if isinstance(node, ast.Name) else node.name for node in nodes]


def _defined(statement: ast.stmt) -> set[str]:
    nodes = list(ast.walk(statement))
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return stored | {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
