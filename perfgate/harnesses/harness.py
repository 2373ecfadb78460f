"""What perfgate asks of a harness.

`plan` imports a suite's harness, so a harness imports what runs benchmarks only in the methods that do.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from perfgate.common.text import lies_in
from perfgate.tracers import TRACERS

if TYPE_CHECKING:
    import re

    from perfgate.common.checks import Check
    from perfgate.common.progress import Progress
    from perfgate.harnesses.detection import Detected, ProjectFiles
    from perfgate.harnesses.profiler import Profiler
    from perfgate.harnesses.session import Session, SessionOptions
    from perfgate.model.config import Config, Suite
    from perfgate.model.profile import Snapshot
    from perfgate.workspace.interpreter import Interpreter
    from perfgate.workspace.suite_instance import SuiteInstance


class Harness(ABC):
    """The defaults are the safe ones, so a new harness needs only its profiler and its session."""

    is_single_benchmark = False
    """Its suite is one benchmark, under the suite's own name, so there is nothing to list."""
    definition_pattern: re.Pattern[bytes] | None = None
    """Found in every source file that can define benchmarks, if its listing is not traced."""
    tracers: tuple[str, ...] = ()
    """Those that its benchmarks may need, by their names in the table of tracers."""
    toolchain = ""
    """What the workflow of `init` sets up for it besides Python: node, go, rust or c."""
    system_packages: tuple[str, ...] = ()
    python_packages: tuple[str, ...] = ()
    """What the workflow of `init` installs for it, from Debian and with pip."""
    plug_ins: tuple[str, ...] = ()
    """Python packages that it can do without. The workflow installs those that the project declares."""
    builds_on_demand = False
    """It builds inside the checkout as it goes, so what profiling leaves there must stay."""
    keeps_processes_alive = False
    """Both sides' processes live at once and may write into the checkout, so they cannot share one."""
    history_format = ""
    """The format of its own records of past results, which name no suite."""
    reports_own_metrics = False
    """Its benchmarks may have metrics that perfgate does not know."""

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def tools(self) -> tuple[str, ...]:
        """The programs that build or trace its benchmarks. Another version of one voids their profiles."""
        return tuple(tool for name, entry in TRACERS.items() if name in self.tracers for tool in entry.tools)

    def problem_with(self, suite: Suite, where: str) -> str | None:
        """What is wrong with a suite's table, whose key in the config is `where`."""
        if suite.results or suite.filter:
            return f"[{where}] has 'results' or 'filter', which need harness = \"results\"."
        return self._problem_with_workload(suite, where)

    def _problem_with_workload(self, suite: Suite, where: str) -> str | None:
        if suite.command or not suite.paths:
            return f"[{where}] names a harness, so it needs 'path' and takes no 'command'."
        return None

    def detect(self, project: ProjectFiles) -> Iterable[Detected]:
        """For `init`: its suites in a project, found without running anything."""
        return ()

    def requirements(self, project: ProjectFiles, suite: Suite) -> list[str]:
        """For `init`: the Python packages that a suite needs, beyond those that it imports."""
        return list(self.python_packages)

    def checks(self, config: Config, python: Interpreter | None) -> Iterable[Check]:
        """For `doctor`: whether what it needs is installed."""
        return ()

    def may_collect(self, suite: Suite, path: str) -> bool:
        """Whether a suite may gain or lose benchmarks just because this file comes or goes."""
        return path.endswith((".py", ".pyw")) and any(lies_in(path, folder) for folder in suite.paths)

    def hint(self, output: str) -> str:
        """A sentence on what to change, if this output of a suite that failed shows a known cause."""
        return ""

    def usual_unit(self, benchmark: str) -> str:
        """That of a benchmark's main metric, where it is known without running anything."""
        return ""

    def parameter_names(self, benchmark: str, read_source: Callable[[], bytes]) -> list[str]:
        """Those that a benchmark's name gives only the values of."""
        return []

    @abstractmethod
    def profiler(self, instance: SuiteInstance, snapshot: Snapshot, progress: Progress) -> Profiler:
        """What lists the suite, and traces its benchmarks."""

    @abstractmethod
    def open(self, instance: SuiteInstance, options: SessionOptions) -> Session:
        """Start loading the suite, to be measured."""
