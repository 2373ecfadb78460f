"""Harnesses that are programs of their own: they time the calls, and perfgate reads their results."""

from __future__ import annotations

import shutil
from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

from perfgate.common.checks import Check
from perfgate.harnesses.harness import Harness
from perfgate.model.config import Config

if TYPE_CHECKING:
    from perfgate.common.progress import Progress
    from perfgate.harnesses.profiler import Profiler
    from perfgate.harnesses.self_timed.runner import Runner
    from perfgate.harnesses.session import Session, SessionOptions
    from perfgate.model.profile import Snapshot
    from perfgate.workspace.interpreter import Interpreter
    from perfgate.workspace.suite_instance import SuiteInstance


class SelfTimedHarness(Harness):
    builds_on_demand = True
    reports_own_metrics = True
    required_program: tuple[str, str] | None = None
    """One that must be on PATH, and what to install for it."""

    @abstractmethod
    def _new_runner(self, instance: SuiteInstance) -> Runner: ...

    def runner(self, instance: SuiteInstance) -> Runner:
        """One for each suite and side, so that nothing is built twice."""
        instance.side.prepare()
        return instance.side.once((instance.name, repr(instance.suite)), lambda: self._new_runner(instance))

    def checks(self, config: Config, python: Interpreter | None) -> Iterator[Check]:
        if self.required_program:
            program, source = self.required_program
            if path := shutil.which(program):
                yield Check(program, "ok", path)
            else:
                yield Check(program, "problem", f"it is not on PATH; install {source}")

    def profiler(self, instance: SuiteInstance, snapshot: Snapshot, progress: Progress) -> Profiler:
        from perfgate.harnesses.self_timed.profiler import SelfTimedProfiler

        return SelfTimedProfiler(instance, snapshot, progress, self)

    def open(self, instance: SuiteInstance, options: SessionOptions) -> Session:
        from perfgate.harnesses.self_timed.session import SelfTimedSession

        return SelfTimedSession(self.runner(instance))
