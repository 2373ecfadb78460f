"""Google Benchmark, for C++."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from perfgate.harnesses.detection import Detected, ProjectFiles
from perfgate.harnesses.self_timed import SelfTimedHarness, cmake
from perfgate.model.config import Suite

if TYPE_CHECKING:
    from perfgate.harnesses.self_timed.runner import Runner
    from perfgate.workspace.suite_instance import SuiteInstance


class GoogleBenchmark(SelfTimedHarness):
    definition_pattern = re.compile(rb"\bBENCHMARK|\bbenchmark::")
    tracers = ("native", "imported")
    toolchain = "c"
    system_packages = ("valgrind", "ccache", "libbenchmark-dev")

    def detect(self, project: ProjectFiles) -> Iterator[Detected]:
        if project.has("CMakeLists.txt") and project.grep(
            r"\bbenchmark::State\b|benchmark/benchmark\.h", *cmake.SOURCES
        ):
            build = cmake.configure_command(project, r"BENCH\w*")
            yield Detected("cpp", Suite(harness=self.name, path="build"), build)

    def _new_runner(self, instance: SuiteInstance) -> Runner:
        from perfgate.harnesses.google_benchmark.runner import GoogleRunner

        return GoogleRunner(instance)
