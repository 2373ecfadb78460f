"""A suite that is loaded on one side, and the processes in which its benchmarks run."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from perfgate.harnesses import harness_named
from perfgate.tracers.native.counting import Counting
from perfgate.workspace.processes import Failure
from perfgate.workspace.readings import Counters, Reading, Span
from perfgate.workspace.suite_instance import SuiteInstance


class Trial(NamedTuple):
    """What a first run tells about how to measure a benchmark."""

    seconds: float
    units: dict[str, str]
    number: int = 1
    """The calls in one run, or 0 if any number will do."""
    warm_up: bool = False
    window: float = 0.0
    """The seconds that a run should last at least."""
    higher_is_better: frozenset[str] = frozenset()
    incidental: frozenset[str] = frozenset()
    """Metrics that are measured only if the config names them."""
    is_self_contained: bool = False
    """It was seen to use one core, little memory, and nothing that another process could want."""
    can_be_metered: bool = False
    """A run can tell the stretch of its operations by counters of the whole machine."""
    why_unmetered: str = ""
    """For a benchmark that runs, and yet cannot."""
    is_self_timed: bool = False
    """Its harness chooses how many operations a process makes."""
    counts_whole_process: bool = False
    """Its instructions follow from those of whole processes, which hardware counters can give."""
    is_cold: bool = False
    """Each process is good for one run."""
    first_seconds: float = 0.0
    """Of the first call in a process, if that is a warm-up."""
    seconds_a_process: float = 0.0
    """Of timed runs, which each process should make at least, because it was dear to warm up."""


class BenchmarkProcess(ABC):
    """One benchmark, ready to run. Only runs in different processes are independent of each other."""

    def wait_until_ready(self) -> None:  # noqa: B027
        """For one that warms up while the other arms' processes are started."""

    @abstractmethod
    def trial(self) -> Trial: ...

    @abstractmethod
    def run(self, number: int, seed: int) -> Reading:
        """`number` calls, with the values for one."""

    def metered_run(self, number: int, seed: int, counters: Counters) -> tuple[Reading, Span | None]:
        return self.run(number, seed), None


class Session(ABC):
    runs_per_process = 1
    """How many runs one process can usefully make."""
    load_seconds = 0.0

    def wait_until_loaded(self) -> None:  # noqa: B027
        """Raises Failure if the suite cannot be built or loaded."""

    @abstractmethod
    def process(self, name: str, timeout: float, seed: int) -> AbstractContextManager[BenchmarkProcess]: ...

    def instructions(self, name: str, counting: Counting, seed: int, timeout: float) -> float:
        """Those of one operation, from a run of its own."""
        raise Failure("has a harness whose instructions perfgate cannot count")

    def close(self) -> None:  # noqa: B027
        """End whatever stays loaded between runs."""


class SessionOptions(NamedTuple):
    modules: list[str]
    """The files to load, or none for all."""
    seed: int
    is_trial: bool = False
    stop: threading.Event | None = None
    """That of the parallel worker which opens it."""
    left_out: Sequence[str] = ()
    """Files that are not to be loaded."""
    longest_run: float = math.inf
    """Seconds. A trial need not find out whether a call that takes longer can be repeated in one run."""


class SessionSource(Protocol):
    """What the scheduler opens sessions with. Benchmarks with equal sources can share one."""

    def open(self, options: SessionOptions) -> Session: ...


@dataclass(frozen=True)
class SuiteSource:
    instance: SuiteInstance

    def __hash__(self) -> int:
        return hash((self.instance.side, self.instance.name))

    def open(self, options: SessionOptions) -> Session:
        return harness_named(self.instance.suite.harness).open(self.instance, options)
