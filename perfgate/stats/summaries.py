"""Two samples that were measured apart, reduced to what a decision needs."""

import math
import statistics
from collections.abc import Callable
from typing import Literal, NamedTuple

from perfgate.model.samples import Sample
from perfgate.stats.estimates import Estimate, trimmed_mean

_MOST_PROCESSES = 60
_BATCHES = 20
"""Values of one process drift together, so it counts as at most this many batches of them."""
_MOST_SUMMARISED = 100
"""The same for a summary, which does not show the drift."""
_TRIM = 0.1
_FEWEST_TO_SEE_STEPS = 10
_COARSE_STEP = 0.05
"""As a part of the median."""


class SampleSummary(NamedTuple):
    typical: float
    """The median or the mean, in the metric's unit."""
    estimate: Estimate
    points: list[float]
    """The values that the test treats as independent. Empty if the harness saved only a summary."""
    processes: int
    samples: int
    """The values that the harness measured, kept or not."""

    @property
    def process_variance(self) -> float:
        """How much one process differs from the next, as far as this side shows it."""
        return self.estimate.error**2 * self.processes


class SummaryPair(NamedTuple):
    """`change` and the sides' estimates are logarithms, or else multiples of `scale`."""

    base: SampleSummary
    head: SampleSummary
    change: float
    scale: float | None
    estimator: Literal["mean", "median"]

    @property
    def difference(self) -> Estimate:
        """Welch's. A side with one process borrows the other's spread between processes."""
        fewer, more = sorted((self.base, self.head), key=lambda side: side.processes)
        borrowed = more.process_variance if fewer.processes == 1 < more.processes else 0
        terms = (
            (fewer.estimate.error**2, fewer.estimate.freedom),
            (more.estimate.error**2 + borrowed, more.estimate.freedom),
        )
        total = sum(variance for variance, _ in terms)
        shares = sum((variance / total) ** 2 / freedom for variance, freedom in terms) if total else 1
        centre = self.head.estimate.centre - self.base.estimate.centre
        return Estimate(centre, math.sqrt(total), round(1 / shares, 1) if math.isfinite(total) else 1)


def summarise(base: Sample, head: Sample, *, linear: bool = False) -> SummaryPair:
    """Both sides get one estimator: the median, unless one kept only its mean, or had a coarse clock."""
    by_mean = any(
        each.summary.statistic == "mean" and each.summary.count > 1 if each.summary else is_coarse(each)
        for each in (base, head)
    )
    if by_mean:
        base, head = base.means or base, head.means or head
    average: Callable[[list[float]], float] = statistics.fmean if by_mean else statistics.median
    values = base.values, head.values
    before, after = map(average, values)
    scale = None
    if linear or min(map(min, values)) <= 0:
        scale = max(abs(before), abs(after)) or max(map(abs, values[0] + values[1])) or 1.0

    def scaled(value: float) -> float:
        return math.log(value) if scale is None else max(-1e100, min(value / scale, 1e100))

    return SummaryPair(
        _summary(base, before, average, scaled, scale or before),
        _summary(head, after, average, scaled, scale or after),
        scaled(after) - scaled(before),
        scale,
        "mean" if by_mean else "median",
    )


def is_coarse(sample: Sample) -> bool:
    """Whether its times take so few values that the median cannot follow a change."""
    values = sample.values if sample.unit == "s" else []
    if len(values) < _FEWEST_TO_SEE_STEPS:
        return False
    middle = statistics.median_low(values)
    step = min((abs(value - middle) for value in values if value != middle), default=0)
    return (
        values.count(middle) > len(values) / 3
        and _COARSE_STEP * middle < step
        and (not middle or step <= 1.001 * middle)
    )


def _summary(
    sample: Sample,
    typical: float,
    average: Callable[[list[float]], float],
    scaled: Callable[[float], float],
    scale: float,
) -> SampleSummary:
    processes, summary = len(sample.runs), sample.summary
    count = sum(map(len, sample.runs))
    if summary and (summary.deviation is not None or processes > 1):
        count *= summary.count
    if summary and summary.deviation is not None and sum(map(len, sample.runs)) == 1:
        size = min(summary.count, _MOST_SUMMARISED)
        error = min(summary.deviation / scale, 1e100) / math.sqrt(size)
        return SampleSummary(typical, Estimate(scaled(typical), error, max(size - 1, 1)), [], 1, count)
    if processes > 1:
        points = _in_batches([average(run) for run in sample.runs], _MOST_PROCESSES, average)
    else:
        points = _in_batches(sample.runs[0], _BATCHES, average)
    points = [scaled(point) for point in points]
    return SampleSummary(typical, trimmed_mean(points, _TRIM), points, processes, count)


def _in_batches(values: list[float], most: int, average: Callable[[list[float]], float]) -> list[float]:
    size = len(values)
    if size <= most:
        return values
    return [average(values[size * index // most : size * (index + 1) // most]) for index in range(most)]
