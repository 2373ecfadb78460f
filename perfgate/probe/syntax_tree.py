"""Parses standard input, and writes its tree in a form that an older Python can read."""

from __future__ import annotations

import ast
import marshal
import sys
from typing import Any

_FORMAT = 4
"""Every Python 3 since 3.4 reads this version of `marshal`."""


def _plain(value: Any) -> Any:
    """A node becomes its kind, the kind's parent, its fields and its position."""
    if isinstance(value, ast.AST):
        fields = {name: _plain(getattr(value, name, None)) for name in value._fields}
        position = {name: getattr(value, name, None) for name in value._attributes}
        return type(value).__name__, type(value).__bases__[0].__name__, fields, position
    return list(map(_plain, value)) if isinstance(value, list) else value


if __name__ == "__main__":
    sys.stdout.buffer.write(marshal.dumps(_plain(ast.parse(sys.stdin.buffer.read())), _FORMAT))
