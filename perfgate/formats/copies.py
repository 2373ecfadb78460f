"""A copy of some measurements is no second process, though a folder or a joined file may hold both."""

import math
import statistics

from perfgate.model.samples import ResultSet, Sample

_TELLING_DIGITS = 8
"""Two real runs do not agree in so many digits of their timings."""


def is_timing(sample: Sample) -> bool:
    return not sample.exact and (sample.unit == "s" or sample.unit.endswith("/s"))


def drop_repeated_runs(results: ResultSet) -> None:
    for metrics in results.benchmarks.values():
        timing = next(filter(is_timing, metrics.values()), None)
        if timing is None or len(timing.runs) < 2:
            continue
        first = {tuple(run): index for index, run in reversed(list(enumerate(timing.runs)))}
        size = len(timing.runs)
        kept = [
            index
            for index, run in enumerate(timing.runs)
            if first[tuple(run)] == index or not _is_telling(run)
        ]
        twins = (each.means for each in metrics.values() if each.means)
        for sample in (*metrics.values(), *twins) if len(kept) < size else ():
            if len(sample.runs) == size:
                sample.runs = [sample.runs[index] for index in kept]
                sample.iterations = sample.iterations * len(kept) // size


def sums_up(summary: Sample, whole: Sample) -> bool:
    """Whether one is only the mean of the other, as where a harness wrote one run in two formats."""
    if not (summary.summary and len(summary.values) == 1 < len(whole.values) and not whole.summary):
        return False
    return math.isclose(summary.values[0], statistics.fmean(whole.values), rel_tol=1e-6)


def _is_telling(run: list[float]) -> bool:
    digits = (f"{value:.11e}".partition("e")[0].replace(".", "").strip("-0") for value in set(run[:100]))
    return sum(map(len, digits)) >= _TELLING_DIGITS
