"""Installed packages that one side of a comparison declares and the other does not."""

import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple

from perfgate.common.text import lies_in
from perfgate.diff import kinds, requirements
from perfgate.git import Repository
from perfgate.model.config import Config
from perfgate.workspace.installed import Installed
from perfgate.workspace.interpreter import Interpreter
from perfgate.workspace.layout import layouts

_RUN_BENCHMARKS = ("pytest", "pip")
_REQUIRED_FILE = re.compile(r"(-r|--requirement)[\s=]*(.+)")


class Undeclared(NamedTuple):
    """What a side's users would not have, and the other side's would."""

    hidden: list[str]
    """Paths that its Python is not to find."""
    visible: dict[str, str]
    """The packages that stay importable, each with the cause."""


class Project:
    """All that a tree declares, in changed files or not."""

    def __init__(self, repo: Repository, tree: str, config: Config, interpreter: Interpreter) -> None:
        self._repo, self._tree, self._config = repo, tree, config
        found = layouts(repo, tree, config)
        self.names = {each.name for each in found}
        self.folders = {"" if each.folder == "." else each.folder for each in found}
        # A build may install what no file lists.
        self.declared: list[str] = re.findall(r"[A-Za-z][\w.-]*\w", config.build or "")
        self.needed: list[str] = []
        """At run time."""
        self.is_complete = True
        self._version = ".".join(map(str, interpreter.version))
        self._seen: set[str] = set()
        for path in filter(kinds.is_build_file, repo.files(tree)):
            is_own = kinds.project_of(path) in self.folders
            # A constraint asks for nothing to be installed.
            if (is_own or not kinds.is_example(path)) and "constraints" not in posixpath.basename(path):
                self._read(path, is_own)

    def _read(self, path: str, is_own: bool) -> None:
        if path in self._seen:
            return
        self._seen.add(path)
        # A requirements file may include one of any name.
        name = path if kinds.is_build_file(path) else f"{path}.txt"
        found = requirements.declarations(name, self._repo.read(self._tree, path) or b"")
        if is_own and (found is None or found.computed or kinds.describes_python_environment(path)):
            self.is_complete &= path.endswith(".python-version")
        if found is None:
            return
        for declared in found.for_python(self._version).packages.values():
            self.declared += [each.requirement for each in declared]
            self.needed += [each.requirement for each in declared if each.is_needed and is_own]
        for required in filter(None, map(_REQUIRED_FILE.fullmatch, found.includes)):
            self._read(posixpath.normpath(posixpath.join(posixpath.dirname(path), required[2])), is_own)

    def always_imports(self, modules: Iterable[str], *, only_in_benchmarks: bool) -> bool:
        """Whether a file imports one of these at its top level, and so cannot do without."""
        pattern = rf"^(import|from) +({'|'.join(map(re.escape, modules))})([ .,;]|$)"
        paths = self._repo.grep(self._tree, pattern, "*.py")
        suites = self._config.benchmarks.values()
        folders = [posixpath.normpath(path) for suite in suites for path in suite.paths]
        commands = " ".join(suite.command or "" for suite in suites)
        return any(
            not only_in_benchmarks or path in commands or any(lies_in(path, folder) for folder in folders)
            for path in paths
        )


def undeclared(
    side: Project, other: Project, installed: Installed, pins: list[str], *, is_head: bool
) -> Undeclared:
    """`pins` are installed apart for this side, with all that they need."""
    replaced = installed.named(pins)
    own = side.names | other.names
    has = installed.needed_by(side.declared, replaced)
    needed_by_other = installed.needed_by(other.needed)
    lacking = installed.needed_by(other.declared) - has - own
    optional = (needed_by_other & has) - installed.needed_by(side.needed, replaced) - own
    visible = dict.fromkeys(optional, "is declared only as an extra or for development")

    def keep(names: set[str], cause: str) -> None:
        visible.update(dict.fromkeys(names & lacking, f"is not declared, but {cause}"))
        lacking.difference_update(names)

    if not side.is_complete:
        keep(set(lacking), "not all that is declared can be read")
    tools = installed.needed_by([*_RUN_BENCHMARKS, *installed.with_entry_points("pytest11") - own])
    keep(tools & needed_by_other, "pytest needs it")
    lacking -= tools
    if lacking:
        strangers = installed.metadata.keys() - lacking - has - own
        keep(installed.needed_by(strangers, replaced), "another installed package needs it")
    # Head's own code is held to what it declares. What base forgot to declare is past mending.
    for name in sorted(lacking):
        modules = installed.top_level(name)
        if not installed.places(name):
            keep(installed.needed_by([name]), "it cannot be hidden")
        elif name in lacking and side.always_imports(modules, only_in_benchmarks=is_head):
            keep(installed.needed_by([name]), "the code cannot do without it")
    return Undeclared([place for name in sorted(lacking) for place in installed.places(name)], visible)
