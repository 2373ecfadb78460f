"""Catch2's benchmarks, in versions 2 and 3."""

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

BENCHMARK_BLOCK = r'^\s*(CATCH_)?BENCHMARK(_ADVANCED\s*\(|\s*\(\s*("|.*\)\s*\{))'
"""Unlike Google Benchmark's macro of that name, it takes a text and is followed by a block."""


class Catch2(SelfTimedHarness):
    definition_pattern = re.compile(rb"bench", re.IGNORECASE)
    tracers = ("native", "imported")
    toolchain = "c"
    system_packages = ("valgrind", "ccache", "catch2")

    def detect(self, project: ProjectFiles) -> Iterator[Detected]:
        if project.has("CMakeLists.txt") and project.grep(BENCHMARK_BLOCK, *cmake.SOURCES):
            build = cmake.configure_command(project, r"BENCH\w*|(UNIT_?)?TEST(S|ING)?")
            yield Detected(self.name, Suite(harness=self.name, path="build"), build)

    def _new_runner(self, instance: SuiteInstance) -> Runner:
        from perfgate.harnesses.catch2.runner import Catch2Runner

        return Catch2Runner(instance)
