"""Suites written for airspeed velocity (asv)."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from perfgate.common.text import lies_in
from perfgate.harnesses.asv import settings
from perfgate.harnesses.detection import BENCHMARK_PATH, Detected, ProjectFiles
from perfgate.harnesses.fork_server import ForkServerHarness
from perfgate.model.config import Suite

if TYPE_CHECKING:
    from perfgate.workspace.side import Side
    from perfgate.workspace.suite_instance import SuiteInstance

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
        configs = project.read(path for path in project.paths if settings.is_settings(path))
        declared = [_benchmark_dir(path, text) for path, text in configs.items()]
        sources = project.python_sources(also=lambda path: any(lies_in(path, each) for each in declared))
        with_benchmarks = [path for path, text in sources.items() if re.search(_FUNCTION, text)]
        folders = [each for each in declared if any(lies_in(path, each) for path in with_benchmarks)]
        for folder in folders or _likely_folders(with_benchmarks, sources):
            yield Detected(self.name, Suite(harness=self.name, path=folder, env=_matrix(project, folder)[1]))

    def requirements(self, project: ProjectFiles, suite: Suite) -> list[str]:
        sources = b"".join(project.read(project.suite_sources(suite)).values())
        return _matrix(project, suite.paths[0])[0] + (["pympler"] if b"def mem_" in sources else [])

    def name_prefix(self, suite: Suite, file: str) -> str:
        path = suite.paths[0]
        module = posixpath.relpath(file, posixpath.dirname(path) if path == file else path).removesuffix(
            ".py"
        )
        return f"{module.replace('/', '.')}.".removesuffix("__init__.")

    def variables(self, instance: SuiteInstance) -> dict[str, str]:
        side = instance.side
        return side.once((Asv, instance.name), lambda: _variables(side, instance.suite.paths[0]))

    def usual_unit(self, benchmark: str) -> str:
        function = benchmark.partition("(")[0].rpartition(".")[2]
        return next((unit for pattern, unit in _UNITS.items() if re.match(pattern, function)), "")

    def parameter_names(self, benchmark: str, read_source: Callable[[], bytes]) -> list[str]:
        from perfgate.harnesses.asv.parameters import parameter_names

        return parameter_names(read_source(), benchmark)


def _matrix(project: ProjectFiles, folder: str) -> tuple[list[str], dict[str, str]]:
    path = settings.nearest(project.paths, folder)
    return settings.matrix(project.read([path])[path]) if path else ([], {})


def _variables(side: Side, folder: str) -> dict[str, str]:
    tree = side.revision.tree
    path = settings.nearest(side.repo.files(tree), folder) or ""
    project = _setting("project", (path and side.repo.read(tree, path)) or b"")
    return {
        "ASV": "true",
        "ASV_PROJECT": project or side.repo.root.name,
        "ASV_COMMIT": side.revision.commit,
        "ASV_CONF_DIR": str(side.root / posixpath.dirname(path)),
        "ASV_BUILD_DIR": str(side.root),
        "ASV_ENV_DIR": os.path.dirname(os.path.dirname(side.python)),
        "ASV_ENV_NAME": f"existing-py{side.interpreter.version[0]}.{side.interpreter.version[1]}",
        "ASV_ENV_TYPE": "existing",
    }


def _setting(name: str, text: bytes) -> str:
    """Without parsing the file, which is JSON with comments."""
    found = re.search(rb'^(?!\s*//).*"%s"\s*:\s*"([^"]*)"' % name.encode(), text, re.MULTILINE)
    return os.fsdecode(found[1]) if found else ""


def _benchmark_dir(path: str, text: bytes) -> str:
    folder = _setting("benchmark_dir", text) or "benchmarks"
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
