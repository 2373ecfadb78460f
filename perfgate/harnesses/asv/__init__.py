"""Suites written for airspeed velocity (asv)."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Iterator

from perfgate.common.text import lies_in
from perfgate.harnesses.detection import BENCHMARK_PATH, Detected, ProjectFiles
from perfgate.harnesses.fork_server import ForkServerHarness
from perfgate.model.config import Suite

_FUNCTION = rb"(?m)^\s*def (time|timeraw|peakmem|mem|track)_\w+\("
_UNITS = {r"[Tt]ime(raw)?[A-Z_]": "s", r"(peakmem|PeakMem|[Mm]em)[A-Z_]": "B"}


class Asv(ForkServerHarness):
    loader = "asv_suite"
    history_format = "asv"

    def _problem_with_workload(self, suite: Suite, where: str) -> str | None:
        problem = super()._problem_with_workload(suite, where)
        if not problem and (len(suite.paths) > 1 or suite.args):
            return f"[{where}] is an asv suite, which has one 'path' and no 'args'."
        return problem

    def detect(self, project: ProjectFiles) -> Iterator[Detected]:
        configs = project.read(path for path in project.paths if path.endswith("asv.conf.json"))
        declared = [_benchmark_dir(path, text) for path, text in configs.items()]
        sources = project.python_sources(also=lambda path: any(lies_in(path, each) for each in declared))
        with_benchmarks = [path for path, text in sources.items() if re.search(_FUNCTION, text)]
        folders = [each for each in declared if any(lies_in(path, each) for path in with_benchmarks)]
        for folder in folders or _likely_folders(with_benchmarks, sources):
            yield Detected(self.name, Suite(harness=self.name, path=folder))

    def usual_unit(self, benchmark: str) -> str:
        function = benchmark.partition("(")[0].rpartition(".")[2]
        return next((unit for pattern, unit in _UNITS.items() if re.match(pattern, function)), "")

    def parameter_names(self, benchmark: str, read_source: Callable[[], bytes]) -> list[str]:
        from perfgate.harnesses.asv.parameters import parameter_names

        return parameter_names(read_source(), benchmark)


def _benchmark_dir(path: str, text: bytes) -> str:
    # asv.conf.json is JSON with comments.
    named = re.search(rb'^(?!\s*//).*"benchmark_dir"\s*:\s*"([^"]*)"', text, re.MULTILINE)
    folder = os.fsdecode(named[1]) if named else "benchmarks"
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), folder))


def _likely_folders(with_benchmarks: list[str], sources: dict[str, bytes]) -> list[str]:
    """Without a config of asv's, by their names. A package inside one of them is part of that suite."""
    folders = {posixpath.dirname(path) or path for path in with_benchmarks}
    named = {folder for folder in folders if BENCHMARK_PATH.search(folder)}
    return [
        folder
        for folder in sorted(named)
        if not (f"{folder}/__init__.py" in sources and posixpath.dirname(folder) in named)
    ]
