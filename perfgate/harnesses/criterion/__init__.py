"""Rust's Criterion."""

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


class Criterion(SelfTimedHarness):
    definition_pattern = re.compile(rb"[Cc]riterion|\bbench_(function|with_input)\b")
    tracers = ("native", "imported")
    toolchain = "rust"
    system_packages = ("valgrind",)
    required_program = ("cargo", "Rust")

    def detect(self, project: ProjectFiles) -> Iterator[Detected]:
        if crates := project.folders_with("Cargo.toml", project.grep("criterion_(group|main)!", "*.rs")):
            yield Detected(self.name, Suite(harness=self.name, path=one_or_many(crates)))

    def _new_runner(self, instance: SuiteInstance) -> Runner:
        from perfgate.harnesses.criterion.runner import CriterionRunner

        return CriterionRunner(instance)
