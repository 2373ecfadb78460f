"""Parsing with the project's Python, for syntax that is newer than perfgate's own."""

import ast
import marshal
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

from perfgate import probe

_SCRIPT = Path(probe.__file__).with_name("syntax_tree.py")


def parse(source: bytes, python: str) -> ast.Module | None:
    """None if that Python cannot parse it either. It starts isolated, so it runs none of the project."""
    try:
        done = subprocess.run([python, "-I", "-S", _SCRIPT], input=source, capture_output=True, check=True)
        module: ast.Module = _node(marshal.loads(done.stdout))
    except (OSError, subprocess.CalledProcessError, ValueError, EOFError, RecursionError):
        return None
    return module


def _node(value: Any) -> Any:
    if type(value) is list:
        return list(map(_node, value))
    if type(value) is not tuple:
        return value
    name, parent, fields, position = value
    kind = _kind(name, parent, tuple(fields))
    node = kind.__new__(kind)
    vars(node).update({field: _node(each) for field, each in fields.items()}, **position)
    return node


@cache
def _kind(name: str, parent: str, fields: tuple[str, ...]) -> type[ast.AST]:
    """This Python's class for a node, extended where the other one has more fields or a new kind."""
    known: type[ast.AST] = getattr(ast, name, None) or getattr(ast, parent, ast.AST)
    is_alike = known.__name__ == name and known._fields == fields
    return known if is_alike else type(name, (known,), {"_fields": fields})
