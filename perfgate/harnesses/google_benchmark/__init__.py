"""Google Benchmark, for C++."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from perfgate.harnesses.detection import Detected, ProjectFiles
from perfgate.harnesses.self_timed import SelfTimedHarness
from perfgate.model.config import Suite

if TYPE_CHECKING:
    from perfgate.harnesses.self_timed.runner import Runner
    from perfgate.workspace.suite_instance import SuiteInstance


class GoogleBenchmark(SelfTimedHarness):
    definition_pattern = re.compile(rb"\bBENCHMARK|\bbenchmark::")
    tracers = ("native", "imported")
    system_packages = ("valgrind", "libbenchmark-dev")

    def detect(self, project: ProjectFiles) -> Iterator[Detected]:
        if project.has("CMakeLists.txt") and project.grep(r"^\s*BENCHMARK\w*\(", "*.cc", "*.cpp", "*.cxx"):
            configure = f"cmake -S {shlex.quote(project.folder)} -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo"
            build = f"{configure} && cmake --build build --parallel"
            yield Detected("cpp", Suite(harness=self.name, path="build"), build)

    def _new_runner(self, instance: SuiteInstance) -> Runner:
        from perfgate.harnesses.google_benchmark.runner import GoogleRunner

        return GoogleRunner(instance)
