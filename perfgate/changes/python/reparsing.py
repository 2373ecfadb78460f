"""Parsing a file's next version without the bodies of the functions that it keeps.

Each such body is replaced by `pass`, and then by the earlier version's nodes. Their line numbers may be
out of date, so the result serves only for comparing the two.
"""

import ast
from bisect import bisect_left
from collections.abc import Iterator

from perfgate.changes.python import syntax
from perfgate.changes.python.source import Source, analyse


def analyse_after(old: Source, text: bytes) -> Source | None:
    lines = text.splitlines()
    kept = dict(_kept(old, lines)) if old.is_utf8 and syntax.is_utf8(lines) else {}
    for name, shift in kept.items():
        first, last = _body_lines(old.functions[name])
        indent = old.lines[first - 1][: old.functions[name].body[0].col_offset]
        lines[first - 1 + shift : last + shift] = [b""] * (last - first) + [indent + b"pass"]
    if not (kept and (module := syntax.parse(b"\n".join(lines) + b"\n"))):
        return analyse(text)
    functions = dict(syntax.definitions(module))
    for name, shift in kept.items():
        was, now = old.functions[name], functions.get(name)
        last = _body_lines(was)[1] + shift
        # The same lines may have become part of a string, or of another function.
        if not now or (now.lineno, _body_lines(now)) != (was.lineno + shift, (last, last)):
            return analyse(text)
        now.body = was.body
    return Source(module, text)


def _kept(old: Source, lines: list[bytes]) -> Iterator[tuple[str, int]]:
    """The functions whose lines occur again in order, each with how far it has moved."""
    places: dict[bytes, list[int]] = {}
    for index, line in enumerate(lines):
        if b"def " in line:
            places.setdefault(line, []).append(index)
    holders = {name.rpartition(".")[0] for name in old.functions}
    holders |= {name[:at] for name in holders for at, letter in enumerate(name) if letter == "."}
    done = 0
    for name, node in old.functions.items():
        first, last = _body_lines(node)
        if name in holders or old.lines[first - 1][: node.body[0].col_offset].strip():
            continue
        own, found = old.lines[node.lineno - 1 : last], places.get(old.lines[node.lineno - 1], [])
        for start in found[bisect_left(found, done) :][:1]:
            end = start + len(own)
            if lines[start:end] == own and _ends(node, lines, end):
                done = end
                yield name, start + 1 - node.lineno


def _ends(node: ast.stmt, lines: list[bytes], index: int) -> bool:
    """Whether a function's body stops before this line."""
    code = (line for at in range(index, len(lines)) if (line := lines[at]).strip()[:1] not in (b"", b"#"))
    return bool(next(code, b"end")[: node.col_offset + 1].strip())


def _body_lines(node: syntax.Definition) -> tuple[int, int]:
    return syntax.first_line(node.body[0]), node.end_lineno or 0
