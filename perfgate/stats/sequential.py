"""The decision on one metric, from pairs that arrive a process at a time."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from perfgate.model.report import Comparison, Outcome
from perfgate.model.results import Group
from perfgate.stats import tail
from perfgate.stats.estimates import Estimate, chance_of_at_least, log_ratio, trimmed_mean

FALSE_ALARM_RATE = 0.01
"""For a whole check. Callers divide it among shards, benchmarks and metrics."""
LOOKS = (6, 8, 10, 13, 16, 20, 26, 36, 44, 54, 68, 90, 120, 160, 220, 300, 400)
"""The numbers of processes a side at which the data may decide."""
PAIRS_TO_CLEAR_TAIL = 36

_TAIL_SHARE = 0.25
_EARLY_MISS_RISKS = (0.008, 0.006, 0.004)
_LATER_MISS_RISK = (0.04 - sum(_EARLY_MISS_RISKS)) / (len(LOOKS) + 1 - len(_EARLY_MISS_RISKS))
_LUCKY_PROCESS = 0.3
"""The chance that tied or two-mode noise favours one side by the same step; 0.25 at worst for two modes."""


class Question(NamedTuple):
    threshold: float
    alpha: float
    """The chance of a false alarm that this metric may spend."""
    higher_is_better: bool = False
    has_tail: bool = True
    open_until: int = 0
    """The looks up to this many processes are known to have settled nothing."""


class Finding(NamedTuple):
    comparison: Comparison
    settled: bool
    """More samples are not needed."""
    leaning: bool = False
    """Undecided, and worse than half the threshold so far."""
    tail_open: bool = False
    """The typical run is unchanged, and the slow tail is still in question."""


def processes_needed(alpha: float) -> int:
    """The fewest processes a side that can show a regression."""
    return next(size for size in LOOKS if _LUCKY_PROCESS**size <= alpha / 4)


def _miss_risk(processes: int) -> float:
    """What one look may add to the chance of a miss. Most benchmarks end early, so those looks get more."""
    return dict(zip(LOOKS, _EARLY_MISS_RISKS, strict=False)).get(processes, _LATER_MISS_RISK)


def compare(groups: Sequence[Group], question: Question) -> Finding:
    """Judge the samples as of the first look that settled them, or else as they stand."""
    for size in LOOKS:
        if question.open_until < size < len(groups) and (finding := _look(groups[:size], question)).settled:
            return finding
    return _look(groups, question)


def _look(groups: Sequence[Group], question: Question) -> Finding:
    sign = -1 if question.higher_is_better else 1
    ratios = [[sign * log_ratio(*pair) for pair in group] for group in groups]
    values = [trimmed_mean(group).centre if len(group) > 4 else statistics.median(group) for group in ratios]
    estimate = trimmed_mean(values)
    # The budget may end between two looks, which makes one more.
    risk = question.alpha * (1 - _TAIL_SHARE) / (len(LOOKS) + 1)
    outcome = _typical_outcome(values, estimate, question, risk)
    is_unchanged = outcome == "unchanged"
    bounds = estimate.bounds(_miss_risk(len(values))) if is_unchanged else _strict_bounds(values, risk)
    low, high = sorted(sign * end for end in bounds)
    pairs = [pair for group in groups for pair in group]
    comparison = Comparison(
        base=statistics.median(base for base, _ in pairs),
        head=statistics.median(head for _, head in pairs),
        change=math.expm1(sign * estimate.centre),
        low=_as_change(low),
        high=_as_change(high),
        outcome=outcome,
        threshold=question.threshold,
        pairs=len(pairs),
        processes=len(groups),
        higher_is_better=question.higher_is_better,
    )
    if outcome == "inconclusive":
        comparison.note = _why_undecided(len(groups), question)
        return Finding(comparison, False, leaning=estimate.centre > math.log1p(question.threshold / 2))
    if outcome == "regressed" or not question.has_tail:
        return Finding(comparison, True)
    return _with_tail(comparison, groups, tail.examine(ratios, question.threshold), question)


def _strict_bounds(values: list[float], risk: float) -> tuple[float, float]:
    """The wider of two trimmings. One alone is too sure when it happens to cut off a whole mode."""
    lows, highs = zip(*(trimmed_mean(values, trim).bounds(risk) for trim in (0.1, 0.2)), strict=True)
    return min(lows), max(highs)


def _typical_outcome(values: list[float], estimate: Estimate, question: Question, risk: float) -> Outcome:
    if len(values) < LOOKS[0]:
        return "inconclusive"
    half, whole, double = (math.log1p(question.threshold * factor) for factor in (0.5, 1, 2))

    def beyond_luck(agreeing: int, chance: float) -> bool:
        # Ties leave no variance, so an interval alone would be sure of a few lucky draws.
        return chance_of_at_least(agreeing, len(values), _LUCKY_PROCESS) <= chance

    low, high = _strict_bounds(values, risk)
    if estimate.centre > whole:
        sure = low > half and beyond_luck(sum(value > half for value in values), question.alpha / 4)
        return "regressed" if sure else "inconclusive"
    if estimate.centre < -whole:
        if high < -half and beyond_luck(sum(value < -half for value in values), question.alpha / 4):
            return "improved"
        if len(values) < PAIRS_TO_CLEAR_TAIL:
            return "inconclusive"
    sure = estimate.bounds(_miss_risk(len(values)))[1] < double
    return "unchanged" if sure and beyond_luck(sum(v < double for v in values), 0.01) else "inconclusive"


def _with_tail(typical: Comparison, groups: Sequence[Group], found: tail.Tail, question: Question) -> Finding:
    totals = [
        (math.fsum(base for base, _ in group), math.fsum(head for _, head in group)) for group in groups
    ]
    base, head = (math.fsum(side) for side in zip(*totals, strict=True))
    mean_is_worse = base > 0 and head / base - 1 > question.threshold
    spikes = found.spikes
    seen = f"{spikes.head} of {spikes.pairs} runs were far slower at head, and {spikes.base} at base"
    if mean_is_worse and found.evidence >= 1 / (question.alpha * _TAIL_SHARE):
        ratio, size = head / base, len(groups)
        residuals = math.fsum((after - ratio * before) ** 2 for before, after in totals)
        mean = Estimate(ratio - 1, math.sqrt(residuals * size / (size - 1)) / base, size - 1)
        typical.base, typical.head, typical.change = base / spikes.pairs, head / spikes.pairs, mean.centre
        typical.low, typical.high = mean.bounds(0.025)
        typical.estimator = "mean"
        typical.outcome, typical.note = "regressed", f"slow tail: {seen}; the values are means"
        return Finding(typical, True)
    if found.cleared or (typical.outcome == "improved" and spikes.head <= spikes.base):
        return Finding(typical, True)
    leaning = mean_is_worse and found.evidence > 3
    if leaning:
        typical.outcome, typical.note = "inconclusive", f"the budget ran out on a slow tail: {seen}"
    else:
        typical.note = f"the budget ran out after {spikes.pairs} pairs, too few to rule out rare slow runs"
    return Finding(typical, False, leaning=leaning, tail_open=True)


def _why_undecided(processes: int, question: Question) -> str:
    needed = processes_needed(question.alpha)
    if processes < needed:
        return f"the budget ran out with {processes} of the {needed} processes a side that a decision needs"
    return f"the budget ran out after {processes} processes a side, with the interval still too wide"


def _as_change(log_value: float) -> float | None:
    return math.expm1(log_value) if abs(log_value) < 30 else None
