"""What compiled code depends on, from the lines and symbols that ran and the files that its build read."""

import os
import re
from functools import cached_property

from perfgate.common.text import some
from perfgate.languages.definitions import is_header, language_of
from perfgate.model.profile import ANY, Reach
from perfgate.tracers.coverage import Coverage, Sources
from perfgate.tracers.native.binary import Binary, Symbol
from perfgate.tracers.uses import Index, MachineCode, Uses
from perfgate.workspace.processes import Failure

ADD_LINES = "build it with debug lines (-g, or debug = 1 in Cargo's profile) and do not strip it"
Executed = dict[Binary, dict[Symbol, bool]]
"""The symbols that ran, and whether each has debug lines."""


class CompiledReach:
    def __init__(self, sources: Sources, coverage: Coverage, executed: Executed) -> None:
        self._sources = sources
        self._coverage = coverage
        self._executed = executed
        self._symbols = {
            symbol: has_lines for each in executed.values() for symbol, has_lines in each.items()
        }
        self._languages = {language_of(path) or "" for path in coverage.ran} & {"c", "rust"}
        self._read = self._read_by_build()
        generated = {path for path in sources.side.products if "CMakeFiles/" not in path}
        paths = (
            (sources.tracked.keys() if self._read is None else self._read) | coverage.ran.keys() | generated
        )
        own = frozenset(path for path in paths if language_of(path) in self._languages)
        self._index = sources.side.once((Index, own), lambda: Index(sources, own))

    def reach(self, *, uses_products: bool) -> Reach:
        """Raises Failure if code of the repository ran without lines."""
        sources, uses = self._sources, Uses(self._index, self._coverage, machine=self._machine())
        for name in self._pasted():
            uses.use_named(name)
        mains = self._mains_without_lines()
        uses.use_named("main", mains)
        reach = uses.follow()
        reach.compiled = {language: {ANY} for language in self._languages}
        if self._read is None:
            reach.partial = "the files that its build reads are unknown"
        judged = self._index.files.keys() & sources.tracked.keys()
        whole = ((self._read or set()) | self._coverage.ran.keys()) - judged
        reach.inputs = set(
            filter(sources.is_versioned, whole | mains | self._build_tools(reach, uses_products))
        )
        for by_path in (reach.functions, reach.names):
            for path in by_path.keys() - sources.tracked.keys():
                del by_path[path]
        return reach

    def _read_by_build(self) -> set[str] | None:
        """None if the record is not to be trusted, as it lacks a file that ran."""
        opened = self._sources.side.read_by_build
        read = {name for path in opened or () if (name := self._sources.name(path))}
        return read if opened and self._coverage.ran.keys() & self._sources.tracked.keys() <= read else None

    def _machine(self) -> MachineCode:
        idle = (
            symbol for each, ran in self._executed.items() for symbol in each.symbols if symbol not in ran
        )
        return MachineCode(
            idle={name for symbol in idle for name in symbol.names},
            merged={name for symbol in self._symbols if len(symbol.names) > 1 for name in symbol.names},
        )

    def _pasted(self) -> set[str]:
        """A build may join sources into one file, from which their functions then run."""
        files, ran = self._index.files, self._coverage.ran
        generated = (files.keys() & ran.keys()) - self._sources.tracked.keys()
        return {
            name
            for path in generated
            for line in ran[path]
            for each in files[path].at(line)
            for name in each.defines
        }

    @cached_property
    def _linked(self) -> set[str | None]:
        return {self._sources.name(unit) for binary in self._executed for unit in binary.units}

    def _mains_without_lines(self) -> set[str]:
        """A library may lack lines, and supply a `main`. No other code of the repository may lack them."""
        with_lines = {
            name for symbol, has_lines in self._symbols.items() if has_lines for name in symbol.names
        }
        without_lines = {name for symbol in self._symbols for name in symbol.names} - with_lines
        homes = [
            (name, path)
            for symbol in self._symbols
            for name in symbol.names & without_lines
            for path, each in self._index.by_word.get(name, ())
            if each.kind == "function" and not is_header(path) and self._may_be(symbol, path, each.name)
        ]
        if own := sorted({path for name, path in homes if name != "main"}):
            raise Failure(f"runs code from {some(own, 2)} that has no debug lines; {ADD_LINES}")
        return {path for _, path in homes}

    def _may_be(self, symbol: Symbol, path: str, function: str) -> bool:
        """Whether code without lines may be this function of the repository, and not a namesake."""
        if path.endswith(".rs"):
            # A crate is compiled as a whole, and its units are named after its root.
            is_named = function.rpartition("::")[2] in symbol.names
            return is_named and not path.startswith(self._crates_with_lines)
        # The symbol may have more scopes, which a macro opened or `using` let the source leave out.
        *scopes, name = function.split("::")
        is_named = name in symbol.names and any(
            all(scope in each for scope in scopes) for each in symbol.scoped_names
        )
        return is_named and path not in self._linked

    @cached_property
    def _crates_with_lines(self) -> tuple[str, ...]:
        units = (unit.partition("/@/")[0] for binary in self._executed for unit in binary.units)
        roots = filter(None, map(self._sources.name, {unit for unit in units if unit.endswith(".rs")}))
        return tuple({root.removesuffix(os.path.basename(root)) for root in roots})

    def _build_tools(self, reach: Reach, uses_products: bool) -> set[str]:
        """Sources that may run in the build and write code, rather than run in the benchmark."""
        sources, files = self._sources, self._index.files
        manifests = {
            path.removesuffix("Cargo.toml"): sources.read(path) or b""
            for path in sources.tracked
            if os.path.basename(path) == "Cargo.toml"
        }
        macros = tuple(
            folder for folder, text in manifests.items() if re.search(rb"proc.macro\s*=\s*true", text)
        )
        tools = {path for path in files if path.endswith(".rs") and path.startswith(macros)}
        has_script = any(os.path.basename(path) == "build.rs" for path in files) or any(
            re.search(rb'^build\s*=\s*"', text, re.MULTILINE) for text in manifests.values()
        )
        if uses_products or has_script or not all(map(sources.is_versioned, reach.functions)):
            tools |= {
                path for path in files.keys() - self._linked - reach.functions.keys() if not is_header(path)
            }
        return tools
