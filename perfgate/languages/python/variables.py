"""How a function's variables are compiled. Code that never runs has a say in that too."""

import ast
from collections.abc import Iterator
from typing import Literal

from perfgate.languages.python.syntax import Definition

Storage = Literal["local", "cell", "global", "nonlocal"]


def storage_of(function: Definition) -> dict[str, Storage]:
    """For each name that the function binds or declares. A cell is a local that inner code names."""
    bound = set(parameters_of(function))
    captured: set[str] = set()
    declared: dict[str, Storage] = {}
    waiting: list[ast.AST] = list(function.body)
    while waiting:
        node = waiting.pop()
        bound.update(bound_by(node))
        if isinstance(node, ast.Global | ast.Nonlocal):
            declared |= dict.fromkeys(node.names, "global" if isinstance(node, ast.Global) else "nonlocal")
        if isinstance(node, Definition | ast.Lambda | ast.ClassDef):
            captured |= names_in(node)
            body = node.body if isinstance(node.body, list) else [node.body]
            waiting += (child for child in ast.iter_child_nodes(node) if child not in body)
        elif isinstance(node, ast.comprehension):
            # Its targets are its own.
            waiting += (node.iter, *node.ifs)
        else:
            if isinstance(node, ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp):
                captured |= names_in(node)
            waiting += ast.iter_child_nodes(node)
    return {name: "cell" if name in captured else "local" for name in bound} | declared


def parameters_of(function: Definition) -> list[str]:
    args = function.args
    every = (*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg)
    return [each.arg for each in every if each]


def names_in(root: ast.AST) -> set[str]:
    """The variables that code reads, binds or declares, at any depth."""
    found: set[str] = set()
    for node in ast.walk(root):
        found.update(bound_by(node))
        if isinstance(node, ast.Name):
            found.add(node.id)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            found.update(node.names)
    return found


def bound_by(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        yield node.id
    elif isinstance(node, ast.alias):
        yield (node.asname or node.name).partition(".")[0]
    elif isinstance(node, ast.MatchMapping) and node.rest:
        yield node.rest
    elif isinstance(node, Definition | ast.ClassDef | ast.ExceptHandler | ast.MatchAs | ast.MatchStar):
        yield from filter(None, [node.name])
