"""Tests written for pytest-benchmark or pytest-codspeed, and tests marked `energy`."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from perfgate.harnesses.detection import BENCHMARK_PATH, Detected, ProjectFiles, one_or_many, outermost
from perfgate.harnesses.fork_server import ForkServerHarness
from perfgate.model.config import Suite
from perfgate.probe.names import short_path

_BENCHMARK = rb"def test\w*\([^)]*\b(codspeed_)?benchmark\b|mark\.((codspeed_)?benchmark|energy)\b"
_ASKS_FOR = rb"""(getoption\(\s*["']-*|getvalue\(\s*["']|option\.)"""
_SWITCHES = {
    "--codspeed": rb"codspeed\b",
    "--benchmark-only": rb"benchmark[-_]only",
    "--benchmark-enable": rb"benchmark[-_]enable",
}
"""Options without which a conftest may keep the benchmarks from running."""
_PLUGINS = {
    "pytest-benchmark": rb"pytest_benchmark|benchmark\.stats|benchmark_weave",
    "pytest-codspeed": rb"pytest_codspeed",
    "pytest-asyncio": rb"asyncio_mode|mark\.asyncio",
    "pytest-mock": rb"\bmocker\b",
    "pytest-xdist": rb"\bworker_id\b",
    "pytest-cov": rb"-p *pytest_cov",
    "pytest-django": rb"mark\.django_db|DJANGO_SETTINGS_MODULE *=",
}
"""Each with what shows that a suite or its settings need it."""
_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")


def _settings(project: ProjectFiles) -> list[str]:
    return [path for path in map(project.own_path, _SETTINGS) if path in project.paths]


class Pytest(ForkServerHarness):
    loader = "pytest_suite"
    python_packages = ("pytest",)
    plug_ins = ("pytest-benchmark", "pytest-codspeed")

    def detect(self, project: ProjectFiles) -> Iterator[Detected]:
        paths = set()
        # pytest runs a file of any name, if it is named on the command line.
        mentions = set(project.grep("benchmark", "*.py"))
        for path, text in project.python_sources(also=mentions.__contains__).items():
            folder, name = posixpath.split(path)
            if name != "conftest.py" and re.search(_BENCHMARK, text):
                # A folder of benchmarks is named whole, so that files added later count too.
                is_collected = re.fullmatch(r"(test_|bench).*|.*_test\.py", name)
                paths.add(
                    folder if is_collected and BENCHMARK_PATH.search(posixpath.basename(folder)) else path
                )
        if paths:
            suite = Suite(harness=self.name, path=one_or_many(outermost(paths)))
            texts = b"".join(project.read(project.suite_sources(suite)).values())
            suite.args = [option for option, sign in _SWITCHES.items() if re.search(_ASKS_FOR + sign, texts)]
            yield Detected(self.name, suite)

    def name_prefix(self, suite: Suite, file: str) -> str:
        return f"{short_path(file, suite.paths)}::"

    def requirements(self, project: ProjectFiles, suite: Suite) -> list[str]:
        texts = b"".join(project.read([*project.suite_sources(suite), *_settings(project)]).values())
        return ["pytest", *(plugin for plugin, sign in _PLUGINS.items() if re.search(sign, texts))]

    def hint(self, output: str) -> str:
        if not re.search(r"INTERNALERROR>|error: unrecognized arguments", output):
            return ""
        return (
            "If the project's pytest settings are meant only for its tests, leave them out with "
            'args = ["-c", "/dev/null"] in this suite\'s table'
        )

    def usual_unit(self, benchmark: str) -> str:
        return "s"
