"""JavaScript and TypeScript suites. Their own harness loads them in Node, and perfgate times the calls."""

from __future__ import annotations

import shutil
from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

from perfgate.common.checks import Check
from perfgate.harnesses.harness import Harness
from perfgate.model.config import Config, Suite

if TYPE_CHECKING:
    from perfgate.common.progress import Progress
    from perfgate.harnesses.node.host import Host
    from perfgate.harnesses.profiler import Profiler
    from perfgate.harnesses.session import Session, SessionOptions
    from perfgate.model.profile import Snapshot
    from perfgate.workspace.interpreter import Interpreter
    from perfgate.workspace.suite_instance import SuiteInstance

SEPARATOR = " > "
"""Between the parts of a benchmark's name, of which the first is its file."""


class NodeHarness(Harness):
    tracers = ("node",)
    toolchain = "node"
    keeps_processes_alive = True
    skips_whole_files = False
    """A file that offers no benchmark is no mistake."""
    settings_files: tuple[str, ...] = ()
    """Those that it looks for in the folders above a benchmark."""

    def _problem_with_workload(self, suite: Suite, where: str) -> str | None:
        if suite.profile or suite.profiler != "auto":
            return f"[{where}] is traced by perfgate itself. Remove 'profile' and 'profiler'."
        return super()._problem_with_workload(suite, where)

    @abstractmethod
    def host(self, instance: SuiteInstance, env: dict[str, str]) -> Host:
        """Start what gives each of the suite's files a process."""

    def checks(self, config: Config, python: Interpreter | None) -> Iterator[Check]:
        if path := shutil.which("node"):
            yield Check("node", "ok", path)
        else:
            yield Check("node", "problem", "it is not on PATH; install Node 20.6 or later")

    def usual_unit(self, benchmark: str) -> str:
        return "s"

    def profiler(self, instance: SuiteInstance, snapshot: Snapshot, progress: Progress) -> Profiler:
        from perfgate.harnesses.node.profiler import NodeProfiler

        return NodeProfiler(instance, snapshot, progress, self)

    def open(self, instance: SuiteInstance, options: SessionOptions) -> Session:
        from perfgate.harnesses.node.session import NodeSession

        return NodeSession(self, instance, options)
