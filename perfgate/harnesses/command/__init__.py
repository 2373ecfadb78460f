"""Any shell command, timed from outside. Each run is a process."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from perfgate.harnesses.detection import BENCHMARK_PATH, Detected, ProjectFiles
from perfgate.harnesses.harness import Harness
from perfgate.harnesses.node import commands as node_commands
from perfgate.model.config import Suite
from perfgate.tracers import COMMAND_TRACERS

if TYPE_CHECKING:
    from perfgate.common.progress import Progress
    from perfgate.harnesses.profiler import Profiler
    from perfgate.harnesses.session import Session, SessionOptions
    from perfgate.model.profile import Snapshot
    from perfgate.workspace.suite_instance import SuiteInstance


_SCRIPT = rb"__name__ ==|^(?!import |from |def |class |[#@\s)\]}\"'])[^=\n]*[(:]"
_RUNS_FOR_A_FIXED_TIME = re.compile(
    rb"\b(import|from) (pyperf|pytest_benchmark|asv)\b|\.autorange\("
    rb"|while .*\b(time|perf_counter|monotonic)\(\)"
)


class Command(Harness):
    is_single_benchmark = True
    tracers = COMMAND_TRACERS

    def _problem_with_workload(self, suite: Suite, where: str) -> str | None:
        if not (suite.command or "").strip() or suite.paths or suite.args:
            return f"[{where}] needs either 'command' alone, or 'harness' and 'path'."
        return None

    def detect(self, project: ProjectFiles) -> Iterator[Detected]:
        yield from node_commands.detect(project, self.name, printing_results=False)
        for path, source in project.python_sources().items():
            name = posixpath.basename(path).removesuffix(".py")
            is_unfit = name.startswith(("_", "conftest", "setup")) or _RUNS_FOR_A_FIXED_TIME.search(source)
            if BENCHMARK_PATH.search(path) and re.search(_SCRIPT, source, re.MULTILINE) and not is_unfit:
                yield Detected(name, Suite(command=f"python {shlex.quote(path)}"), is_fallback=True)

    def usual_unit(self, benchmark: str) -> str:
        return "s"

    def profiler(self, instance: SuiteInstance, snapshot: Snapshot, progress: Progress) -> Profiler:
        from perfgate.harnesses.command.profiler import CommandProfiler

        return CommandProfiler(instance, snapshot, progress)

    def open(self, instance: SuiteInstance, options: SessionOptions) -> Session:
        from perfgate.harnesses.command.session import CommandSession

        return CommandSession(instance)
