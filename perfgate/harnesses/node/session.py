"""Measures the benchmarks of a JavaScript suite, each warmed up in a worker that then waits its turn."""

import contextlib
import time
from collections.abc import Iterator

from perfgate.harnesses.node import NodeHarness
from perfgate.harnesses.node.channel import Message
from perfgate.harnesses.node.host import Host, Worker
from perfgate.harnesses.session import BenchmarkProcess, Session, SessionOptions, Trial
from perfgate.probe.meters import without_queueing
from perfgate.workspace.processes import Failure, HarnessSkip
from perfgate.workspace.readings import Counters, Reading, Span
from perfgate.workspace.suite_instance import SuiteInstance

_SECONDS_A_PROCESS = 0.04
"""Many short pairs tell more than a few long ones where the machine's speed changes from moment to moment."""


class NodeSession(Session):
    """As under their own harness, a file's benchmarks share a worker. But none runs twice in one."""

    runs_per_process = 40

    def __init__(self, harness: NodeHarness, instance: SuiteInstance, options: SessionOptions) -> None:
        side = instance.side
        side.prepare()
        # Workers inherit nothing of their host's memory, so a host can serve one session after another.
        self._idle_hosts: list[Host] = side.once((Host, instance.name, repr(instance.suite)), list)
        if self._idle_hosts:
            self._host = self._idle_hosts.pop()
        else:
            self._host = harness.host(instance, {})
            side.on_close(self._host.close)
        self._worker: Worker | None = None
        self._served: set[str] = set()

    def wait_until_loaded(self) -> None:
        self._host.files()

    @contextlib.contextmanager
    def process(self, name: str, timeout: float, seed: int) -> Iterator[BenchmarkProcess]:
        file, worker = self._host.file_of(name), self._worker
        if not worker or worker.file != file or name in self._served or worker.has_passed(name):
            worker = self._host.start(file, seed)
            self._served.clear()
        self._served.add(name)
        # After a failure, on either side, both start afresh, so that their workers have run the same.
        self._worker = None
        benchmark = _WarmBenchmark(worker, name, timeout)
        yield benchmark
        benchmark.wait_until_ready()
        worker.ask(timeout, do="close")
        self._worker = worker

    def close(self) -> None:
        self._host.end_worker()
        self._idle_hosts.append(self._host)


class _WarmBenchmark(BenchmarkProcess):
    """It loads and warms up while the other side does."""

    def __init__(self, worker: Worker, name: str, timeout: float) -> None:
        self._worker = worker
        self._name = name
        self._timeout = timeout
        self._has_begun = False
        self._warmed: Message = {}
        if name in worker.offers:
            self._begin()

    def _begin(self) -> None:
        position, skip = self._worker.find(self._name)
        if skip:
            raise HarnessSkip(skip)
        self._worker.tell(do="prepare", index=position)
        self._has_begun = True

    def wait_until_ready(self) -> None:
        if not self._has_begun:
            self._begin()
        self._warmed = self._warmed or self._worker.answer(self._timeout)

    def trial(self) -> Trial:
        self.wait_until_ready()
        is_timed_whole = self._warmed["isTimedWhole"]
        return Trial(
            self._warmed["seconds"],
            {"time": "s", "cpu": "s"},
            number=0,
            # V8's compiler and collector use other threads when they please.
            incidental=frozenset({"cpu"}),
            can_be_metered=is_timed_whole,
            why_unmetered="" if is_timed_whole else "its untimed code runs between the calls",
            seconds_a_process=_SECONDS_A_PROCESS,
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
