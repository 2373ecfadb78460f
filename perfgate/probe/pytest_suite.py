"""Runs pytest-benchmark and pytest-codspeed tests with a fixture of perfgate's own, and marked tests."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Callable, NoReturn

import pytest

from . import pytest_repeat
from .pytest_fixture import BenchmarkFixture
from .target import Failed, Listing, Skip, Target

if TYPE_CHECKING:
    from .target import Driver

_FIXTURES = ("benchmark", "codspeed_benchmark")
_MARKERS = (*_FIXTURES, pytest_repeat.MARKER)
_SILENCED = {
    "perfgate": ("--energy",),
    "benchmark": ("--benchmark-",),
    "codspeed": ("--codspeed",),
    "pytest_cov": ("--cov", "--no-cov"),
    "xdist": ("-n", "--numprocesses", "--maxprocesses", "--dist", "--max-worker-restart"),
    "xdist.looponfail": (),
    "randomly": ("--randomly-",),
    "random_order": ("--random-order",),
    "timeout": ("--timeout",),
    "rerunfailures": ("--reruns",),
}
"""The plugins that would disturb a measurement, each with the options that it would have taken."""
_SILENCED_SETTINGS = ("timeout", "timeout_method", "timeout_func_only", "reruns", "looponfailroots")
_SILENCED_MARKERS = (*_MARKERS, "timeout", "xdist_group", "no_cover", "flaky", "random_order")


def load(suite: dict[str, Any], serve: Callable[[Listing], NoReturn]) -> None:
    paths = suite["modules"] or [path for path in suite["paths"] if os.path.exists(path)]
    if not paths:
        serve(Listing())
    blocked = [word for name in _SILENCED for word in ("-p", f"no:{name}")]
    options = ["-q", "--capture=no", "--continue-on-collection-errors", "--maxfail=0", "--color=no"]
    options += ["--tb=short", "-o", "required_plugins=", "-o", "faulthandler_timeout=0", "--rootdir=."]
    plugin = _Plugin(serve, suite["paths"])
    sys.exit(pytest.main([*blocked, *options, *suite["args"], "--", *paths], plugins=[plugin]))


class _Plugin:
    def __init__(self, serve: Callable[[Listing], NoReturn], paths: list[str]) -> None:
        self._serve = serve
        self._paths = paths
        self._listing = Listing()
        self._drive: Driver | None = None
        self._reports: list[Any] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any, parser: Any, args: list[str]) -> None:
        """Accept and ignore what the project's config says to the plugins that are switched off."""
        prefixes = tuple(prefix for prefixes in _SILENCED.values() for prefix in prefixes)
        end = args.index("--") if "--" in args else len(args)
        kept, dropping = [], False
        for word in args[:end]:
            dropping = word.startswith(prefixes) or (dropping and not word.startswith("-"))
            if not dropping:
                kept.append(word)
        args[:end] = kept
        for name in _SILENCED_SETTINGS:
            parser.addini(name, "ignored under perfgate")

    def pytest_addhooks(self, pluginmanager: Any) -> None:
        # A conftest may implement the hooks of a plugin that is switched off.
        pluginmanager.check_pending = lambda: None

    def pytest_configure(self, config: Any) -> None:
        for name in _SILENCED_MARKERS:
            config.addinivalue_line("markers", f"{name}: accepted under perfgate")

    def pytest_collect_file(self, file_path: Any, parent: Any) -> Any:
        """Also collect bench_*.py from a folder, as if it had been named on the command line."""
        patterns = parent.config.getini("python_files")
        is_taken = parent.session.isinitpath(file_path) or any(map(file_path.match, patterns))
        if not is_taken and file_path.match("bench*.py"):
            return pytest.Module.from_parent(parent, path=file_path)
        return None

    def pytest_collectreport(self, report: Any) -> None:
        module = report.nodeid.partition("::")[0]
        if report.failed:
            self._listing.broken[module] = report.longreprtext
        elif report.skipped:
            self._listing.skipped[module] = _skip_reason(report)

    @pytest.fixture
    def benchmark(self, request: Any) -> Iterator[BenchmarkFixture]:
        assert self._drive
        with contextlib.closing(BenchmarkFixture(request.node, self._drive)) as fixture:
            yield fixture

    @pytest.fixture
    def codspeed_benchmark(self, benchmark: BenchmarkFixture) -> BenchmarkFixture:
        return benchmark

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> BenchmarkFixture | None:
        """Displace a conftest's do-nothing fallback. One that wraps the real fixture stays."""
        is_fallback = fixturedef.baseid != "" or fixturedef.func.__module__ != __name__
        if fixturedef.argname in _FIXTURES and is_fallback and not set(fixturedef.argnames) & set(_FIXTURES):
            assert self._drive
            fixture = BenchmarkFixture(request.node, self._drive)
            fixturedef.cached_result = (fixture, fixturedef.cache_key(request), None)
            return fixture
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> NoReturn:
        for item in session.items:
            uses_fixture = any(name in getattr(item, "fixturenames", ()) for name in _FIXTURES)
            if uses_fixture or any(map(item.get_closest_marker, _MARKERS)):
                module = os.path.relpath(item.path)
                if module.startswith(os.pardir):
                    module = str(item.path)
                name = self._short_path(module) + "::" + item.nodeid.partition("::")[2]
                self._listing.add(name, module, partial(self._run, item, uses_fixture))
        self._serve(self._listing)

    def _short_path(self, module: str) -> str:
        """An outside file goes by its place in the suite, which holds on every machine."""
        for path in self._paths:
            if os.path.isabs(module) and module.startswith(path):
                return os.path.relpath(module, path if os.path.isdir(path) else os.path.dirname(path))
        return module

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self) -> tuple[str, str, str]:
        """No letters of progress, which would stand in front of an error."""
        return "", "", ""

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)

    def _run(self, item: Any, uses_fixture: bool, drive: Driver) -> None:
        self._drive = drive
        if not uses_fixture:
            is_benchmark = any(map(item.get_closest_marker, _FIXTURES))
            target = Target(item.runtest) if is_benchmark else pytest_repeat.as_target(item)
            item.runtest = partial(drive, target)
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        for report in self._reports:
            if report.failed:
                raise Failed(report.longreprtext)
            if report.skipped:
                raise Skip(_skip_reason(report))


def _skip_reason(report: Any) -> str:
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[2]).replace("Skipped: ", "", 1)
    return "it is expected to fail"
