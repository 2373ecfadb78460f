"""What `pytest --energy` does: repeat each chosen test in its own process, and write the samples as CSV."""

import contextlib
import gc
import secrets
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from perfgate.common import documents, inputs, quantities
from perfgate.common.text import count
from perfgate.errors import PerfgateError
from perfgate.formats.table import write_table
from perfgate.metrics.energy.rapl import Rapl
from perfgate.metrics.energy.surroundings import Surroundings
from perfgate.metrics.energy.window import Window, typical_domains
from perfgate.metrics.energy.zones import Unavailable
from perfgate.metrics.metric import Unmeasurable
from perfgate.probe import pytest_repeat
from perfgate.probe.counters import now
from perfgate.probe.timing import BRIEF, Timer

COLUMNS = ["benchmark", "value", "unit", "metric", "run"]
_REPEATING_FIXTURES = {"benchmark", "codspeed_benchmark", "subtests"}
_WINDOWS_TO_AFFORD_WARM_UP = 5


class EnergySession:
    def __init__(self, config: pytest.Config) -> None:
        options = self._options = config.option
        if getattr(options, "dist", "no") != "no":
            raise pytest.UsageError(
                "--energy cannot run with xdist, as RAPL would count all its workers together. Add `-n 0`."
            )
        if options.energy_samples < 1:
            raise pytest.UsageError(f"--energy-samples must be 1 or more, not {options.energy_samples}.")
        self._window = _duration("--energy-window", options.energy_window) if options.energy_window else None
        self._seconds_left = _duration("--energy-budget", options.energy_budget)
        self._path = config.invocation_params.dir / Path(options.energy_csv).expanduser()
        self._earlier = _earlier_runs(self._path) if options.energy_append else b""
        self._waiting: set[str] = set()
        self._meter: Rapl | None = None
        self._surroundings: Surroundings | None = None
        self._samples: dict[str, list[Window]] = {}
        self._gaps: list[str] = []
        """Why something that was asked for was not measured."""
        self._lines: list[str] = []

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if self._options.collectonly:
            return
        everything = self._options.energy_all
        chosen = {
            item.nodeid
            for item in session.items
            if everything or item.get_closest_marker(pytest_repeat.MARKER)
        }
        if not chosen:
            self._gaps.append("No test was chosen. Mark some with @pytest.mark.energy, or pass --energy-all.")
            return
        try:
            self._meter = Rapl()
        except Unavailable as unavailable:
            self._gaps.append(f"Energy is unavailable: {unavailable}")
            return
        self._waiting, self._surroundings = chosen, Surroundings(self._meter)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._waiting.discard(nodeid)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Iterator[None]:
        """The test runs once as it always does, and that alone decides whether it passes."""
        called = now()
        outcome: Any = yield
        if item.nodeid not in self._waiting:
            return
        started = now()
        try:
            if outcome.excinfo or getattr(item, "_excinfo", None):
                raise Unmeasurable("it did not pass")
            if own := _REPEATING_FIXTURES.intersection(getattr(item, "fixturenames", ())):
                raise Unmeasurable(f"it uses the `{min(own)}` fixture, so it cannot be repeated")
            if self._seconds_left <= 0:
                raise Unmeasurable("the budget ran out; raise --energy-budget")
            with _undisturbed(item):
                share = self._seconds_left / len(self._waiting)
                self._samples[item.nodeid] = self._measure(item, share, cold=started - called)
        except Unmeasurable as reason:
            self._gaps.append(f"{item.nodeid} was not measured: {reason}.")
        except (Exception, pytest.skip.Exception, pytest.fail.Exception) as error:
            said = f"{type(error).__name__}: {error}".splitlines()[0][:200]
            self._gaps.append(f"{item.nodeid} was not measured: it fails when it is repeated ({said}).")
        self._seconds_left -= now() - started

    def _measure(self, item: pytest.Item, share: float, cold: float) -> list[Window]:
        assert self._meter
        deadline = now() + share
        timer = Timer(pytest_repeat.as_target(item, has_run=True))
        trial, length = timer.trial(cold), self._meter.window(self._window)
        sample = partial(_fill, self._meter, length, timer, trial)
        if trial["seconds"] < length < (deadline - now()) / _WINDOWS_TO_AFFORD_WARM_UP:
            sample()
        started = now()
        samples = [sample()]
        while len(samples) < self._options.energy_samples:
            if now() + (now() - started) / len(samples) > deadline:
                break
            samples.append(sample())
        return samples

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        has_failed = self._gaps and self._options.energy_required
        if self._meter and self._surroundings and self._samples:
            self._lines = _summary(self._samples, self._meter, self._surroundings)
            try:
                documents.write(self._path, self._csv())
                self._lines.append(f"Wrote {self._path}. `perfgate compare OLD NEW` compares two such files.")
            except PerfgateError as error:
                self._gaps.append(str(error))
                has_failed = True
        elif self._gaps:
            self._gaps.append(f"Nothing was written to {self._path}.")
        if self._meter:
            self._meter.close()
        if has_failed and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines or self._gaps:
            terminalreporter.section("energy")
        for line in self._lines:
            terminalreporter.line(line)
        for line in self._gaps:
            terminalreporter.line(line, yellow=True)

    def _csv(self) -> bytes:
        # One process is one run: its samples are not independent of each other.
        run = f"run-{secrets.token_hex(4)}"
        rows = [
            (name, f"{value:.6e}", unit, metric, run)
            for name, windows in self._samples.items()
            for each in windows
            for value, unit, metric in (
                (each.joules, "J", "energy"),
                (each.seconds / each.operations, "s", "time"),
            )
        ]
        table = write_table(COLUMNS, rows)
        return self._earlier + table.partition(b"\n")[2] if self._earlier else table


def _duration(option: str, text: str) -> float:
    try:
        return quantities.seconds(text)
    except quantities.BadQuantity as error:
        raise pytest.UsageError(f"{option} {error.wanted}.") from None


def _earlier_runs(path: Path) -> bytes:
    try:
        data = inputs.load(path) if path.is_file() else b""
    except PerfgateError as error:
        raise pytest.UsageError(f"--energy-append: {error}") from None
    if data and data.removeprefix(b"\xef\xbb\xbf").splitlines()[:1] != [",".join(COLUMNS).encode()]:
        raise pytest.UsageError(
            f"Cannot append to {path}: its first line is not {','.join(COLUMNS)}. "
            "Choose another --energy-csv."
        )
    return data.rstrip(b"\r\n") + b"\n" if data else b""


@contextlib.contextmanager
def _undisturbed(item: pytest.Item) -> Iterator[None]:
    """Keep the repeats' output out of the test's report, and pytest's own objects out of collections."""
    capture = item.config.pluginmanager.getplugin("capturemanager")
    if capture:
        out, err = capture.read_global_capture()
        item.add_report_section("call", "stdout", out)
        item.add_report_section("call", "stderr", err)
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
        if capture:
            capture.read_global_capture()


def _fill(meter: Rapl, length: float, timer: Timer, trial: dict[str, Any]) -> Window:
    window, seconds = Window(meter, length), trial["seconds"]
    while not window.is_full():
        number = trial["number"] or (window.calls_to_fill(seconds) if seconds < BRIEF else 1)
        with window.open(expected=number * seconds):
            reading = timer.batch(number, meter.counters)
            first, last = reading["marks"]
            window.add(first, last, reading["elapsed"], number)
    return window


def _summary(samples: dict[str, list[Window]], meter: Rapl, surroundings: Surroundings) -> list[str]:
    lines = []
    for name, windows in samples.items():
        joules = statistics.median(each.joules for each in windows)
        domains = ", ".join(f"{domain} {value:.3g} J" for domain, value in typical_domains(windows).items())
        watts = statistics.fmean(each.watts for each in windows)
        lines.append(
            f"{name}: {joules:.3g} J a call at {watts:.3g} W, in {count(len(windows), 'sample')} ({domains})"
        )
    idle = f" It includes idle power, {surroundings.idle_watts:.3g} W." if surroundings.idle_watts else ""
    lines.append(f"The total is {' + '.join(meter.totalled)}.{idle}")
    if sys.gettrace():
        lines.append("A tracer, such as coverage, was running, and its energy is counted too.")
    drawn = statistics.fmean(each.watts for windows in samples.values() for each in windows)
    return lines + surroundings.warnings(drawn)
