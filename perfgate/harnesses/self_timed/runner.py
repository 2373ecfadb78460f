"""What the harnesses that time themselves have in common."""

import re
import shlex
import shutil
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from perfgate.common.quantities import seconds
from perfgate.errors import PerfgateError
from perfgate.harnesses.profiler import untraced
from perfgate.model.profile import Reach
from perfgate.model.samples import ResultSet, Sample
from perfgate.tracers.native.counting import Counting
from perfgate.tracers.tracer import StackSamples, Trace
from perfgate.workspace.processes import Failure, HarnessSkip
from perfgate.workspace.readings import Counters
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.timed_command import Finished, Invocation, execute

LEAST_WINDOW = 0.05
"""Seconds. Each run is a fresh process, whose first calls are cold."""


class ListedBenchmark(NamedTuple):
    """A benchmark in a listing."""

    module: str
    """The file that defines it, if known."""
    program: str = ""
    own_name: str = ""
    """As its program calls it."""


class Listing(NamedTuple):
    entries: dict[str, ListedBenchmark]
    broken: dict[str, str]


class RunRequest(NamedTuple):
    name: str
    number: int | None
    """About so many operations. Without a number, a short trial."""
    seed: int
    timeout: float
    counters: Counters | None = None


class HarnessOutput(NamedTuple):
    results: ResultSet
    key: str
    """The benchmark's name in the results."""
    process: Finished

    @property
    def samples(self) -> dict[str, Sample]:
        results = self.results
        if self.key in results.failed:
            raise Failure("failed", results.failed[self.key])
        if self.key in results.skipped:
            raise HarnessSkip(results.skipped[self.key] or "it gives no reason")
        if self.key not in results.benchmarks:
            raise Failure("is missing from the results", self.process.output[-4000:].decode(errors="replace"))
        return results.benchmarks[self.key]


class Runner(ABC):
    times_one_benchmark = True
    """Whether a process spends nearly all its time in the benchmark that was asked for."""
    runs_all_at_once = False
    counts_whole_process = False
    """Whether `instructions` needs only the counts of whole processes, and so no Valgrind."""

    def __init__(self, instance: SuiteInstance) -> None:
        self.instance = instance
        self.side = instance.side
        self.suite = instance.suite
        self.pace: dict[str, float] = {}
        """Seconds an operation, from each benchmark's trial."""

    @cached_property
    def listing(self) -> Listing:
        return self._list()

    def entry(self, name: str) -> ListedBenchmark:
        if name not in self.listing.entries:
            broken = "\n".join(self.listing.broken.values())
            raise Failure("could not be built" if broken else "is not in the suite", broken[-4000:])
        return self.listing.entries[name]

    @abstractmethod
    def _list(self) -> Listing: ...

    @abstractmethod
    def run(self, request: RunRequest) -> HarnessOutput: ...

    def key_of(self, name: str) -> str:
        """A benchmark's name in the results of a run that serves several."""
        return name

    def serves(self, output: HarnessOutput, name: str) -> bool:
        """Whether a run that was made for another benchmark was meant to give this one's results too."""
        return True

    def instructions(self, name: str, counting: Counting, seed: int, timeout: float) -> float:
        """Per operation."""
        raise Failure("reports no instructions, and perfgate cannot tell its operations from its harness's")

    def trace(self, name: str, timeout: float) -> Trace:
        return untraced("its harness has no tracer")

    def sample(self, name: str, seconds: float, timeout: float) -> StackSamples:
        """Its stacks over about that long, if the harness has a sampler."""
        return StackSamples()

    def reach_of_listing(self) -> Reach:
        """What decides which benchmarks there are, for a harness without a `definition_pattern`."""
        return Reach(gaps={"its harness decides which benchmarks there are"})

    def _window(self, request: RunRequest) -> float:
        if request.number and request.name in self.pace:
            return request.number * self.pace[request.name]
        return LEAST_WINDOW

    def _execute(self, invocation: Invocation, request: RunRequest) -> Finished:
        return execute(
            self.instance,
            invocation,
            request.seed,
            request.timeout,
            keeps_output=True,
            counters=request.counters,
        )

    def _ask(self, invocation: Invocation) -> str:
        """The output of a step that lists or describes."""
        done = execute(
            self.instance, invocation, 1, seconds(self.side.config.load_timeout), keeps_output=True
        )
        return done.output.decode(errors="replace")

    def _require(self, program: str, source: str) -> None:
        if not shutil.which(program, path=self.side.environment(self.suite)["PATH"]):
            raise PerfgateError(
                f"[benchmarks.{self.instance.name}] needs {program}, which is not on PATH. Install {source}."
            )


def invoke(
    *words: str | Path, folder: Path | None = None, env: Mapping[str, str] | None = None
) -> Invocation:
    return Invocation(shlex.join(map(str, words)), folder, env or {})


def exactly(name: str) -> str:
    """A pattern for just this text, in the syntax that Go, Rust and POSIX share."""
    return "^" + re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", name) + "$"


def readable(read: Callable[[], ResultSet], process: Finished) -> ResultSet:
    """Results that cannot be read are the benchmark's failure, not the check's."""
    try:
        return read()
    except PerfgateError as error:
        tail = process.output[-3000:].decode(errors="replace").strip()
        raise Failure("gave no results that can be read", f"{tail}\n{error}".strip()) from None


def named_apart(entries: list[ListedBenchmark]) -> dict[str, ListedBenchmark]:
    """Each by its own name, led by its program's where two programs share one."""
    uses = Counter(each.own_name for each in entries)
    stems = {each: Path(each.module or each.program).stem for each in entries}
    return {
        each.own_name if uses[each.own_name] == 1 else f"{stems[each]}/{each.own_name}": each
        for each in entries
    }
