"""Python suites, which the probe loads once inside the user's Python, and forks for each benchmark."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

from perfgate.common.checks import Check
from perfgate.harnesses.harness import Harness
from perfgate.model.config import Config, Suite

if TYPE_CHECKING:
    from perfgate.common.progress import Progress
    from perfgate.harnesses.profiler import Profiler
    from perfgate.harnesses.session import Session, SessionOptions
    from perfgate.model.profile import Snapshot
    from perfgate.workspace.interpreter import Interpreter
    from perfgate.workspace.suite_instance import SuiteInstance


class ForkServerHarness(Harness):
    tracers = ("python",)
    keeps_processes_alive = True
    loader: str
    """The module of the probe that lists and runs its benchmarks."""

    def _problem_with_workload(self, suite: Suite, where: str) -> str | None:
        if suite.profile or suite.profiler != "auto":
            return f"[{where}] is traced by perfgate itself. Remove 'profile' and 'profiler'."
        return super()._problem_with_workload(suite, where)

    @abstractmethod
    def name_prefix(self, suite: Suite, file: str) -> str:
        """What the names of a file's benchmarks begin with, after the suite's own."""

    def variables(self, instance: SuiteInstance) -> dict[str, str]:
        """Those that the real tool sets for its benchmarks."""
        return {}

    def checks(self, config: Config, python: Interpreter | None) -> Iterator[Check]:
        for package in self.python_packages:
            if python and not (python.has(package) or config.build):
                fix = f"run `{python.executable} -m pip install {package}`"
                yield Check(package, "problem", f"it is not installed; {fix}")

    def profiler(self, instance: SuiteInstance, snapshot: Snapshot, progress: Progress) -> Profiler:
        from perfgate.harnesses.fork_server.profiler import ForkServerProfiler

        return ForkServerProfiler(instance, snapshot, progress, self)

    def open(self, instance: SuiteInstance, options: SessionOptions) -> Session:
        from perfgate.harnesses.fork_server.session import ForkServerSession

        return ForkServerSession(self, instance, options)
