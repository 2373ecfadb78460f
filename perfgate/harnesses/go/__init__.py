"""Go's `go test -bench`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from perfgate.harnesses.detection import Detected, ProjectFiles, one_or_many
from perfgate.harnesses.self_timed import SelfTimedHarness
from perfgate.model.config import Suite

if TYPE_CHECKING:
    from perfgate.harnesses.self_timed.runner import Runner
    from perfgate.workspace.suite_instance import SuiteInstance


class Go(SelfTimedHarness):
    definition_pattern = re.compile(rb"testing\.T?B\b")
    tracers = ("go", "imported")
    toolchain = "go"
    required_program = ("go", "Go")

    def detect(self, project: ProjectFiles) -> Iterator[Detected]:
        if modules := project.folders_with("go.mod", project.grep(r"^func Benchmark\w*\(", "*_test.go")):
            yield Detected(self.name, Suite(harness=self.name, path=one_or_many(modules)))

    def _new_runner(self, instance: SuiteInstance) -> Runner:
        from perfgate.harnesses.go.runner import GoRunner

        return GoRunner(instance)
