"""Python suites, which the probe loads once inside the user's Python, and forks for each benchmark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from perfgate.harnesses.harness import Harness
from perfgate.model.config import Suite

if TYPE_CHECKING:
    from perfgate.common.progress import Progress
    from perfgate.harnesses.profiler import Profiler
    from perfgate.harnesses.session import Session, SessionOptions
    from perfgate.model.profile import Snapshot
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

    def profiler(self, instance: SuiteInstance, snapshot: Snapshot, progress: Progress) -> Profiler:
        from perfgate.harnesses.fork_server.profiler import ForkServerProfiler

        return ForkServerProfiler(instance, snapshot, progress, self)

    def open(self, instance: SuiteInstance, options: SessionOptions) -> Session:
        from perfgate.harnesses.fork_server.session import ForkServerSession

        return ForkServerSession(self, instance, options)
