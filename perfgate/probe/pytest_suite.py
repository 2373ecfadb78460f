"""Runs the tests that use a benchmark fixture or marker, under the project's own pytest and plug-ins."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Callable, NoReturn

import pytest

from . import pytest_fixture, pytest_options, pytest_repeat
from .names import Numbering, short_path, stable
from .pytest_fixture import StandInFixture
from .target import Failed, Listing, Skip, Target

if TYPE_CHECKING:
    from .target import Driver

_FIXTURES = ("benchmark", "codspeed_benchmark")
_MARKERS = (*_FIXTURES, pytest_repeat.MARKER)
_ADAPTERS = {
    "pytest_benchmark.plugin": pytest_fixture.adapt_pytest_benchmark,
    "pytest_codspeed.plugin": pytest_fixture.adapt_pytest_codspeed,
}


def load(suite: dict[str, Any], serve: Callable[[Listing], NoReturn]) -> None:
    paths = suite["modules"] or [path for path in suite["paths"] if os.path.exists(path)]
    paths = [path for path in paths if path not in suite["excluded"]]
    if not paths:
        serve(Listing())
    blocked = [word for name in pytest_options.BLOCKED for word in ("-p", f"no:{name}")]
    options = ["-q", "--capture=no", "--continue-on-collection-errors", "--maxfail=0", "--color=no"]
    options += ["--tb=short", "-o", "required_plugins=", "-o", "faulthandler_timeout=0", "--rootdir=."]
    plugins = [pytest_options.Options(suite["paths"], suite["args"]), _Plugin(serve, suite)]
    sys.exit(pytest.main([*blocked, *options, *suite["args"], "--", *paths], plugins=plugins))


class _Plugin:
    def __init__(self, serve: Callable[[Listing], NoReturn], suite: dict[str, Any]) -> None:
        self._serve = serve
        self._paths: list[str] = suite["paths"]
        self._excluded = set(map(os.path.abspath, suite["excluded"]))
        self._selects_for_itself = any(word.startswith(("-k", "-m", "--deselect")) for word in suite["args"])
        self._listing = Listing()
        self._driver: Driver | None = None
        self._reports: list[Any] = []

    def _drive(self, target: Target) -> Any:
        assert self._driver
        return self._driver(target)

    def pytest_addhooks(self, pluginmanager: Any) -> None:
        """No hook tells of a plug-in before its options are added."""
        plain_register = pluginmanager.register

        def register(plugin: Any, name: str | None = None) -> Any:
            if adapt := _ADAPTERS.get(getattr(plugin, "__name__", "")):
                adapt(plugin, self._drive)
            return plain_register(plugin, name)

        pluginmanager.register = register

    def pytest_configure(self, config: Any) -> None:
        for name in _MARKERS:
            config.addinivalue_line("markers", f"{name}: measured by perfgate")

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        return str(collection_path) in self._excluded or None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Iterator[None]:
        """Settings that deselect every benchmark are meant for ordinary runs of the tests."""
        benchmarks = list(filter(_is_benchmark, items))
        yield
        if not (self._selects_for_itself or any(map(_is_benchmark, items))):
            items[:] = benchmarks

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
    def benchmark(self, request: Any) -> Iterator[StandInFixture]:
        """The plug-ins are registered later, so their fixtures take the place of these two."""
        with contextlib.closing(StandInFixture(request.node, self._drive)) as fixture:
            yield fixture

    @pytest.fixture
    def codspeed_benchmark(self, benchmark: Any) -> Any:
        return benchmark

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> StandInFixture | None:
        """Displace a conftest's do-nothing fallback. One that wraps the real fixture stays."""
        is_fallback = fixturedef.func.__module__ not in (__name__, *_ADAPTERS)
        if fixturedef.argname in _FIXTURES and is_fallback and not set(fixturedef.argnames) & set(_FIXTURES):
            fixture = StandInFixture(request.node, self._drive)
            fixturedef.cached_result = (fixture, fixturedef.cache_key(request), None)
            return fixture
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> NoReturn:
        numbering = Numbering()
        for item in filter(_is_benchmark, session.items):
            module = os.path.relpath(item.path)
            if module.startswith(os.pardir):
                module = str(item.path)
            values = getattr(getattr(item, "callspec", None), "params", {}).values()
            may_hold_sets = not all(isinstance(value, str) for value in values)
            own_name = stable(item.nodeid.partition("::")[2], may_hold_sets=may_hold_sets)
            name = numbering.unique(f"{short_path(module, self._paths)}::{own_name}")
            self._listing.add(name, module, partial(self._run, item))
        self._serve(self._listing)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self) -> tuple[str, str, str]:
        """No letters of progress, which would stand in front of an error."""
        return "", "", ""

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)

    def _run(self, item: Any, drive: Driver) -> None:
        self._driver = drive
        if not _uses_fixture(item):
            item.runtest = partial(drive, pytest_repeat.as_target(item))
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        for report in self._reports:
            if report.failed:
                raise Failed(report.longreprtext)
            if report.skipped:
                raise Skip(_skip_reason(report))


def _uses_fixture(item: Any) -> bool:
    return any(name in getattr(item, "fixturenames", ()) for name in _FIXTURES)


def _is_benchmark(item: Any) -> bool:
    return _uses_fixture(item) or any(map(item.get_closest_marker, _MARKERS))


def _skip_reason(report: Any) -> str:
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[2]).replace("Skipped: ", "", 1)
    return "it is expected to fail"
