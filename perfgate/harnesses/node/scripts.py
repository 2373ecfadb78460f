"""Scripts that use tinybench or mitata, each of which is the name of a harness."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from perfgate.common.text import lies_in
from perfgate.diff.kinds import is_test
from perfgate.harnesses.detection import BENCHMARK_PATH, Detected, ProjectFiles, one_or_many
from perfgate.harnesses.node import NodeHarness
from perfgate.harnesses.node.packages import Packages
from perfgate.languages.table import is_javascript
from perfgate.model.config import Suite

if TYPE_CHECKING:
    from perfgate.harnesses.node.host import Host
    from perfgate.workspace.suite_instance import SuiteInstance


class ScriptHarness(NodeHarness):
    def is_script(self, path: str, source: bytes) -> bool:
        """Whether a file imports the harness and runs it, as a mere helper does not."""
        text = source.decode(errors="replace") if is_javascript(path) else ""
        is_imported = re.search(rf"""(from|require\(|import\()\s*["']{self.name}["']""", text)
        return bool(is_imported and re.search(r"\brun(Sync|Concurrently)?\(", text))

    def may_collect(self, suite: Suite, path: str) -> bool:
        return is_javascript(path) and any(lies_in(path, posixpath.normpath(each)) for each in suite.paths)

    def detect(self, project: ProjectFiles) -> Iterator[Detected]:
        packages = Packages(project)
        by_options: dict[tuple[str, ...], list[str]] = {}
        for path, text in project.read(project.grep(self.name, "*")).items():
            is_likely = BENCHMARK_PATH.search(path) or not is_test(path)
            if is_likely and self.is_script(path, text):
                for script in packages.scripts_importing(path) or [path]:
                    by_options.setdefault(tuple(packages.node_options(script)), []).append(script)
        for options, paths in by_options.items():
            suite = Suite(harness=self.name, path=one_or_many(list(dict.fromkeys(paths))), args=list(options))
            yield Detected(self.name, suite, packages.build_for(paths))

    def host(self, instance: SuiteInstance, env: dict[str, str]) -> Host:
        from perfgate.harnesses.node.script_host import ScriptHost

        return ScriptHost(self, instance, env)
