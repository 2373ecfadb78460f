"""The names of an asv benchmark's parameters, which its own name leaves out. Nothing is imported."""

import ast
from functools import lru_cache


def parameter_names(source: bytes, name: str) -> list[str]:
    """A literal `param_names` of the function, its class or its module; or else the function's arguments."""
    *owners, function = name.partition("(")[0].rpartition("/")[2].split(".")
    scopes: list[list[ast.stmt]] = [_statements(source)]
    scopes += [
        each.body for each in scopes[0] if isinstance(each, ast.ClassDef) and [each.name] == owners[-1:]
    ]
    for target in (f"{function}.param_names", "param_names"):
        for each in (statement for scope in reversed(scopes) for statement in scope):
            if (
                isinstance(each, ast.Assign)
                and ast.unparse(each.targets[0]) == target
                and isinstance(each.value, ast.List | ast.Tuple)
            ):
                return [str(getattr(member, "value", "")) for member in each.value.elts]
    for each in scopes[-1]:
        if isinstance(each, ast.FunctionDef) and each.name == function:
            is_method = len(scopes) > 1
            names = [argument.arg for argument in each.args.args]
            return names[1:] if is_method else names
    return []


@lru_cache(maxsize=16)
def _statements(source: bytes) -> list[ast.stmt]:
    try:
        return ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError):
        return []
