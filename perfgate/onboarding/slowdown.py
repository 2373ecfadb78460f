"""Makes one function of a Python file slower, for `doctor --prove`."""

import ast

from perfgate.languages.python import syntax
from perfgate.languages.python.source import Source

_DELAY = """\
def _perfgate_delay(last=[0.0]):
    from time import perf_counter
    end = perf_counter() + min(perf_counter() - last[0], {longest!r})
    while perf_counter() < end:
        pass
    last[0] = perf_counter()
"""
"""Each call is busy for as long as has passed since the last. So however often the function is called, the
benchmark takes about twice as long."""
_CALL = b"_perfgate_delay()"


def slowed(text: bytes, source: Source, function: str, benchmark_seconds: float) -> bytes:
    lines = text.splitlines(keepends=True)
    body = source.functions[function].body
    first = next((each for each in body if not syntax.is_bare_string(each)), body[-1])
    at = syntax.first_line(first) - 1
    before = lines[at][: first.col_offset]
    separator = b"; " if before.strip() else b"\n" + before
    lines[at] = before + _CALL + separator + lines[at][first.col_offset :]
    # Before any code that could call the function while the file is imported.
    top = next(each for each in source.module.body if not _must_come_first(each))
    delay = _DELAY.format(longest=max(2 * benchmark_seconds, 1e-5))
    lines.insert(syntax.first_line(top) - 1, delay.encode())
    return b"".join(lines)


def _must_come_first(node: ast.stmt) -> bool:
    return syntax.is_bare_string(node) or (isinstance(node, ast.ImportFrom) and node.module == "__future__")
