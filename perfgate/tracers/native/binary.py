"""A program or a library, as binutils describe it."""

import bisect
import os
import re
import subprocess
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from perfgate.languages.definitions.splitting import without_arguments
from perfgate.workspace.processes import Failure

_TIMEOUT = 600
_SHORTEST_CALL = 4
"""Bytes, so that a probe at this step meets every call."""


class Symbol(NamedTuple):
    start: int
    end: int
    names: frozenset[str]
    """Without scopes and parameters. Functions that were merged share one symbol."""
    scoped_names: frozenset[str]


def is_program(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            header = file.read(18)
    except OSError:
        return False
    return header[:4] == b"\x7fELF" and header[16:] in (b"\2\0", b"\3\0", b"\0\2", b"\0\3")


class Binary:
    def __init__(self, path: str) -> None:
        self.path = path
        self._frames: dict[int, list[tuple[str, int]]] = {}

    def frames(self, addresses: Iterable[int]) -> dict[int, list[tuple[str, int]]]:
        """Each address's line, and then the lines that it was inlined into."""
        wanted = set(addresses)
        new = "".join(f"{address:x}\n" for address in sorted(wanted - self._frames.keys()))
        answer = _ask("addr2line", "-a", "-i", "-e", self.path, stdin=new) if new else ""
        current: list[tuple[str, int]] = []
        for line in answer.splitlines():
            if line.startswith("0x"):
                current = self._frames[int(line, 16)] = []
            elif found := re.fullmatch(r"(.+):([1-9]\d*)(?: \(.*\))?", line):
                current.append((found[1], int(found[2])))
        return {address: self._frames.get(address, []) for address in wanted}

    def functions(self, addresses: Iterable[int]) -> dict[int, list[str]]:
        """Each address's function, and then those that it was inlined into."""
        found: dict[int, list[str]] = {address: [] for address in addresses}
        asked = "".join(f"{address:x}\n" for address in found)
        for block in _ask("addr2line", "-a", "-f", "-i", "-e", self.path, stdin=asked).split("\n0x"):
            address, *lines = block.splitlines() or ["0"]
            found[int(address, 16)] = lines[::2]
        return found

    def probes(self, symbol: Symbol) -> range:
        return range(symbol.start, symbol.end, _SHORTEST_CALL)

    @cached_property
    def symbols(self) -> list[Symbol]:
        names: dict[tuple[int, int], set[str]] = {}
        listing = _ask("nm", "--defined-only", "--print-size", "--demangle", self.path)
        for start, size, name in re.findall(r"^(\w+) (\w+) [tTwW] (.*)$", listing, re.MULTILINE):
            names.setdefault((int(start, 16), int(start, 16) + int(size, 16)), set()).add(scoped_name(name))
        return [
            Symbol(*span, frozenset(map(_last_part, each)), frozenset(each))
            for span, each in sorted(names.items())
        ]

    def symbol_at(self, address: int) -> Symbol | None:
        index = bisect.bisect_right(self.symbols, address, key=lambda each: each.start) - 1
        return self.symbols[index] if index >= 0 and address < self.symbols[index].end else None

    @cached_property
    def units(self) -> list[str]:
        """The source files that were compiled into it."""
        text = _ask("readelf", "--wide", "--debug-dump=info", "--dwarf-depth=1", self.path)
        found = []
        for unit in text.split("DW_TAG_compile_unit")[1:]:
            fields = dict(re.findall(r"DW_AT_(name|comp_dir)\s*:(?: \([^)]*\):?)* (.*)", unit))
            found.append(os.path.join(fields.get("comp_dir", ""), fields.get("name", "")))
        return found

    @cached_property
    def is_go(self) -> bool:
        return ".go.buildinfo" in self._layout

    def address_of(self, offset: int) -> int:
        """From a position in the file."""
        for start, address, size in self._segments:
            if start <= offset < start + size:
                return offset - start + address
        return offset

    @cached_property
    def _segments(self) -> list[list[int]]:
        loads = re.findall(r"^\s*LOAD\s+(\w+)\s+(\w+)\s+\w+\s+(\w+)", self._layout, re.MULTILINE)
        return [[int(number, 16) for number in load] for load in loads]

    @cached_property
    def _layout(self) -> str:
        return _ask("readelf", "--wide", "--segments", "--sections", self.path)


def bare_name(symbol: str) -> str:
    """`parse` from `ns::Reader<T>::parse(int) const [clone .cold]`, `parse.part.0` or `lib::parse::h1f`."""
    return _last_part(scoped_name(symbol))


def scoped_name(symbol: str) -> str:
    """`ns::Reader::parse` from the first of those."""
    name = re.sub(r"\(anonymous namespace\)(::)?|::h[0-9a-f]{16}\b.*", "", symbol).partition("(")[0]
    scope, separator, last = without_arguments(f"{name} ").rpartition("::")
    return scope + separator + re.split(r"[.[]", last)[0]


def _last_part(name: str) -> str:
    return name.rpartition("::")[2]


def _ask(*command: str, stdin: str = "") -> str:
    try:
        done = subprocess.run(
            command,
            input=stdin.encode(),
            capture_output=True,
            timeout=_TIMEOUT,
            env=os.environ | {"LC_ALL": "C", "DEBUGINFOD_URLS": ""},
        )
    except FileNotFoundError:
        raise Failure(f"needs {command[0]} to be mapped to its source; install binutils") from None
    except subprocess.TimeoutExpired:
        raise Failure(f"could not be read by {command[0]} within {_TIMEOUT} s") from None
    return os.fsdecode(done.stdout)
