"""Measures through a harness that times itself. Each run is a process, and each reading is per operation."""

import contextlib
import statistics
from collections.abc import Iterator

from perfgate.harnesses.self_timed.runner import LEAST_WINDOW, HarnessOutput, Runner, RunRequest
from perfgate.harnesses.session import BenchmarkProcess, Session, Trial
from perfgate.stats.summaries import is_coarse
from perfgate.tracers.native.counting import Counting
from perfgate.workspace.processes import Failure
from perfgate.workspace.readings import Counters, Reading, Span

_GATED_UNASKED = frozenset({"time", "cpu", "B/op", "allocs/op"})
"""A throughput repeats the time, and any other counter may be better either way."""


class SelfTimedSession(Session):
    """Each program is built when its first benchmark is tried, and stays with the side."""

    def __init__(self, runner: Runner) -> None:
        self._prefix = f"{runner.instance.name}/"
        self.runner = runner
        self._of_all: HarnessOutput | None = None
        self._served: set[str] = set()

    @contextlib.contextmanager
    def process(self, name: str, timeout: float, seed: int) -> Iterator[BenchmarkProcess]:
        yield _SelfTimedProcess(self, RunRequest(name.removeprefix(self._prefix), None, seed, timeout))

    def run(self, request: RunRequest) -> HarnessOutput:
        """A run that gives every benchmark's results serves each of them once."""
        if (
            self._of_all is None
            or request.name in self._served
            or not self.runner.serves(self._of_all, request.name)
        ):
            output = self.runner.run(request)
            if not self.runner.runs_all_at_once:
                return output
            self._of_all, self._served = output, set()
        self._served.add(request.name)
        return self._of_all._replace(key=self.runner.key_of(request.name))

    def instructions(self, name: str, counting: Counting, seed: int, timeout: float) -> float:
        return self.runner.instructions(name.removeprefix(self._prefix), counting, seed, timeout)


class _SelfTimedProcess(BenchmarkProcess):
    def __init__(self, session: SelfTimedSession, trial: RunRequest) -> None:
        self._session = session
        self._runner = session.runner
        self._request = trial

    def trial(self) -> Trial:
        output, runner = self._session.run(self._request), self._runner
        samples, reading = output.samples, self._reading(output)
        units = {metric: samples[metric].unit if metric in samples else "s" for metric in reading}
        higher = frozenset(metric for metric, sample in samples.items() if sample.higher_is_better)
        if not runner.times_one_benchmark:
            sharing = len(output.results.benchmarks) if runner.runs_all_at_once else 1
            harness = runner.suite.harness
            return Trial(
                output.process.wall / sharing,
                units,
                higher_is_better=higher,
                incidental=frozenset(metric for metric, sample in samples.items() if sample.incidental),
                why_unmetered=f"perfgate cannot tell the operations of a `{harness}` command apart",
                is_self_timed=True,
            )
        runner.pace[self._request.name] = pace = max(statistics.median(samples["time"].values), 1e-10)
        return Trial(
            pace,
            units,
            number=0,
            window=LEAST_WINDOW,
            higher_is_better=higher,
            incidental=frozenset(reading) - _GATED_UNASKED,
            can_be_metered=True,
            is_self_timed=True,
            counts_whole_process=runner.counts_whole_process,
        )

    def run(self, number: int, seed: int) -> Reading:
        return self._reading(self._session.run(self._request._replace(number=number, seed=seed)))

    def metered_run(self, number: int, seed: int, counters: Counters) -> tuple[Reading, Span | None]:
        output = self._session.run(self._request._replace(number=number, seed=seed, counters=counters))
        return self._reading(output), output.process.span

    def _reading(self, output: HarnessOutput) -> Reading:
        reading = {
            metric: (statistics.fmean if is_coarse(sample) else statistics.median)(sample.values)
            for metric, sample in output.samples.items()
        }
        process = output.process
        if self._runner.times_one_benchmark:
            if "time" not in reading:
                raise Failure("reported no time", process.output[-4000:].decode(errors="replace"))
            # The harness chooses how long the process runs, so only its rates say anything of an operation.
            part = reading["time"] / process.wall
            reading.setdefault("cpu", part * process.reading["cpu"])
            reading["time"] = part * process.reading["time"]
        return reading
