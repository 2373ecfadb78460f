"""What a benchmark depends on, in parts, so that each rule of selection is given only what it may use.

The parts share their sets with the stored `Reach`, which describes each field. Nobody may change them.
"""

from typing import NamedTuple

from msgspec import Struct

from perfgate.common.text import some
from perfgate.diff.diff import FileChange
from perfgate.languages.definitions import language_of
from perfgate.model.profile import Reach, is_among


class Files(Struct):
    """The paths that it uses or looks for, whatever is in them."""

    loaded: dict[str, set[str]]
    """Each source file, with its functions that ran."""
    opened: set[str]
    probed: set[str]
    listed: set[str]
    imports: set[str]
    build_inputs: set[str]


class Packages(Struct):
    """The installed packages that it uses."""

    distributions: set[str]
    missing: set[str]
    imports: set[str]


class FileUse(NamedTuple):
    """What it was seen to do with one Python file."""

    ran: frozenset[str]
    forks: frozenset[str] | None
    """Those that were reached. None if any may be."""
    in_timed_call: frozenset[str]
    forks_in_timed_call: frozenset[str] | None
    in_first_call: frozenset[str]
    forks_in_first_call: frozenset[str] | None
    ran_on_import: frozenset[str]
    looked_up: frozenset[str]
    is_timed: bool
    """Its import is part of what is measured."""
    varies: bool
    reads_docstrings: bool
    reads_bytecode: bool
    is_observed: bool


class PythonCode(Struct):
    """The Python code that it loads and runs, and what that code looks at."""

    functions: dict[str, set[str]]
    reached: dict[str, set[str]]
    in_timed_call: dict[str, set[str]]
    reached_in_timed_call: dict[str, set[str]]
    in_first_call: dict[str, set[str]]
    reached_in_first_call: dict[str, set[str]]
    ran_on_import: dict[str, set[str]]
    looked_up: dict[str, set[str]]
    timed: set[str]
    opened: set[str]
    varies: bool
    reads_docstrings: bool
    reads_bytecode: bool
    is_observed: bool

    def of_file(self, path: str) -> FileUse:
        def part(by_file: dict[str, set[str]]) -> frozenset[str]:
            return frozenset(by_file.get(path, ()))

        tells_branches_apart = self.is_observed and not self.varies
        return FileUse(
            part(self.functions),
            part(self.reached) if tells_branches_apart else None,
            part(self.in_timed_call if self.is_observed else self.functions),
            part(self.reached_in_timed_call) if tells_branches_apart else None,
            part(self.in_first_call),
            part(self.reached_in_first_call) if tells_branches_apart else None,
            part(self.ran_on_import),
            part(self.looked_up),
            path in self.timed,
            self.varies,
            self.reads_docstrings,
            self.reads_bytecode,
            self.is_observed,
        )


class Definitions(Struct):
    """The code in other languages that it runs or names."""

    functions: dict[str, set[str]]
    ran_on_import: dict[str, set[str]]
    names: dict[str, set[str]]
    words: set[str]
    word_patterns: set[str]
    compiled: dict[str, set[str]]
    covered: set[str]
    is_sampled: bool
    """`functions` may name some that ran in files which are neither `compiled` nor `covered`."""

    def compiles(self, file: FileChange) -> bool:
        """Whether a file is judged by its definitions."""
        if not self.compiled or file.is_link:
            return False
        return any(is_among(path, self.compiled.get(language_of(path) or "", set())) for path in file.paths)

    def describes(self, file: FileChange) -> bool:
        """Whether the profile tells what the benchmark uses of a file, if anything."""
        return file.old_path in self.covered or self.compiles(file)


class Gaps(Struct):
    """Why it may depend on more than the other parts say."""

    untraced: set[str]
    """Why code may have run unseen."""
    built: set[str]
    partial: str
    unwatched: bool
    evidence: str

    @property
    def reason(self) -> str:
        """Empty if there is no gap."""
        if self.untraced:
            return some(sorted(self.untraced), 2)
        if self.built:
            return f"it uses {some(sorted(self.built), 2)} from the build, whose sources are unknown"
        return self.partial

    @property
    def hides_work(self) -> bool:
        """Whether a trace could miss that it does other work."""
        return self.has_unknown_code or bool(self.evidence)

    @property
    def has_unknown_code(self) -> bool:
        """Untraced code and a product of the build may use any source file or package."""
        return bool(self.untraced or self.built)


class Build(Struct):
    """What its side's build and its harness read before it runs."""

    state: str
    """Empty if that is unknown."""
    read: set[str]
    distributions: set[str]
    pytest_settings: set[str]
    unbuilt_extension: str


class Dependencies(Struct):
    files: Files
    packages: Packages
    python: PythonCode
    definitions: Definitions
    gaps: Gaps
    build: Build

    @classmethod
    def of(cls, reach: Reach) -> "Dependencies":
        return cls(
            Files(reach.functions, reach.opened, reach.probed, reach.listed, reach.imports, reach.inputs),
            Packages(reach.distributions, reach.missing, reach.imports),
            PythonCode(*(getattr(reach, field) for field in PythonCode.__struct_fields__)),
            Definitions(
                reach.functions,
                reach.ran_on_import,
                reach.names,
                reach.words,
                reach.word_patterns,
                reach.compiled,
                reach.covered,
                is_sampled=bool(reach.evidence),
            ),
            Gaps(reach.gaps, reach.built, reach.partial, reach.unwatched, reach.evidence),
            Build(
                reach.build,
                reach.read_by_build,
                reach.build_distributions,
                reach.pytest_settings,
                reach.unbuilt_extension,
            ),
        )
