"""Spells a benchmark's parameters so that both sides, and every process, give it the same name."""

from __future__ import annotations

import os
import re

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+|(?<=Mock)( name='[^']*')? id='\d+'|\b0x[0-9a-f]{12}\b")
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|, |.""", re.DOTALL)
_CLOSING = {"(": ")", "[": "]", "{": "}"}


def stable(label: str, *, may_hold_sets: bool = True) -> str:
    """Without the checkout's place and memory addresses, and with each set in order."""
    root = os.environ["PWD"]
    label = label.replace(root + os.sep, "").replace(root, ".").replace(os.path.dirname(root), "..")
    label = _ADDRESS.sub("", label)
    return _sorted_sets(_TOKEN.findall(label)[::-1], "") if may_hold_sets and "{" in label else label


def _sorted_sets(tokens: list[str], closing: str) -> str:
    """Takes tokens off the end of the list, up to the bracket that closes the current one."""
    items, is_set = [""], closing == "}"
    while tokens and (token := tokens.pop()) != closing:
        if token == ", ":
            items.append("")
            continue
        is_set &= token != ":"
        items[-1] += token + (_sorted_sets(tokens, _CLOSING[token]) if token in _CLOSING else "")
    # Numbers come in the same order in every process.
    if is_set and not all(re.fullmatch(r"[\d\s.,()-]*", each) for each in items):
        items.sort()
    return ", ".join(items) + closing


def short_path(file: str, suite_paths: list[str]) -> str:
    """An outside file goes by its place in the suite, which holds on every machine."""
    for path in suite_paths:
        if os.path.isabs(file) and file.startswith(path):
            return os.path.relpath(file, path if os.path.isdir(path) else os.path.dirname(path))
    return file


class Numbering:
    """Tells equal names apart by their order."""

    def __init__(self) -> None:
        self._taken: dict[str, int] = {}

    def unique(self, name: str) -> str:
        self._taken[name] = count = self._taken.get(name, 0) + 1
        return name if count == 1 else f"{name} #{count}"
