"""Outlines of Python files, by `ast`: lizard leaves out classes, decorators and module-level code."""

import ast
import re
import warnings
from collections.abc import Iterator

from perfgate.changes.outline import Function, Outline, Statement, fingerprint, unique_name

Definition = ast.FunctionDef | ast.AsyncFunctionDef
_COMPILING_DECORATOR = re.compile(r"jit|vectorize|compile|script|kernel|cfunc|cython|stencil")
_READS_DOCSTRINGS = re.compile(rb"__doc__|getdoc|\bply\b|\byacc\b")


def parse(source: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def definitions(module: ast.Module) -> Iterator[tuple[str, Definition]]:
    """Every function with its qualified name, outer ones first."""
    taken: dict[str, int] = {}

    def within(node: ast.AST, prefix: str) -> Iterator[tuple[str, Definition]]:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, Definition):
                name = unique_name(prefix + child.name, taken)
                yield name, child
                yield from within(child, f"{name}.")
            elif isinstance(child, ast.ClassDef):
                yield from within(child, f"{prefix}{child.name}.")
            elif not isinstance(child, ast.expr):
                yield from within(child, prefix)

    return within(module, "")


def first_line(node: ast.stmt) -> int:
    """Where the interpreter says that a definition starts: at its first decorator."""
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def outline(source: bytes) -> Outline | None:
    module = parse(source)
    if module is None:
        return None
    writer = _Writer(keep_docstrings=bool(_READS_DOCSTRINGS.search(source)))
    try:
        functions = {name: writer.function(name, node) for name, node in definitions(module)}
        return Outline(functions, list(writer.outside(module.body, "")))
    except RecursionError:
        return None


class _Writer:
    """Spells syntax trees without positions, docstrings or the bodies of inner functions."""

    def __init__(self, keep_docstrings: bool) -> None:
        self._keep_docstrings = keep_docstrings

    def function(self, name: str, node: Definition) -> Function:
        parts = [(self._words(node), node.lineno)]
        parts += [(self._words(statement), statement.lineno) for statement in self._code(node.body)]
        statements = tuple((fingerprint("\0".join(words)), line) for words, line in parts)
        length = sum(words.count("(") for words, _ in parts)
        return Function(name, node.lineno, length, b"".join(mark for mark, _ in statements), statements)

    def outside(self, body: list[ast.stmt], scope: str) -> Iterator[Statement]:
        for node in self._code(body):
            is_class = isinstance(node, ast.ClassDef)
            words = self._words(node, without="body" if is_class else "")
            name = _bound_name(node)
            yield Statement(
                fingerprint("\0".join([scope, *words])),
                first_line(node),
                scope + name if name else scope.rstrip("."),
                isinstance(node, Definition | ast.ClassDef | ast.Import | ast.ImportFrom),
            )
            if isinstance(node, ast.ClassDef):
                yield from self.outside(node.body, f"{scope}{node.name}.")

    def _code(self, body: list[ast.stmt]) -> list[ast.stmt]:
        return body if self._keep_docstrings else [node for node in body if not _is_bare_string(node)]

    def _words(self, root: ast.AST, without: str = "") -> list[str]:
        words: list[str] = []

        def spell(value: object, skip: str = "") -> None:
            if isinstance(value, list):
                words.append("[")
                for item in self._code(value):
                    spell(item)
                words.append("]")
            elif isinstance(value, ast.AST):
                words.extend(("(", type(value).__name__))
                if isinstance(value, Definition) and not _is_compiled(value):
                    skip = "body"
                    # Both show without the body ever running.
                    words.append(str(_is_generator(value)))
                    words.append(ast.get_docstring(value) or "" if self._keep_docstrings else "")
                for field in value._fields:
                    if field not in (skip, "kind", "ctx", "type_comment"):
                        spell(getattr(value, field, None))
            else:
                # repr refuses integers of over 4,300 digits.
                words.append(hex(value) if type(value) is int else repr(value))

        spell(root, without)
        return words


def _is_bare_string(node: object) -> bool:
    return (
        isinstance(node, ast.Expr)
        and isinstance(node.value, ast.Constant)
        and isinstance(node.value.value, str)
    )


def _is_compiled(node: Definition) -> bool:
    """A JIT runs the body where no tracer sees it, so the body counts as loaded code."""
    return any(
        _COMPILING_DECORATOR.search(ast.unparse(each).partition("(")[0]) for each in node.decorator_list
    )


def _is_generator(node: ast.AST) -> bool:
    return any(
        isinstance(child, ast.Yield | ast.YieldFrom)
        or (not isinstance(child, Definition | ast.Lambda) and _is_generator(child))
        for child in ast.iter_child_nodes(node)
    )


def _bound_name(node: ast.stmt) -> str:
    if isinstance(node, Definition | ast.ClassDef):
        return node.name
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
    return target.id if isinstance(target, ast.Name) else ""
