"""Catch2 cannot run less than a section of a test case, so the benchmarks in one share their processes."""

import contextlib
import os
import re
from functools import cached_property, partial
from pathlib import Path
from xml.etree import ElementTree

from perfgate import formats
from perfgate.common.quantities import seconds
from perfgate.formats import catch2
from perfgate.harnesses.catch2 import BENCHMARK_BLOCK
from perfgate.harnesses.self_timed import cmake
from perfgate.harnesses.self_timed.compiled import NativeRunner
from perfgate.harnesses.self_timed.programs import programs_of
from perfgate.harnesses.self_timed.runner import (
    LEAST_WINDOW,
    HarnessOutput,
    ListedBenchmark,
    Listing,
    RunRequest,
    invoke,
    named_apart,
    readable,
)
from perfgate.model.profile import MODULE
from perfgate.tracers.coverage import Sources
from perfgate.tracers.native import callgrind
from perfgate.tracers.tracer import Stack, StackSamples, Trace
from perfgate.workspace.processes import Failure
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.timed_command import Invocation

_SIGNS = (b"_ZN5Catch9Benchmark",)
_FENCE = callgrind.Fence("*RunContext::benchmarkPreparing*", "*RunContext::benchmarkEnded*")
_LISTED_BY_VERSION_2 = re.compile(r'^"?(.*?)"?\t@(.*):\d+$', re.MULTILINE)
_MOST_SAMPLES = 5000


class Catch2Runner(NativeRunner):
    times_one_benchmark = False
    runs_all_at_once = True

    def __init__(self, instance: SuiteInstance) -> None:
        super().__init__(instance)
        self._blocks: dict[ListedBenchmark, catch2.Block] = {}

    @cached_property
    def _sources(self) -> list[str]:
        """Those with benchmarks, and those that include a header with some."""
        grep = partial(self.side.repo.grep, self.side.revision.tree)
        headers = [re.escape(Path(path).name) for path in grep(BENCHMARK_BLOCK, "*.h", "*.hh", "*.hpp")]
        return grep("|".join([BENCHMARK_BLOCK, *(f"include.*{name}" for name in headers)]), *cmake.SOURCES)

    def _list(self) -> Listing:
        broken = {}
        for program in programs_of(self.instance, _SIGNS, self._sources):
            by_file: dict[str, list[str]] = {}
            for case, file, tags in self._test_cases(program):
                if (module := self._module(file)) in self._sources or "bench" in f"{case} {tags}".lower():
                    by_file.setdefault(module, []).append(case)
            for module, cases in by_file.items():
                try:
                    blocks = self._blocks_in(program, cases)
                except Failure as failure:
                    broken[module] = f"It {failure}.\n{failure.output}"
                    continue
                self._blocks |= {ListedBenchmark(module, str(program), each.name): each for each in blocks}
        return Listing(named_apart(list(self._blocks)), broken)

    def _module(self, file: str) -> str:
        """A compiler cache makes the path relative to some folder of the build."""
        from_the_top = re.sub(r"^(\.\./)+", "", file)
        known = (path for path in self._sources if f"/{path}".endswith(f"/{from_the_top}"))
        return Sources.of(self.side).name(file) or next(known, "")

    def _test_cases(self, program: Path) -> list[tuple[str, str, str]]:
        """Each with its file and its tags. The hidden ones too, as benchmarks mostly are."""
        if "--list-test-names-only" not in self._ask(invoke(program, "--help")):
            text = self._ask(invoke(program, "*,[.]", "--list-tests", "--reporter=xml"))
            listed = ElementTree.fromstring(text[text.find("<?xml") : text.rfind(">") + 1])
            return [
                (case.findtext("Name", ""), case.findtext("SourceInfo/File", ""), case.findtext("Tags", ""))
                for case in listed
            ]
        try:
            text = self._ask(invoke(program, "*,[.]", "--list-test-names-only", "--verbosity=high"))
        except Failure as failure:  # Version 2 exits with the number of test cases.
            text = failure.whole_output.decode(errors="replace")
        return [(case, file, "") for case, file in _LISTED_BY_VERSION_2.findall(text)]

    def _blocks_in(self, program: Path, cases: list[str]) -> list[catch2.Block]:
        """They show only by running. An assertion that fails is told when its benchmark is measured."""
        output = self.side.workspace.fresh("results")
        invocation = self._invocation(program, cases, [], 1, output)
        try:
            self._execute(invocation, RunRequest("", None, 1, seconds(self.side.config.load_timeout)))
        except Failure:
            with contextlib.suppress(OSError, ElementTree.ParseError):
                if blocks := catch2.blocks_in(output.read_bytes()):
                    return blocks
            raise
        return catch2.blocks_in(output.read_bytes())

    def _invocation(
        self, program: Path | str, cases: list[str], sections: list[str], samples: int, output: Path
    ) -> Invocation:
        options = [f"--benchmark-samples={samples}", "--benchmark-warmup-time=5", "--benchmark-no-analysis"]
        options += ["--reporter=xml", "--out", str(output), "--order=decl", "--rng-seed=1"]
        options += [word for section in sections for word in ("--section", section)]
        specification = ",".join(re.sub(r'^[-@]|[][\\,"~]', r"\\\g<0>", case) for case in cases)
        return invoke(program, specification, *options, *self.suite.args)

    def _one(self, name: str, output: Path | None = None, samples: int = 0) -> Invocation:
        entry = self.entry(name)
        block = self._blocks[entry]
        slowest = max(each.sample_seconds for each in self._run_together(name))
        samples = samples or min(max(round(LEAST_WINDOW / max(slowest, 1e-9)), 2), _MOST_SAMPLES)
        return self._invocation(
            entry.program, [block.case], block.sections, samples, output or Path(os.devnull)
        )

    def _run_together(self, name: str) -> list[catch2.Block]:
        entry = self.entry(name)
        own = self._blocks[entry]
        return [
            block
            for other, block in self._blocks.items()
            if (other.program, block.case) == (entry.program, own.case)
            and all(map(str.__eq__, block.sections, own.sections))
        ]

    def run(self, request: RunRequest) -> HarnessOutput:
        output = self.side.workspace.fresh("results")
        try:
            process = self._execute(self._one(request.name, output), request)
            return HarnessOutput(
                readable(partial(formats.read, output), process), self.entry(request.name).own_name, process
            )
        except Failure as failure:
            report = output.read_text(errors="replace") if output.exists() else ""
            raise Failure(str(failure), f"{failure.output}\n{report[-2000:]}".strip()) from None
        finally:
            output.unlink(missing_ok=True)

    def key_of(self, name: str) -> str:
        return self.entry(name).own_name

    def serves(self, output: HarnessOutput, name: str) -> bool:
        # Where two programs have benchmarks of one name, the results do not say whose they are.
        return name == self.key_of(name) and name in output.results.benchmarks

    def count(self, name: str, seed: int, timeout: float, *, addresses: bool) -> callgrind.Counts:
        """Without what only the other benchmarks of its process run. The number of calls is unknown."""
        invocation = self._one(name, samples=1)
        counting = partial(
            callgrind.count, self.instance, invocation, seed, timeout, _FENCE, addresses=addresses
        )
        counts = self.side.once((invocation.line, addresses), counting)
        names = [each.name for each in self._run_together(name)]
        if len(counts.timed) != len(names):
            return counts._replace(timed=[])
        own = counts.timed[names.index(self.entry(name).own_name)]
        return callgrind.Counts([*callgrind.outside(counts.dumps, _FENCE), own], [])

    def busy(self, name: str) -> Invocation:
        return self._one(name)

    def sample(self, name: str, seconds: float, timeout: float) -> StackSamples:
        """A test case also calibrates its clock and runs its other benchmarks, which are left out."""
        reach = self.trace(name, timeout).profile.reach

        def is_its_own(stack: Stack) -> bool:
            own = [frame for frame, line in zip(stack.frames, stack.lines, strict=True) if line]
            named = [frame for frame in own if frame.function != MODULE]
            is_calibration = any("measure_environment" in frame.function for frame in stack.frames)
            return not is_calibration and all(reach.ran(frame.path, frame.function) for frame in named)

        return StackSamples.of_counts(filter(is_its_own, super().sample(name, seconds, timeout).stacks))

    def trace(self, name: str, timeout: float) -> Trace:
        trace = super().trace(name, timeout)
        profile = trace.profile
        profile.costs = {
            path: own
            for path, costs in profile.costs.items()
            if (
                own := {
                    function: cost for function, cost in costs.items() if profile.reach.ran(path, function)
                }
            )
        }
        return trace
