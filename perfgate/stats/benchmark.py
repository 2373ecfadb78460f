"""The decision on a whole benchmark, and what to sample next."""

import statistics
from collections.abc import Mapping

from perfgate.model.config import Policy
from perfgate.model.results import Series
from perfgate.stats.sequential import Finding, Question, compare

MEMORY_FLOOR = 2**20
"""Allocators take memory in steps of about this size."""
CPU_FLOOR = 0.25
"""CPU time counts as at least this part of wall time: the CPU that a sleep uses is all noise."""


def gated(series: Mapping[str, Series], policy: Policy) -> list[str]:
    """The metrics that judge a benchmark. One with a single metric, such as `track_`, always has it."""
    return [metric for metric in series if metric in policy.requested] or list(series)


def judge(series: Mapping[str, Series], policy: Policy, alpha: float) -> dict[str, Finding]:
    findings = {}
    metrics = [metric for metric in gated(series, policy) if series[metric].groups]
    for metric in metrics:
        question = Question(
            threshold=_threshold(metric, series, policy),
            alpha=alpha / len(metrics),
            higher_is_better=series[metric].higher_is_better
            or (metric == "value" and policy.higher_is_better),
            # Wall time sees every spike that CPU time sees.
            has_tail=metric == "time" or (metric == "cpu" and "time" not in metrics),
        )
        findings[metric] = compare(series[metric].groups, question)
        findings[metric].comparison.unit = series[metric].unit
    return findings


def _threshold(metric: str, series: Mapping[str, Series], policy: Policy) -> float:
    def typical(name: str) -> float:
        # From the first processes only, so that later looks ask the same question.
        return statistics.median(base for group in series[name].groups[:6] for base, _ in group)

    threshold, level = policy.thresholds.get(metric, policy.thresholds["value"]), typical(metric)
    if metric == "memory" and level > 0:
        return max(threshold, MEMORY_FLOOR / level)
    if metric == "cpu" and level > 0 and "time" in series:
        return threshold * max(1, CPU_FLOOR * typical("time") / level)
    return threshold


def is_settled(findings: Mapping[str, Finding]) -> bool:
    """Whether sampling can stop. After a regression, the other metrics get only a short while more."""
    regressed = [each.comparison for each in findings.values() if each.comparison.outcome == "regressed"]
    waiting = [each for each in findings.values() if not each.settled]
    if regressed:
        return all(
            each.tail_open or each.comparison.processes >= 2 * regressed[0].processes for each in waiting
        )
    return not waiting
