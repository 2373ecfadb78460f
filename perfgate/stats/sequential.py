"""The decision on one metric, from pairs that arrive a process at a time."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from perfgate.model.report import MOVED, Comparison, Outcome
from perfgate.model.results import Group
from perfgate.stats import tail
from perfgate.stats.estimates import Estimate, chance_of_at_least, log_ratio, trimmed_mean

FALSE_ALARM_RATE = 0.01
"""For a whole check. Callers divide it among shards, benchmarks and metrics."""
LOOKS = (6, 8, 10, 12, 14, 16, 20, 26, 36, 44, 54, 68, 90, 120, 160, 220, 300, 400)
"""The interim analyses: the numbers of processes a side at which the test may stop."""
PAIRS_TO_CLEAR_TAIL = 36

_TAIL_SHARE = 0.25
_EARLY_MISS_RISKS = (0.5 ** LOOKS[0], 0.007, 0.005, 0.003)
"""The first is the chance that every process falls short of the true change."""
_LATER_MISS_RISK = (0.045 - sum(_EARLY_MISS_RISKS)) / (len(LOOKS) + 1 - len(_EARLY_MISS_RISKS))
_IMPROVEMENT_RISK = 0.001
"""At each look. An improvement fails no check, so it need not be as sure as a regression."""
_CHANCE_AGREEMENT = 0.3
"""The chance that tied or two-mode noise favours one side by the same step; 0.25 at worst for two modes."""


class PairedCriteria(NamedTuple):
    threshold: float
    alpha: float
    """The chance of a false alarm that this metric may spend."""
    higher_is_better: bool = False
    has_tail: bool = True
    open_until: int = 0
    """The looks up to this many processes are known to have settled nothing."""


class MetricDecision(NamedTuple):
    comparison: Comparison
    settled: bool
    """More samples are not needed."""
    leaning: bool = False
    """Undecided, and worse than half the threshold so far."""
    pairs_for_the_tail: int = 0
    """Where only the slow tail is still in criteria, the fewest further pairs that could clear it."""


def processes_needed(alpha: float) -> int:
    """The fewest processes a side that can show a regression."""
    return next(size for size in LOOKS if _CHANCE_AGREEMENT**size <= alpha / 4)


def _miss_risk(processes: int) -> float:
    """What one look may add to the chance of a miss. Most benchmarks end early, so those looks get more."""
    return dict(zip(LOOKS, _EARLY_MISS_RISKS, strict=False)).get(processes, _LATER_MISS_RISK)


def compare(groups: Sequence[Group], question: PairedCriteria) -> MetricDecision:
    """Judge the samples as of the first look that settled them, or else as they stand."""
    for size in LOOKS:
        if question.open_until < size < len(groups) and (decision := _look(groups[:size], question)).settled:
            return decision
    return _look(groups, question)


def _look(groups: Sequence[Group], criteria: PairedCriteria) -> MetricDecision:
    sign = -1 if criteria.higher_is_better else 1
    ratios = [[sign * log_ratio(*pair) for pair in group] for group in groups]
    values = [trimmed_mean(group).centre if len(group) > 4 else statistics.median(group) for group in ratios]
    estimate = trimmed_mean(values)
    # The budget may end between two looks, which makes one more.
    risk = criteria.alpha * (1 - _TAIL_SHARE) / (len(LOOKS) + 1)
    outcome, bounds = _typical_outcome(values, estimate.centre, criteria, risk)
    low, high = sorted(sign * end for end in bounds)
    pairs = [pair for group in groups for pair in group]
    comparison = Comparison(
        base=statistics.median(base for base, _ in pairs),
        head=statistics.median(head for _, head in pairs),
        change=math.expm1(sign * estimate.centre),
        low=_as_change(low),
        high=_as_change(high),
        outcome=outcome,
        threshold=criteria.threshold,
        pairs=len(pairs),
        processes=len(groups),
        higher_is_better=criteria.higher_is_better,
    )
    if outcome in MOVED:
        lower, upper = sorted(sign * end for end in estimate.bounds(0.025))
        comparison.likely = math.expm1(max(lower, low)), math.expm1(min(upper, high, 700))
    if outcome == "inconclusive":
        comparison.note = _why_undecided(len(groups), criteria)
        return MetricDecision(comparison, False, leaning=estimate.centre > math.log1p(criteria.threshold / 2))
    if outcome == "regressed" or not criteria.has_tail:
        return MetricDecision(comparison, True)
    return _with_tail(comparison, groups, tail.examine(ratios, criteria.threshold), criteria)


def _strict_bounds(values: list[float], risk: float) -> tuple[float, float]:
    """The wider of two trimmings. One alone is too sure when it happens to cut off a whole mode."""
    lows, highs = zip(*(trimmed_mean(values, trim).bounds(risk) for trim in (0.1, 0.2)), strict=True)
    return min(lows), max(highs)


def _typical_outcome(
    values: list[float], centre: float, criteria: PairedCriteria, risk: float
) -> tuple[Outcome, tuple[float, float]]:
    """With the interval that decided."""
    half, whole = (math.log1p(criteria.threshold * factor) for factor in (0.5, 1))
    strict = low, high = _strict_bounds(values, max(risk, _IMPROVEMENT_RISK) if centre < -whole else risk)
    if len(values) < LOOKS[0]:
        return "inconclusive", strict
    if centre > whole:
        sure = low > half and _passes_sign_test([value > half for value in values], criteria.alpha / 4)
        return "regressed" if sure else "inconclusive", strict
    if centre < -whole:
        if high < -half and _passes_sign_test([value < -half for value in values], criteria.alpha / 4):
            return "improved", strict
        if len(values) < PAIRS_TO_CLEAR_TAIL:
            return "inconclusive", strict
    # The risk of a miss is spent at every look, so what an earlier one showed still counts.
    for size in (len(values), *(size for size in LOOKS if size < len(values))):
        if bounds := _bounds_under_double(values[:size], criteria.threshold):
            return "unchanged", (min(bounds[0], centre), max(bounds[1], centre))
    return "inconclusive", strict


def _bounds_under_double(values: list[float], threshold: float) -> tuple[float, float] | None:
    """An interval that rules out a change of twice the threshold, if these processes give one."""
    estimate, double = trimmed_mean(values), math.log1p(2 * threshold)
    # Six values tell little of their variance, so their range is the tighter interval.
    bounds = (
        (min(values), max(values)) if len(values) == LOOKS[0] else estimate.bounds(_miss_risk(len(values)))
    )
    is_small = estimate.centre <= math.log1p(threshold) and bounds[1] < double
    return bounds if is_small and _passes_sign_test([value < double for value in values], 0.01) else None


def _passes_sign_test(agreeing: list[bool], chance: float) -> bool:
    """Ties leave no variance, so an interval alone would be sure after a few draws that agree by chance."""
    return chance_of_at_least(sum(agreeing), len(agreeing), _CHANCE_AGREEMENT) <= chance


def _with_tail(
    typical: Comparison, groups: Sequence[Group], found: tail.Tail, criteria: PairedCriteria
) -> MetricDecision:
    totals = [
        (math.fsum(base for base, _ in group), math.fsum(head for _, head in group)) for group in groups
    ]
    base, head = (math.fsum(side) for side in zip(*totals, strict=True))
    mean_is_worse = base > 0 and head / base - 1 > criteria.threshold
    spikes = found.spikes
    seen = f"{spikes.head} of {spikes.pairs} runs were far slower at head, and {spikes.base} at base"
    if mean_is_worse and found.evidence >= 1 / (criteria.alpha * _TAIL_SHARE):
        ratio, size = head / base, len(groups)
        residuals = math.fsum((after - ratio * before) ** 2 for before, after in totals)
        mean = Estimate(ratio - 1, math.sqrt(residuals * size / (size - 1)) / base, size - 1)
        typical.base, typical.head, typical.change = base / spikes.pairs, head / spikes.pairs, mean.centre
        typical.low, typical.high = mean.bounds(0.025)
        typical.estimator, typical.likely = "mean", None
        typical.outcome, typical.note = "regressed", f"slow tail: {seen}; the values are means"
        return MetricDecision(typical, True)
    if not found.pairs_missing or (typical.outcome == "improved" and spikes.head <= spikes.base):
        return MetricDecision(typical, True)
    leaning = mean_is_worse and found.evidence > 3
    if leaning:
        typical.outcome, typical.note = "inconclusive", f"the budget ran out on a slow tail: {seen}"
    else:
        typical.note = f"the budget ran out after {spikes.pairs} pairs, too few to rule out rare slow runs"
    return MetricDecision(typical, False, leaning=leaning, pairs_for_the_tail=found.pairs_missing)


def _why_undecided(processes: int, criteria: PairedCriteria) -> str:
    needed = processes_needed(criteria.alpha)
    if processes < needed:
        return f"the budget ran out with {processes} of the {needed} processes a side that a decision needs"
    return f"the budget ran out after {processes} processes a side, with the interval still too wide"


def _as_change(log_value: float) -> float | None:
    return math.expm1(log_value) if abs(log_value) < 30 else None
