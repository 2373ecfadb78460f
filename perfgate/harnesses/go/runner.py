"""`go test -bench`: each package's test binary is built once, and run a benchmark at a time."""

import json
import os
import re
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

from perfgate import formats
from perfgate.harnesses.self_timed.compiled import PlainRun
from perfgate.harnesses.self_timed.runner import (
    LEAST_WINDOW,
    HarnessOutput,
    ListedBenchmark,
    Listing,
    Runner,
    RunRequest,
    exactly,
    invoke,
    readable,
)
from perfgate.tracers.go import TEST_FILES, GoBenchmark, GoProgram, GoTracer, Package
from perfgate.tracers.native.counting import Counting
from perfgate.tracers.tracer import StackSamples, Trace
from perfgate.workspace.processes import Failure, HarnessSkip
from perfgate.workspace.timed_command import Invocation

_DEFINITION = re.compile(r"^func\s+(Benchmark\w*)\s*\(", re.MULTILINE)
_COUNTED_SECONDS = 0.005
_STEADY_RUNTIME = {"GODEBUG": "asyncpreemptoff=1", "GOMAXPROCS": "1"}
"""Valgrind cannot follow Go's preemption signals, and idle threads spin for as long as they like."""


class GoRunner(Runner):
    counts_whole_process = True

    @cached_property
    def packages(self) -> dict[str, Package]:
        """Those under the suite's paths, by import path."""
        self._require("go", "Go")
        folders = [self.side.root / re.sub(r"(^|/)\.\.\.$", "", path) for path in self.suite.paths]
        return {
            package["ImportPath"]: package
            for folder in folders
            if folder.is_dir()
            for package in self.describe(folder, "./...")
        }

    def describe(self, folder: Path, *arguments: str) -> list[Package]:
        text = self._ask(invoke("go", "list", "-e", "-json", *arguments, folder=folder))
        return [json.loads(each) for each in re.findall(r"^\{$.*?^\}$", text, re.MULTILINE | re.DOTALL)]

    def entry(self, name: str) -> ListedBenchmark:
        """From the name alone, since listing runs every benchmark."""
        package = max(
            (each for each in self.packages if name.startswith(f"{each}.Benchmark")), key=len, default=""
        )
        if not package:
            raise Failure("is not in the suite")
        return ListedBenchmark("", package, name.removeprefix(f"{package}."))

    def binary(self, package: str, flags: Sequence[str] = ()) -> Path:
        def build() -> Path:
            target = self.side.workspace.fresh("test")
            command = ["go", "test", "-c", "-vet=off", *flags, "-o", str(target), "."]
            self.side.build_step(command, Path(self.packages[package]["Dir"]), self.suite)
            return target

        return self.side.once((self.instance.name, package, *flags), build)

    def invocation(
        self, entry: ListedBenchmark, length: str, *options: str, flags: Sequence[str] = ()
    ) -> Invocation:
        pattern = "/".join(map(exactly, entry.own_name.split("/")))
        return invoke(
            self.binary(entry.program, flags),
            *("-test.run=^$", f"-test.bench={pattern}", f"-test.benchtime={length}", "-test.benchmem"),
            *("-test.v=true", *options, *self.suite.args),
            folder=Path(self.packages[entry.program]["Dir"]),
        )

    def _list(self) -> Listing:
        listing = Listing({}, {})
        for path, package in self.packages.items():
            files = [Path(package["Dir"], name) for key in TEST_FILES for name in package.get(key, ())]
            functions = [
                ListedBenchmark(os.path.relpath(file, self.side.root), path, name)
                for file in files
                for name in _DEFINITION.findall(file.read_text(errors="replace"))
            ]
            if not functions:
                continue
            try:
                # The pattern also finds functions in comments and strings.
                real = self._ask(invoke(self.binary(path), "-test.list=^Benchmark", folder=files[0].parent))
            except Failure as failure:
                listing.broken.update({each.module: f"It {failure}.\n{failure.output}" for each in functions})
                continue
            for function in functions:
                if function.own_name not in real.split():
                    continue
                for name in self._leaves(function):
                    listing.entries[f"{path}.{name}"] = function._replace(own_name=name)
        return listing

    def _leaves(self, function: ListedBenchmark) -> list[str]:
        """Sub-benchmarks show only by running. Each function runs apart, as a panic ends the process."""
        try:
            output = self._ask(self.invocation(function, "1x"))
        except Failure as failure:
            output = failure.whole_output.decode(errors="replace")
        announced = re.findall(rf"^({re.escape(function.own_name)}(?:/\S*)?)$", output, re.MULTILINE)
        parents = {name[: found.start()] for name in announced for found in re.finditer("/", name)}
        return [name for name in dict.fromkeys(announced) if name not in parents] or [function.own_name]

    def run(self, request: RunRequest) -> HarnessOutput:
        name = request.name
        length = f"{request.number}x" if request.number else f"{LEAST_WINDOW}s"
        process = self._execute(self.invocation(self.entry(name), length), request)
        if re.search(rb"^\s*--- SKIP: ", process.output, re.MULTILINE):
            said = re.findall(rb"^\s+\S+\.go:\d+: (.*)", process.output, re.MULTILINE)
            raise HarnessSkip(said[-1].decode(errors="replace") if said else "it gives no reason")
        return HarnessOutput(
            readable(lambda: formats.parse(process.output, "The output"), process), name, process
        )

    def instructions(self, name: str, counting: Counting, seed: int, timeout: float) -> float:
        """The difference between a longer run and a shorter one, in which start-up and set-up cancel."""
        extra = max(1, round(_COUNTED_SECONDS / self.pace[name]))
        short, long = (
            counting.process(
                self.instance,
                self.invocation(self.entry(name), f"{number}x")._replace(env=_STEADY_RUNTIME),
                seed,
                timeout,
            )
            for number in (2, 2 + extra)
        )
        return max(long - short, 0) / extra

    def trace(self, name: str, timeout: float) -> Trace:
        plain, benchmark = self._to_trace(name, timeout)
        return plain.complete(GoTracer(self.instance).trace(benchmark))

    def sample(self, name: str, seconds: float, timeout: float) -> StackSamples:
        return GoTracer(self.instance).sample(self._to_trace(name, timeout)[1], seconds)

    def _to_trace(self, name: str, timeout: float) -> tuple[PlainRun, GoBenchmark]:
        entry = self.entry(name)
        self.binary(entry.program)
        plain = PlainRun(self, name, timeout)
        key = self.instance.name, GoProgram, entry.program
        program = self.side.once(key, partial(self._program, self.packages[entry.program]))

        def invocation(number: int, option: str, flags: Sequence[str]) -> Invocation:
            return self.invocation(entry, f"{number}x", option, flags=flags)

        return plain, GoBenchmark(program, entry.own_name.partition("/")[0], plain.pace, invocation, timeout)

    def _program(self, package: Package) -> GoProgram:
        return GoProgram(self.side, package, self.describe(Path(package["Dir"]), "-deps", "-test", "."))
