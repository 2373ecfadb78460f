"""`vitest bench`, in versions 3 and 4."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from perfgate.harnesses.detection import Detected, ProjectFiles
from perfgate.harnesses.node import NodeHarness
from perfgate.harnesses.node.packages import Packages
from perfgate.languages.table import is_javascript
from perfgate.model.config import Suite

if TYPE_CHECKING:
    from perfgate.harnesses.node.host import Host
    from perfgate.workspace.suite_instance import SuiteInstance

_CONFIGS = ("vitest.config", "vite.config", "vitest.workspace", "vitest.projects")
_SUFFIXES = ("ts", "mts", "cts", "js", "mjs", "cjs")
_USUAL_NAME = re.compile(r"\.bench(mark)?\.[cm]?[jt]sx?$")
_CHOOSES_FILES = ("--config", "-c", "--project", "--dir", "--root", "-r", "--environment", "--pool")


class Vitest(NodeHarness):
    settings_files = tuple(map(".".join, itertools.product(_CONFIGS, _SUFFIXES)))
    skips_whole_files = True

    def _problem_with_workload(self, suite: Suite, where: str) -> str | None:
        if len(suite.paths) > 1:
            return (
                f"'{where}.path' is the one folder that Vitest runs in. Write a table for each such folder."
            )
        return super()._problem_with_workload(suite, where)

    def may_collect(self, suite: Suite, path: str) -> bool:
        return is_javascript(path)  # The config may include any.

    def detect(self, project: ProjectFiles) -> Iterator[Detected]:
        packages = Packages(project)
        sources = project.read(filter(is_javascript, project.grep(r"\bbench(\.[A-Za-z]+)*\(", "*")))
        by_folder: dict[str, list[str]] = {}
        for path, text in sources.items():
            is_imported = re.search(rb"""\bbench\b[^;'"]*from\s*["']vitest["']""", text)
            is_global = _USUAL_NAME.search(path) and not re.search(rb"""["'](mitata|tinybench)["']""", text)
            if (is_imported or is_global) and (folder := self._folder_of(path, packages)):
                by_folder.setdefault(folder, []).append(path)
        for folder, paths in by_folder.items():
            command = packages.script_with(folder, "vitest", "bench")
            suite = Suite(harness=self.name, path=folder, args=_choices_in(command))
            yield Detected(self.name, suite, packages.build_for(paths))

    def _folder_of(self, path: str, packages: Packages) -> str | None:
        """Where the project runs its benchmarks from, or else the nearest package that has Vitest."""
        above = packages.above(path)
        running = (each for each in above if packages.script_with(each, "vitest", "bench"))
        having = (each for each in above if packages.depends_on(each, "vitest"))
        return next(itertools.chain(running, having), None)

    def host(self, instance: SuiteInstance, env: dict[str, str]) -> Host:
        from perfgate.harnesses.node.vitest_host import VitestHost

        return VitestHost(instance, env)


def _choices_in(command: list[str]) -> list[str]:
    """The options of the project's own command that decide what runs, and where."""
    chosen = []
    for word, following in itertools.pairwise([*command, ""]):
        if word in _CHOOSES_FILES:
            chosen += [word, following]
        elif word.partition("=")[0] in _CHOOSES_FILES:
            chosen.append(word)
    return chosen
