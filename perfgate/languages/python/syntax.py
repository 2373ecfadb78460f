"""Parsing, and spelling syntax trees so that only changes of meaning show."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from typing import Any

from perfgate.languages.outline import unique_name

Definition = ast.FunctionDef | ast.AsyncFunctionDef
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_COMPILING_DECORATOR = re.compile(r"jit|vectorize|compile|script|kernel|cfunc|cython|stencil")
_READS_DOCSTRINGS = [
    re.compile(word) for word in (b"__doc__", b"getdoc", rb"ply\b(?<!\wply)", rb"yacc\b(?<!\wyacc)")
]
"""Each starts with plain text, which is many times faster to search for."""
_MEANINGLESS = ("kind", "ctx", "type_comment")
_LATER_FIELDS = ("type_params", "default_value", "is_lazy")
"""Python 3.11 has none of them."""


def parse(source: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def reads_docstrings(source: bytes) -> bool:
    return any(word.search(source) for word in _READS_DOCSTRINGS)


def definitions(module: ast.Module) -> Iterator[tuple[str, Definition]]:
    """Every function with its qualified name, outer ones first."""
    return ((name, node) for name, node in _scopes(module, "", {}) if isinstance(node, Definition))


def classes(module: ast.Module) -> Iterator[tuple[str, ast.ClassDef]]:
    taken: dict[str, int] = {}
    for name, node in _scopes(module, "", {}):
        if isinstance(node, ast.ClassDef):
            yield unique_name(name, taken), node


def _scopes(node: ast.AST, prefix: str, taken: dict[str, int]) -> Iterator[tuple[str, ast.AST]]:
    for child in (child for block in _blocks_of(node._fields) for child in getattr(node, block)):
        if isinstance(child, Definition | ast.ClassDef):
            name = prefix + child.name
            name = name if isinstance(child, ast.ClassDef) else unique_name(name, taken)
            yield name, child
            yield from _scopes(child, f"{name}.", taken)
        elif _blocks_of(child._fields):
            yield from _scopes(child, prefix, taken)


def defined_name(node: ast.AST) -> str:
    """The first name that a statement defines, assigns or imports. Empty for any other."""
    if isinstance(node, Definition | ast.ClassDef):
        return node.name
    if isinstance(node, ast.Import | ast.ImportFrom):
        return (node.names[0].asname or node.names[0].name).strip("*")
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
    return target.id if isinstance(target, ast.Name) else ""


@cache
def _blocks_of(fields: tuple[str, ...]) -> list[str]:
    return [block for block in BLOCKS if block in fields]


def first_line(node: Any) -> int:
    """Where the interpreter says that a definition starts: at its first decorator."""
    decorators = getattr(node, "decorator_list", None)
    line: int = (
        decorators[0] if decorators else node.pattern if type(node) is ast.match_case else node
    ).lineno
    return line


def spell(root: ast.AST, *, without: Collection[str] = (), docstrings: bool = False) -> list[str]:
    """A tree as words, without positions or the bodies of functions. `without` names fields of the root.

    Stored profiles hold digests of these words, so they must not change, nor differ between Pythons.
    """
    words: list[str] = []
    add = words.append

    def write(node: Any, skip: Collection[str] = ()) -> None:
        kind: Any = type(node)
        add("(")
        add(kind.__name__)
        if isinstance(node, Definition) and not is_compiled(node):
            skip = ("body",)
            # Both show without the body ever running.
            words.extend((str(is_generator(node)), (docstrings and ast.get_docstring(node)) or ""))
        for field in _spelled_fields(kind):
            if field in skip:
                continue
            value = getattr(node, field, None)
            if not value and field in _LATER_FIELDS:
                continue
            if isinstance(value, ast.AST):
                write(value)
            elif type(value) is list:
                add("[")
                for item in value:
                    if not isinstance(item, ast.AST):
                        add(repr(item))
                    elif docstrings or not is_bare_string(item):
                        write(item)
                add("]")
            else:
                # repr refuses integers of over 4,300 digits.
                add(hex(value) if type(value) is int else repr(value))

    write(root, without)
    return words


@cache
def _spelled_fields(kind: Any) -> list[str]:
    return [field for field in kind._fields if field not in _MEANINGLESS]


def is_bare_string(node: object) -> bool:
    return (
        isinstance(node, ast.Expr)
        and isinstance(node.value, ast.Constant)
        and isinstance(node.value.value, str)
    )


def is_compiled(node: Definition) -> bool:
    """A JIT runs the body where no tracer sees it, so the body counts as part of the definition."""
    return any(_COMPILING_DECORATOR.search(dotted(each)) for each in node.decorator_list)


def dotted(node: ast.AST) -> str:
    """`a.b.c` for a chain of names, seen through calls and subscripts. Another start is left empty."""
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    if isinstance(node, ast.Call):
        return dotted(node.func)
    if isinstance(node, ast.Subscript | ast.Starred):
        return dotted(node.value)
    return node.id if isinstance(node, ast.Name) else ""


def own_nodes(function: Definition) -> list[ast.AST]:
    """The nodes of a function's body, without what is inside inner functions."""
    nodes: list[Any] = list(function.body)
    for node in nodes:
        if not isinstance(node, _FUNCTIONS):
            for field in _spelled_fields(node.__class__):
                value = getattr(node, field, None)
                if isinstance(value, ast.AST):
                    nodes.append(value)
                elif type(value) is list:
                    nodes += [each for each in value if isinstance(each, ast.AST)]
    return nodes


@lru_cache(maxsize=64)
def is_generator(node: Definition) -> bool:
    return not {ast.Yield, ast.YieldFrom}.isdisjoint(map(type, own_nodes(node)))
