"""Gathers what a reader finds, in base units."""

import math
from collections.abc import Hashable, Sequence

from perfgate.formats.copies import drop_repeated_runs
from perfgate.formats.source import Source
from perfgate.formats.units import understand
from perfgate.model.samples import LARGEST, ResultSet, Sample, Summary


class Collector:
    def __init__(self, source: Source, format_name: str, *, repeats: bool = False) -> None:
        """With `repeats`, a name that comes again in one process gives more values, and is no duplicate."""
        self.source = source
        self.results = ResultSet(format=format_name)
        self.process: Hashable = 0
        """Readers change it when the values that follow come from another process."""
        self.line: int | None = None
        self._repeats = repeats
        self._runs: dict[tuple[str, str, Hashable], list[float]] = {}

    def add(
        self,
        name: str,
        values: Sequence[float],
        unit: str,
        metric: str | None = None,
        *,
        fork: Hashable = 0,
        iterations: float = 0,
        summary: Summary | None = None,
    ) -> Sample:
        """`fork` tells apart the processes of one document. `summary` is in `unit`, as the values are."""
        known = understand(unit, metric)
        metric = known.metric or "value"
        converted = [known.convert(value) for value in values]
        if not name.strip():
            raise self.source.error("a benchmark has no name. Give it one.", self.line)
        if not converted or not all(abs(value) < LARGEST for value in converted):
            raise self.source.error(
                f"'{name}' has no usable value for {metric}. Run the benchmark again.", self.line
            )
        metrics = self.results.benchmarks.setdefault(name, {})
        sample = metrics.get(metric)
        if sample is None:
            sample = metrics[metric] = Sample(
                unit=known.base, runs=[], higher_is_better=known.higher_is_better
            )
            if summary:
                usable = summary.deviation is not None and 0 <= summary.deviation < LARGEST
                deviation = known.convert(summary.deviation or 0) if usable else None
                sample.summary = Summary(summary.statistic, deviation, min(max(summary.count, 1), 10**12))
        elif sample.unit != known.base:
            raise self.source.error(
                f"'{name}' has {metric} in both '{sample.unit}' and '{unit}'. "
                "Give each kind of value a metric of its own.",
                self.line,
            )
        self._run(sample, name, metric, fork).extend(converted)
        sample.iterations += int(iterations) if math.isfinite(iterations) else 0
        return sample

    def _run(self, sample: Sample, name: str, metric: str, fork: Hashable) -> list[float]:
        key = (name, metric, (self.process, fork))
        if key not in self._runs:
            self._runs[key] = []
            sample.runs.append(self._runs[key])
        elif not self._repeats:
            raise self.source.error(
                f"two benchmarks are named '{name}', so they cannot be told apart. Rename one.", self.line
            )
        return self._runs[key]

    def fail(self, name: str, message: str) -> None:
        self.results.failed.setdefault(name, message.strip() or "the harness reports that it failed")

    def skip(self, name: str, message: str = "") -> None:
        self.results.skipped.setdefault(name, message.strip() or "the harness skipped it")


def from_quartiles(interquartile_range: float, count: int) -> Summary:
    """Unlike a deviation, quartiles are not thrown by one slow value."""
    return Summary("median", interquartile_range / 1.349, count)


def settled(results: ResultSet) -> ResultSet:
    """One failure outweighs any values, and any value outweighs a skip."""
    drop_repeated_runs(results)
    for name in results.failed:
        results.benchmarks.pop(name, None)
    results.skipped = {
        name: message
        for name, message in results.skipped.items()
        if name not in results.benchmarks and name not in results.failed
    }
    return results
