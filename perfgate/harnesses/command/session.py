"""Measures a command."""

import contextlib
from collections.abc import Iterator

from perfgate.harnesses.session import BenchmarkProcess, Session, Trial
from perfgate.tracers.native.counting import Counting
from perfgate.workspace.readings import Counters, Reading, Span
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.timed_command import Invocation, execute, refuse_work_tree

_UNITS = {"time": "s", "cpu": "s", "memory": "B"}


class CommandSession(Session):
    def __init__(self, instance: SuiteInstance) -> None:
        refuse_work_tree(instance)
        self._instance = instance
        self._invocation = Invocation(instance.suite.command or "")

    def wait_until_loaded(self) -> None:
        self._instance.side.prepare()

    @contextlib.contextmanager
    def process(self, name: str, timeout: float, seed: int) -> Iterator[BenchmarkProcess]:
        yield _CommandProcess(self._instance, self._invocation, timeout, seed)

    def instructions(self, name: str, counting: Counting, seed: int, timeout: float) -> float:
        return counting.process(self._instance, self._invocation, seed, timeout)


class _CommandProcess(BenchmarkProcess):
    def __init__(self, instance: SuiteInstance, invocation: Invocation, timeout: float, seed: int) -> None:
        self._instance = instance
        self._invocation = invocation
        self._timeout = timeout
        self._seed = seed

    def trial(self) -> Trial:
        return Trial(self.run(1, self._seed)["time"], _UNITS, can_be_metered=True, counts_whole_process=True)

    def run(self, number: int, seed: int) -> Reading:
        return execute(self._instance, self._invocation, seed, self._timeout).reading

    def metered_run(self, number: int, seed: int, counters: Counters) -> tuple[Reading, Span | None]:
        finished = execute(self._instance, self._invocation, seed, self._timeout, counters=counters)
        return finished.reading, finished.span
