"""Google Benchmark: the programs that the config's `build` makes, run a benchmark at a time."""

import re
from functools import cached_property
from pathlib import Path

from perfgate import formats
from perfgate.harnesses.self_timed import cmake
from perfgate.harnesses.self_timed.compiled import NativeRunner
from perfgate.harnesses.self_timed.programs import programs_of
from perfgate.harnesses.self_timed.runner import (
    HarnessOutput,
    ListedBenchmark,
    Listing,
    RunRequest,
    exactly,
    invoke,
    named_apart,
    readable,
)
from perfgate.model.samples import ResultSet
from perfgate.tracers.native import callgrind
from perfgate.tracers.native.counting import Counting
from perfgate.workspace.timed_command import Finished, Invocation

_SIGNS = (b"benchmark_list_tests", b"_ZN9benchmark5State")
_FENCE = callgrind.Fence("benchmark::State::StartKeepRunning*", "benchmark::State::FinishKeepRunning*")
_COUNTED_SECONDS = "0.02"


class GoogleRunner(NativeRunner):
    @cached_property
    def _programs(self) -> list[Path]:
        return programs_of(self.instance, _SIGNS, self._sources)

    def _list(self) -> Listing:
        entries = [
            ListedBenchmark(self._source_of(name), str(program), name)
            for program in self._programs
            for name in self._names(program)
        ]
        return Listing(named_apart(entries), {})

    def _names(self, program: Path) -> list[str]:
        listed = self._ask(invoke(program, *self.suite.args, "--benchmark_list_tests=true")).splitlines()
        return [name for name in listed if name.strip() and not name.startswith("Failed to match")]

    def _source_of(self, name: str) -> str:
        function = re.split(r"[/<]", name)[0]
        return next((path for path, words in self._sources.items() if function in words), "")

    @cached_property
    def _sources(self) -> dict[str, set[str]]:
        """The files that register benchmarks, with the words in each."""
        tree = self.side.revision.tree
        paths = self.side.repo.grep(tree, r"^\s*BENCHMARK\w*\(|RegisterBenchmark", *cmake.SOURCES)
        return {
            path: set(re.findall(r"\w+", (self.side.root / path).read_text(errors="replace")))
            for path in paths
        }

    def invocation(self, name: str, least_seconds: str, output: Path | None = None) -> Invocation:
        entry = self.entry(name)
        # Before 1.8, a time takes no unit.
        options = [f"filter={exactly(entry.own_name)}", f"min_time={least_seconds}", "repetitions=1"]
        options += [f"out={output}", "out_format=json"] if output else []
        return invoke(entry.program, *self.suite.args, *(f"--benchmark_{option}" for option in options))

    def run(self, request: RunRequest) -> HarnessOutput:
        name = request.name
        output = self.side.workspace.fresh("results")
        invocation = self.invocation(name, f"{self._window(request):.6f}", output)
        process = self._execute(invocation, request)
        return HarnessOutput(_taken(output, process), self.entry(name).own_name, process)

    def instructions(self, name: str, counting: Counting, seed: int, timeout: float) -> float:
        return self.count(name, seed, timeout, addresses=False).per_operation

    def count(self, name: str, seed: int, timeout: float, *, addresses: bool) -> callgrind.Counts:
        output = self.side.workspace.fresh("results")
        invocation = self.invocation(name, _COUNTED_SECONDS, output)
        counts = callgrind.count(self.instance, invocation, seed, timeout, _FENCE, addresses=addresses)
        sample = _taken(output, Finished({}, 0)).benchmarks.get(self.entry(name).own_name, {}).get("time")
        # Earlier loops only found out how many iterations to make.
        return counts._replace(timed=counts.timed[-1:], operations=max(sample.iterations if sample else 0, 1))

    def busy(self, name: str) -> Invocation:
        return self.invocation(name, "0.1")


def _taken(output: Path, process: Finished) -> ResultSet:
    try:
        return readable(lambda: formats.read(output), process)
    finally:
        output.unlink(missing_ok=True)
