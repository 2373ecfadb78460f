"""Measures the benchmarks of a JavaScript suite, each warmed up in a worker that then waits its turn."""

import contextlib
import time
from collections.abc import Iterator

from perfgate.harnesses.node import NodeHarness
from perfgate.harnesses.node.channel import Message
from perfgate.harnesses.node.host import BenchmarkFile, Worker
from perfgate.harnesses.session import BenchmarkProcess, Session, SessionOptions, Trial
from perfgate.probe.meters import without_queueing
from perfgate.workspace.processes import Failure
from perfgate.workspace.readings import Counters, Reading, Span
from perfgate.workspace.suite_instance import SuiteInstance

_WINDOW = 0.005
"""Seconds. Longer than for Python, so that most batches include some of the garbage collector's work."""


class NodeSession(Session):
    """As under their own harness, a file's benchmarks share a worker. But none runs twice in one."""

    runs_per_process = 15

    def __init__(self, harness: NodeHarness, instance: SuiteInstance, options: SessionOptions) -> None:
        self._started = time.monotonic()
        self._host = harness.host(instance, options.seed, {})
        self._worker: Worker | None = None
        self._served: set[str] = set()

    def wait_until_loaded(self) -> None:
        self._host.files()
        self.load_seconds = self.load_seconds or time.monotonic() - self._started

    @contextlib.contextmanager
    def process(self, name: str, timeout: float, seed: int) -> Iterator[BenchmarkProcess]:
        worker = self._worker_for(name, self._host.file_of(name))
        self._served.add(name)
        try:
            worker.open(name, timeout)
            yield _WarmBenchmark(worker, timeout)
            worker.ask(timeout, do="close")
        except Failure:
            # Also where the other side failed, so that both sides' workers have run the same.
            self._worker = None
            raise

    def _worker_for(self, name: str, file: BenchmarkFile) -> Worker:
        worker = self._worker
        if not (worker and worker.file == file and name not in self._served and not worker.has_passed(name)):
            worker = self._worker = self._host.start(file)
            self._served.clear()
        return worker

    def close(self) -> None:
        self._host.close()


class _WarmBenchmark(BenchmarkProcess):
    def __init__(self, worker: Worker, timeout: float) -> None:
        self._worker = worker
        self._timeout = timeout
        self._first = worker.ask(timeout, do="firstCall")
        self._pace: float = worker.ask(timeout, do="warmUp")["seconds"]

    def trial(self) -> Trial:
        is_timed_whole = self._first["isTimedWhole"]
        return Trial(
            self._pace,
            {"time": "s", "cpu": "s"},
            number=0,
            window=_WINDOW,
            # V8's compiler and collector use other threads when they please.
            incidental=frozenset({"cpu"}),
            can_be_metered=is_timed_whole,
            why_unmetered="" if is_timed_whole else "its untimed code runs between the calls",
        )

    def run(self, number: int, seed: int) -> Reading:
        return _reading(self._worker.ask(self._timeout, do="batch", number=number), number)

    def metered_run(self, number: int, seed: int, counters: Counters) -> tuple[Reading, Span | None]:
        started, first = time.monotonic(), counters.mark()
        reading = self.run(number, seed)
        last = counters.mark()
        return reading, Span(first, last, time.monotonic() - started, reading["time"] * number)


def _reading(batch: Message, number: int) -> Reading:
    """The timed part of a batch bears its part of the wait for a processor, and of the processor time."""
    elapsed, cpu = batch["elapsed"], batch["cpu"]
    if not isinstance(batch["timed"], int | float) or batch["timed"] < 0:
        raise Failure("reported a time for itself that is not a positive number")
    wall = without_queueing(elapsed, batch["queued"], min(cpu, max(elapsed - batch["queued"], 0)), cpu)
    part = batch["timed"] / elapsed / number
    return {"time": wall * part, "cpu": cpu * part}
