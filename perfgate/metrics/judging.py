"""The decision on each metric of a benchmark, from its pairs."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from perfgate.metrics import PRIMARY, metric_named
from perfgate.model.config import Policy
from perfgate.model.report import Comparison
from perfgate.model.results import Group, Series
from perfgate.stats.estimates import log_ratio, trimmed_mean
from perfgate.stats.sequential import MetricDecision, PairedCriteria, compare
from perfgate.workspace.readings import Reading

_TINY = 1e-9
_NOISY_ERROR = 0.6
"""The standard error of one process's change, in thresholds, above which it makes more pairs."""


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
    decisions = {}
    metrics = [metric for metric in gated(series, policy) if series[metric].groups]
    earlier = earlier if earlier and list(earlier) == metrics else {}
    for metric in metrics:
        measured, last = series[metric], earlier.get(metric)
        if last and last.settled:
            decisions[metric] = last
            continue
        share, amount = _threshold(metric, series, policy)
        criteria = PairedCriteria(
            threshold=share,
            alpha=alpha / len(metrics),
            higher_is_better=policy.is_higher_better(metric, measured.unit, measured.higher_is_better),
            has_tail=metric_named(metric).has_slow_tail(metrics),
            open_until=last.comparison.processes if last else 0,
        )
        is_absolute = amount > share * abs(_baseline(measured))
        decisions[metric] = (
            _by_amount(measured, criteria, amount) if is_absolute else compare(measured.groups, criteria)
        )
        decisions[metric].comparison.unit = measured.unit
    return decisions


def _baseline(series: Series) -> float:
    # From the first processes only, so that later looks ask the same question.
    return statistics.median(base for group in series.groups[:6] for base, _ in group)


def _threshold(metric: str, series: Mapping[str, Series], policy: Policy) -> tuple[float, float]:
    share, amount = policy.threshold_of(metric, series[metric].unit)
    baselines = {name: _baseline(each) for name, each in series.items() if each.groups}
    if baselines[metric] > 0 and not amount:
        share = max(share, metric_named(metric).noise_floor / baselines[metric])
    return share * metric_named(metric).threshold_factor(baselines), amount


def _by_amount(series: Series, criteria: PairedCriteria, amount: float) -> MetricDecision:
    """Judge differences with the test for ratios, which near 1 are differences. This works from zero too."""
    baseline, unit = _baseline(series), amount / _TINY
    groups = [[(1.0, 1 + (head - base) / unit) for base, head in group] for group in series.groups]
    # A change of exactly the amount must not exceed it by rounding.
    decision = compare(groups, criteria._replace(threshold=_TINY * 1.0001))
    found = decision.comparison
    typical = statistics.fmean if found.estimator == "mean" else statistics.median
    pairs = [pair for group in series.groups[: found.processes] for pair in group]
    found.base, found.head = (typical(side) for side in zip(*pairs, strict=True))
    likely, found.likely = found.likely, None
    if baseline > 0:
        found.change, found.threshold = found.change * unit / baseline, amount / baseline
        found.low, found.high = (
            None if end is None else end * unit / baseline for end in (found.low, found.high)
        )
        if found.low is not None and all(head >= 0 for _, head in pairs):
            found.low = max(found.low, -1.0)
        if likely and found.low is not None:
            found.likely = max(likely[0] * unit / baseline, found.low), likely[1] * unit / baseline
    else:
        found.change, found.low, found.high = math.expm1(log_ratio(found.base, found.head)), None, None
        found.threshold = criteria.threshold
    return decision


class MetricRule(NamedTuple):
    """The stopping rule of a check: a benchmark's metrics, judged by its policy."""

    policy: Policy

    def counted(self, metric: str, pairs: Group) -> Group:
        return pairs[-1:] if metric_named(metric).is_peak else pairs

    def typical_change(self, series: Mapping[str, Series], metric: str, pairs: Group) -> float:
        share, amount = _threshold(metric, series, self.policy)
        measured = series[metric]
        sign = -1 if self.policy.is_higher_better(metric, measured.unit, measured.higher_is_better) else 1
        return statistics.median(
            sign * (head - base) / (max(share * abs(base), amount) or _TINY**2) for base, head in pairs
        )

    def is_noisy(self, series: Mapping[str, Series], pairs: Sequence[tuple[Reading, Reading]]) -> bool:
        name = PRIMARY.name
        times = [(base[name], head[name]) for base, head in pairs if name in base and name in head]
        if not (times and name in self.gated(series)):
            return False
        share, amount = self.policy.threshold_of(name, series[name].unit)
        baseline = statistics.median(base for base, _ in times)
        threshold = max(share, amount / baseline if baseline > 0 else 0)
        return trimmed_mean([log_ratio(*pair) for pair in times]).error > _NOISY_ERROR * threshold

    def gated(self, series: Mapping[str, Series]) -> list[str]:
        return gated(series, self.policy)

    def needs_many_pairs(self, series: Mapping[str, Series]) -> bool:
        return PRIMARY.name in series

    def judge(
        self, series: Mapping[str, Series], alpha: float, earlier: Mapping[str, MetricDecision]
    ) -> dict[str, MetricDecision]:
        return judge(series, self.policy, alpha, earlier)


def accept_screen(comparison: Comparison, series: Series) -> None:
    """A screen has too few processes for an interval, so the range of their medians stands for one."""
    if comparison.outcome == "inconclusive":
        changes = [
            math.expm1(statistics.median(log_ratio(*pair) for pair in group)) for group in series.groups
        ]
        changes.append(comparison.change)
        comparison.outcome, comparison.low, comparison.high = "unchanged", min(changes), max(changes)
    if comparison.outcome == "unchanged":
        comparison.note = None  # The count of its work stands for the test of rare slow runs.
