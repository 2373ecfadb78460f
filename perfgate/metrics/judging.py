"""The decision on a whole benchmark, and what to sample next."""

import math
import statistics
from collections.abc import Mapping

from perfgate.model.config import Policy
from perfgate.model.results import Series
from perfgate.stats.estimates import log_ratio
from perfgate.stats.sequential import MetricDecision, PairedCriteria, compare

MEMORY_FLOOR = 2**20
"""Allocators take memory in steps of about this size."""
CPU_FLOOR = 0.25
"""CPU time counts as at least this part of wall time: the CPU that a sleep uses is all noise."""
_TINY = 1e-9


def gated(series: Mapping[str, Series], policy: Policy) -> list[str]:
    """The metrics that judge a benchmark. One with a single metric, such as `track_`, always has it."""
    return [metric for metric in series if metric in policy.requested] or list(series)


def judge(
    series: Mapping[str, Series],
    policy: Policy,
    alpha: float,
    earlier: Mapping[str, MetricDecision] | None = None,
) -> dict[str, MetricDecision]:
    """`earlier` is the answer at the last look, which spares repeating the looks until then."""
    findings = {}
    metrics = [metric for metric in gated(series, policy) if series[metric].groups]
    earlier = earlier if earlier and list(earlier) == metrics else {}
    for metric in metrics:
        measured, last = series[metric], earlier.get(metric)
        if last and last.settled:
            findings[metric] = last
            continue
        share, amount = _threshold(metric, series, policy)
        question = PairedCriteria(
            threshold=share,
            alpha=alpha / len(metrics),
            higher_is_better=policy.is_higher_better(metric, measured.unit, measured.higher_is_better),
            # Wall time sees every spike that CPU time sees.
            has_tail=metric == "time" or (metric == "cpu" and "time" not in metrics),
            open_until=last.comparison.processes if last else 0,
        )
        is_absolute = amount > share * abs(_level(measured))
        findings[metric] = (
            _by_amount(measured, question, amount) if is_absolute else compare(measured.groups, question)
        )
        findings[metric].comparison.unit = measured.unit
    return findings


def _level(series: Series) -> float:
    # From the first processes only, so that later looks ask the same question.
    return statistics.median(base for group in series.groups[:6] for base, _ in group)


def _threshold(metric: str, series: Mapping[str, Series], policy: Policy) -> tuple[float, float]:
    share, amount = policy.threshold_of(metric, series[metric].unit)
    level = _level(series[metric])
    if metric == "memory" and level > 0 and not amount:
        share = max(share, MEMORY_FLOOR / level)
    if metric == "cpu" and "time" in series and series["time"].groups:
        share *= cpu_leeway(level, _level(series["time"]))
    return share, amount


def cpu_leeway(cpu: float, time: float) -> float:
    """By how much the threshold of CPU time grows for a benchmark that mostly waits."""
    return max(1, CPU_FLOOR * time / cpu) if cpu > 0 else 1


def _by_amount(series: Series, question: PairedCriteria, amount: float) -> MetricDecision:
    """Judge differences with the test for ratios, which near 1 are differences. This works from zero too."""
    level, unit = _level(series), amount / _TINY
    groups = [[(1.0, 1 + (head - base) / unit) for base, head in group] for group in series.groups]
    # A change of exactly the amount must not exceed it by rounding.
    finding = compare(groups, question._replace(threshold=_TINY * 1.0001))
    found = finding.comparison
    typical = statistics.fmean if found.estimator == "mean" else statistics.median
    pairs = [pair for group in series.groups[: found.processes] for pair in group]
    found.base, found.head = (typical(side) for side in zip(*pairs, strict=True))
    if level > 0:
        found.change, found.threshold = found.change * unit / level, amount / level
        found.low, found.high = (
            None if end is None else end * unit / level for end in (found.low, found.high)
        )
    else:
        found.change, found.low, found.high = math.expm1(log_ratio(found.base, found.head)), None, None
        found.threshold = question.threshold
    return finding


def is_settled(findings: Mapping[str, MetricDecision]) -> bool:
    """Whether sampling can stop. After a regression, the other metrics get only a short while more."""
    regressed = [each.comparison for each in findings.values() if each.comparison.outcome == "regressed"]
    waiting = [each for each in findings.values() if not each.settled]
    if regressed:
        return all(
            each.pairs_for_the_tail or each.comparison.processes >= 2 * regressed[0].processes
            for each in waiting
        )
    return not waiting
