"""Measures the benchmarks of a Python suite."""

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from perfgate.harnesses.fork_server import ForkServerHarness
from perfgate.harnesses.fork_server.server import Server
from perfgate.harnesses.session import BenchmarkProcess, Session, SessionOptions
from perfgate.tracers.native import callgrind
from perfgate.tracers.native.counting import Counting
from perfgate.workspace.suite_instance import SuiteInstance

_FENCE = callgrind.Fence("getresuid", "getresgid")


class ForkServerSession(Session):
    """A server that is replaced when a benchmark takes it down."""

    runs_per_process = 15

    def __init__(self, harness: ForkServerHarness, instance: SuiteInstance, options: SessionOptions) -> None:
        self._start = partial(Server, harness, instance, options)
        self._server = self._start()
        self._counted: tuple[Server, Path] | None = None
        """A second server, under Valgrind, with the folder of its counts."""
        self._closing = contextlib.ExitStack()

    def wait_until_loaded(self) -> None:
        if not self._server.is_usable:
            self._server.close()
            self._server = self._start()
        self._server.wait_until_loaded()
        self.load_seconds = self._server.load_seconds

    @contextlib.contextmanager
    def process(self, name: str, timeout: float, seed: int) -> Iterator[BenchmarkProcess]:
        self.wait_until_loaded()
        with self._server.fork(name, timeout, seed) as forked:
            forked.wait_until_set_up()
            yield forked

    def instructions(self, name: str, counting: Counting, seed: int, timeout: float) -> float:
        if not (self._counted and self._counted[0].is_usable):
            recording = callgrind.recording(self._server.instance, _FENCE, addresses=False)
            tool, folder = self._closing.enter_context(recording)
            self._counted = self._closing.enter_context(contextlib.closing(self._start(tool=tool))), folder
        server, folder = self._counted
        with server.fork(name, callgrind.patience(timeout), seed) as forked:
            number = forked.run_fenced(seed)
            dumps = callgrind.take_finished(folder)
        return callgrind.Counts(dumps, callgrind.inside(dumps, _FENCE), number).per_operation

    def close(self) -> None:
        self._closing.close()
        self._server.close()
