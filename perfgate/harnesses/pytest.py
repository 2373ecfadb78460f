"""Tests written for pytest-benchmark or pytest-codspeed, and tests marked `energy`."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from perfgate.common.checks import Check
from perfgate.common.text import lies_in
from perfgate.harnesses.detection import BENCHMARK_PATH, Detected, ProjectFiles, one_or_many
from perfgate.harnesses.fork_server import ForkServerHarness
from perfgate.model.config import Config, Suite

if TYPE_CHECKING:
    from perfgate.workspace.interpreter import Interpreter


_BENCHMARK = rb"def test\w*\([^)]*\b(codspeed_)?benchmark\b|mark\.((codspeed_)?benchmark|energy)\b"


class Pytest(ForkServerHarness):
    loader = "pytest_suite"
    python_packages = ("pytest",)

    def detect(self, project: ProjectFiles) -> Iterator[Detected]:
        paths = set()
        for path, text in project.python_sources().items():
            folder, name = posixpath.split(path)
            if name != "conftest.py" and re.search(_BENCHMARK, text):
                # A folder of benchmarks is named whole, so that files added later count too.
                is_collected = re.fullmatch(r"(test_|bench).*|.*_test\.py", name)
                paths.add(
                    folder if is_collected and BENCHMARK_PATH.search(posixpath.basename(folder)) else path
                )
        outermost = sorted(
            path for path in paths if not any(lies_in(path, other) for other in paths - {path})
        )
        if outermost:
            yield Detected(self.name, Suite(harness=self.name, path=one_or_many(outermost)))

    def checks(self, config: Config, python: Interpreter | None) -> Iterator[Check]:
        if python and not (python.has("pytest") or config.build):
            fix = f"run `{python.executable} -m pip install pytest`"
            yield Check("pytest", "problem", f"it is not installed; {fix}")

    def usual_unit(self, benchmark: str) -> str:
        return "s"
