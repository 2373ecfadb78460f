"""Any command that prints or writes results in a format that perfgate reads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from perfgate.harnesses.detection import Detected, ProjectFiles
from perfgate.harnesses.node import commands as node_commands
from perfgate.harnesses.self_timed import SelfTimedHarness
from perfgate.model.config import Suite
from perfgate.tracers import COMMAND_TRACERS

if TYPE_CHECKING:
    from perfgate.harnesses.self_timed.runner import Runner
    from perfgate.workspace.suite_instance import SuiteInstance


class ResultsCommand(SelfTimedHarness):
    tracers = COMMAND_TRACERS

    def problem_with(self, suite: Suite, where: str) -> str | None:
        if suite.filter and "{name}" not in suite.filter and "{jmh}" not in suite.filter:
            return f"'{where}.filter' must hold {{name}}, as in \"--only {{name}}\"."
        if not (suite.command or "").strip() or suite.paths or suite.args:
            return f"[{where}] reads results, so it needs 'command' and takes no 'path' or 'args'."
        return None

    def detect(self, project: ProjectFiles) -> Iterator[Detected]:
        return node_commands.detect(project, self.name, printing_results=True)

    def _new_runner(self, instance: SuiteInstance) -> Runner:
        from perfgate.harnesses.results.runner import ResultsRunner

        return ResultsRunner(instance)
