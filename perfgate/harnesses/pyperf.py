"""Scripts written for pyperf."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from perfgate.harnesses.detection import BENCHMARK_PATH, Detected, ProjectFiles, one_or_many, outermost
from perfgate.harnesses.fork_server import ForkServerHarness
from perfgate.model.config import Suite
from perfgate.probe.pyperf_suite import name_prefix

_MAKES_A_RUNNER = re.compile(rb"(?ms)^\s*(import|from) pyperf\b.*\bRunner\(")


class Pyperf(ForkServerHarness):
    loader = "pyperf_suite"
    python_packages = ("pyperf",)

    def detect(self, project: ProjectFiles) -> Iterator[Detected]:
        paths = set()
        for path, text in project.read(project.grep("pyperf", "*.py")).items():
            if _MAKES_A_RUNNER.search(text):
                folder = posixpath.dirname(path)
                paths.add(folder if BENCHMARK_PATH.search(posixpath.basename(folder)) else path)
        if paths:
            yield Detected(self.name, Suite(harness=self.name, path=one_or_many(outermost(paths))))

    def name_prefix(self, suite: Suite, file: str) -> str:
        return name_prefix(file, suite.paths)

    def usual_unit(self, benchmark: str) -> str:
        return "s"
