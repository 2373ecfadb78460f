"""The host for harnesses that time themselves. Each run is a process, and each reading is per operation."""

import contextlib
import statistics
from collections.abc import Iterator

from perfgate.harnesses.runners import runner_for
from perfgate.harnesses.runners.base import LEAST_WINDOW, HarnessOutput
from perfgate.harnesses.session import Reading, SuiteInstance, Trial
from perfgate.metrics.instructions import Counting
from perfgate.model.samples import Sample
from perfgate.workspace.processes import Failure, HarnessSkip

_ALLOCATIONS = ("B/op", "allocs/op")


class SelfTimedHost:
    runs_per_process = 1
    load_seconds = 0.0

    def __init__(self, instance: SuiteInstance) -> None:
        self._prefix = f"{instance.name}/"
        self.runner = runner_for(instance)
        self._whole: HarnessOutput | None = None
        self._served: set[str] = set()

    def wait_until_loaded(self) -> None:
        """Each program is built when its first benchmark is tried."""

    @contextlib.contextmanager
    def worker(self, name: str, timeout: float, seed: int) -> Iterator["_Worker"]:
        yield _Worker(self, name.removeprefix(self._prefix), timeout, seed)

    def run(self, name: str, number: int | None, seed: int, timeout: float) -> HarnessOutput:
        """A run that gives every benchmark's results serves each of them once."""
        if self._whole is None or name in self._served:
            run = self.runner.run(name, number, seed, timeout)
            if not self.runner.runs_all_at_once:
                return run
            self._whole, self._served = run, set()
        self._served.add(name)
        return self._whole._replace(key=name)

    def instructions(self, name: str, counting: Counting, seed: int, timeout: float) -> float:
        return self.runner.instructions(name.removeprefix(self._prefix), counting, seed, timeout)

    def close(self) -> None:
        """What was built stays with the side."""


class _Worker:
    def __init__(self, host: SelfTimedHost, name: str, timeout: float, seed: int) -> None:
        self._host = host
        self._runner = host.runner
        self._name = name
        self._timeout = timeout
        self._seed = seed

    def trial(self) -> Trial:
        run = self._host.run(self._name, None, self._seed, self._timeout)
        samples, reading = samples_of(run), self._reading(run)
        units = {metric: samples[metric].unit if metric in samples else "s" for metric in reading}
        higher = frozenset(metric for metric, sample in samples.items() if sample.higher_is_better)
        if not self._runner.times_one_benchmark:
            sharing = len(run.results.benchmarks) if self._runner.runs_all_at_once else 1
            unknown = frozenset(metric for metric, sample in samples.items() if sample.incidental)
            return Trial(run.process.wall / sharing, units, higher_is_better=higher, incidental=unknown)
        self._runner.pace[self._name] = pace = max(statistics.median(samples["time"].values), 1e-10)
        # A throughput repeats the time, and a counter may be better either way.
        others = frozenset(reading) - {"time", "cpu", *_ALLOCATIONS}
        return Trial(pace, units, 0, window=LEAST_WINDOW, higher_is_better=higher, incidental=others)

    def run(self, number: int, seed: int) -> Reading:
        return self._reading(self._host.run(self._name, number, seed, self._timeout))

    def _reading(self, run: HarnessOutput) -> Reading:
        reading = {metric: statistics.median(sample.values) for metric, sample in samples_of(run).items()}
        if self._runner.times_one_benchmark:
            if "time" not in reading:
                raise Failure("reported no time", run.process.output[-4000:].decode(errors="replace"))
            # The harness chooses how long the process runs, so only its rates say anything of an operation.
            part = reading["time"] / run.process.wall
            reading.setdefault("cpu", part * run.process.reading["cpu"])
            reading["time"] = part * run.process.reading["time"]
        return reading


def samples_of(run: HarnessOutput) -> dict[str, Sample]:
    results = run.results
    if run.key in results.failed:
        raise Failure("failed", results.failed[run.key])
    if run.key in results.skipped:
        raise HarnessSkip(results.skipped[run.key] or "it gives no reason")
    if run.key not in results.benchmarks:
        raise Failure("is missing from the results", run.process.output[-4000:].decode(errors="replace"))
    return results.benchmarks[run.key]
