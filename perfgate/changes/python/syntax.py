"""Parsing, and spelling syntax trees so that only changes of meaning show."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator

from perfgate.changes.outline import unique_name

Definition = ast.FunctionDef | ast.AsyncFunctionDef
BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_COMPILING_DECORATOR = re.compile(r"jit|vectorize|compile|script|kernel|cfunc|cython|stencil")
_READS_DOCSTRINGS = re.compile(rb"__doc__|getdoc|\bply\b|\byacc\b")
_MEANINGLESS = ("kind", "ctx", "type_comment")


def parse(source: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def reads_docstrings(source: bytes) -> bool:
    return bool(_READS_DOCSTRINGS.search(source))


def definitions(module: ast.Module) -> Iterator[tuple[str, Definition]]:
    """Every function with its qualified name, outer ones first."""
    taken: dict[str, int] = {}

    def within(node: ast.AST, prefix: str) -> Iterator[tuple[str, Definition]]:
        for child in (child for block in BLOCKS for child in getattr(node, block, ())):
            if isinstance(child, Definition):
                name = unique_name(prefix + child.name, taken)
                yield name, child
                yield from within(child, f"{name}.")
            else:
                yield from within(
                    child, f"{prefix}{child.name}." if isinstance(child, ast.ClassDef) else prefix
                )

    return within(module, "")


def first_line(node: ast.AST) -> int:
    """Where the interpreter says that a definition starts: at its first decorator."""
    starts = (node, getattr(node, "pattern", node), *getattr(node, "decorator_list", ()))
    return int(min(each.lineno for each in starts if hasattr(each, "lineno")))


def spell(
    root: ast.AST, *, without: Collection[str] = (), docstrings: bool = False, hints: bool = True
) -> list[str]:
    """A tree as words, without positions or the bodies of functions. `without` names fields of the root."""
    words: list[str] = []

    def write(value: object, skip: Collection[str] = ()) -> None:
        if isinstance(value, list):
            words.append("[")
            for item in value:
                if docstrings or not is_bare_string(item):
                    write(item)
            words.append("]")
        elif isinstance(value, ast.AST):
            words.extend(("(", type(value).__name__))
            if isinstance(value, Definition) and not is_compiled(value):
                skip = ("body",)
                # Both show without the body ever running.
                words.extend((str(is_generator(value)), (docstrings and ast.get_docstring(value)) or ""))
            for field in value._fields:
                is_hint = field == "returns" or (field == "annotation" and isinstance(value, ast.arg))
                if field not in skip and field not in _MEANINGLESS and (hints or not is_hint):
                    write(getattr(value, field, None))
        else:
            # repr refuses integers of over 4,300 digits.
            words.append(hex(value) if type(value) is int else repr(value))

    write(root, without)
    return words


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


def own_nodes(function: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a function's body, without what is inside inner functions."""
    waiting = list(getattr(function, "body", ()))
    while waiting:
        node = waiting.pop()
        yield node
        if not isinstance(node, Definition | ast.Lambda):
            waiting.extend(ast.iter_child_nodes(node))


def is_generator(node: Definition) -> bool:
    return any(isinstance(each, ast.Yield | ast.YieldFrom) for each in own_nodes(node))
