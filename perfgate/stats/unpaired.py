"""The decision on one metric, from two samples that were measured apart."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from perfgate.model.report import Comparison, Outcome
from perfgate.model.samples import Sample
from perfgate.stats.estimates import Estimate, chance_of_at_least, log_ratio
from perfgate.stats.ranks import shift_bounds
from perfgate.stats.summaries import SummaryPair

FEWEST_VALUES = 5
"""With four a side, chance alone puts all of one side above all of the other once in 70 tries."""
USUAL_PROCESS_DEVIATION = 0.01
"""The typical relative deviation between two processes of one program, beyond the noise within each."""

_MISS_RISK = 0.04
_LEAST_POOLED_MARGIN = 0.2
_PROCESS_FREEDOM = 4
"""Variation between processes has heavy tails, as Student's t with this many degrees of freedom does."""
_ERRATIC_FREEDOM = 2
_BENCHMARKS_TO_ESTIMATE_DEVIATION = 20
_DEVIATION_FACTOR_RANGE = (0.25, 3)
_SIZES = (3, 4, 5, 6, 8, 10, 15, 20, 30, 50, 100, 200, 500, 1000)


class UnpairedCriteria(NamedTuple):
    share: float
    """The threshold as a part of base."""
    amount: float
    """The threshold in the metric's unit. The larger of the two holds."""
    alpha: float
    """The chance of a false alarm that this metric may spend."""
    process_deviation: float
    """The standard deviation between processes to allow for."""
    process_alpha: float
    """The whole benchmark's alpha, since an outlying process moves all its metrics at once."""
    higher_is_better: bool = False
    exact: bool = False
    erratic: bool = False


def process_deviation_factor(found: Sequence[SummaryPair]) -> float:
    """The deviation between processes in one metric of a comparison, as a multiple of the usual one.

    One process cannot show how it differs from the next, but many benchmarks together do. Real changes
    among them must not count, so only the quarter that moved least is looked at.
    """
    single_process = [each for each in found if min(each.base.processes, each.head.processes) == 1]
    single_process = [each for each in single_process if math.isfinite(each.difference.error)]
    if len(single_process) < _BENCHMARKS_TO_ESTIMATE_DEVIATION:
        return 1
    changes = [each.change for each in single_process]
    quartile = min(
        sorted(abs(change - centre) for change in changes)[len(changes) // 4]
        for centre in (0, statistics.median(changes))
    )
    spread = quartile / statistics.NormalDist().inv_cdf(0.625)
    explained = statistics.median(each.difference.error for each in single_process)
    factor = math.sqrt(max(spread**2 - explained**2, 0)) / USUAL_PROCESS_DEVIATION
    return min(max(factor, _DEVIATION_FACTOR_RANGE[0]), _DEVIATION_FACTOR_RANGE[1])


def compare(pair: SummaryPair, criteria: UnpairedCriteria) -> Comparison:
    base, head = pair.base, pair.head
    comparison = Comparison(
        base=base.typical,
        head=head.typical,
        change=head.typical / base.typical - 1
        if base.typical > 1e-100
        else math.expm1(log_ratio(min(base.typical, 0), head.typical)),
        outcome="inconclusive",
        threshold=max(
            criteria.share, criteria.amount / abs(base.typical) if abs(base.typical) > 1e-100 else 0
        ),
        pairs=0,
        processes=min(base.processes, head.processes),
        samples=(base.samples, head.samples),
        estimator=pair.estimator,
        higher_is_better=criteria.higher_is_better,
    )
    if min(base.samples, head.samples) < FEWEST_VALUES and not criteria.exact:
        comparison.needed = FEWEST_VALUES
        comparison.note = (
            f"too few samples, {base.samples:,} at base and {head.samples:,} at head: "
            f"at least {FEWEST_VALUES} a side are needed"
        )
        return comparison
    comparison.outcome, bounds = _decide(pair, criteria)
    comparison.low, comparison.high = (_as_change(pair, end) for end in bounds)
    if comparison.outcome == "inconclusive":
        comparison.needed = _processes_needed(pair, criteria)
        more = f"about {comparison.needed:,}" if comparison.needed else f"over {_SIZES[-1]:,}"
        comparison.note = f"the interval is too wide: {more} processes a side are needed"
    return comparison


def _limits(pair: SummaryPair, criteria: UnpairedCriteria) -> tuple[float, float, float]:
    """Half the threshold, the threshold and twice it, on the scale of the change."""
    if pair.scale is None:
        half, whole, double = (math.log1p(criteria.share * factor) for factor in (0.5, 1, 2))
    else:
        # From zero, any change is a large part of where it ends.
        size = abs(pair.base.typical) or (0 if criteria.amount else pair.scale)
        whole = max(criteria.share * size, criteria.amount) / pair.scale
        half, double = whole / 2, whole * 2
    return half, whole * (1 + 1e-9), double


def _decide(pair: SummaryPair, criteria: UnpairedCriteria) -> tuple[Outcome, tuple[float, float]]:
    half, whole, double = _limits(pair, criteria)
    sign = -1 if criteria.higher_is_better else 1
    change = sign * pair.change
    if abs(change) > whole:
        bounds = _bounds(pair, criteria, criteria.alpha, criteria.process_alpha)
        best, worst = sorted(sign * end for end in bounds)
        if change > 0:
            return "regressed" if best > half else "inconclusive", bounds
        if worst < -half:
            return "improved", bounds
    bounds = _bounds(pair, criteria, _MISS_RISK, _MISS_RISK)
    return "unchanged" if max(sign * end for end in bounds) < double else "inconclusive", bounds


def _bounds(
    pair: SummaryPair, criteria: UnpairedCriteria, risk: float, process_risk: float
) -> tuple[float, float]:
    """The tighter of two intervals that share the risk, widened for variance between processes.

    Ranks are not thrown by outliers. Student's t can decide from fewer values.
    """
    base, head, change = pair.base, pair.head, pair.change
    if criteria.exact:
        return change, change
    low, high = _student_bounds(pair, risk / 2)
    if (base.processes > 1) == (head.processes > 1):
        by_ranks = shift_bounds(base.points, head.points, risk / 2)
        low, high = max(low, by_ranks[0]), min(high, by_ranks[1])
    margin = _process_margin(criteria, process_risk, base.processes, head.processes)
    return change - math.hypot(max(change - low, 0), margin), change + math.hypot(
        max(high - change, 0), margin
    )


def _student_bounds(pair: SummaryPair, risk: float) -> tuple[float, float]:
    difference, sides = pair.difference, (pair.base, pair.head)
    margin = difference._replace(centre=0).bounds(risk)[1]
    if len({(side.processes, side.estimate.freedom) for side in sides}) == 1:
        # Unchanged code has one variance, so equal samples may pool theirs. With three values a side that
        # decides far more, but processes that fall into two modes fool it about small changes.
        pooled = Estimate(0, difference.error, 2 * pair.base.estimate.freedom).bounds(risk)[1]
        margin = min(margin, max(pooled, _LEAST_POOLED_MARGIN))
    return difference.centre - margin, difference.centre + margin


def _process_margin(criteria: UnpairedCriteria, risk: float, *processes: int) -> float:
    # Several processes show their own spread, so little needs adding.
    size = criteria.process_deviation * math.sqrt(sum(1 / each**2 for each in processes) / len(processes))
    freedom = _ERRATIC_FREEDOM if criteria.erratic and min(processes) == 1 else _PROCESS_FREEDOM
    return Estimate(0, size, freedom).bounds(risk)[1]


def _processes_needed(pair: SummaryPair, criteria: UnpairedCriteria) -> int | None:
    """An estimate, which takes the change and the spread to stay as they are."""
    half, whole, double = _limits(pair, criteria)
    change = -pair.change if criteria.higher_is_better else pair.change
    room, risk = (change - half, criteria.alpha) if change > whole else (double - change, _MISS_RISK)
    variance = pair.base.process_variance + pair.head.process_variance + criteria.process_deviation**2
    for size in _SIZES:
        margin = Estimate(0, math.sqrt(variance / size), 1.5 * (size - 1)).bounds(risk / 2)[1]
        is_more = size > min(pair.base.processes, pair.head.processes)
        if is_more and math.hypot(margin, _process_margin(criteria, risk, size)) < room:
            return size
    return None


def _as_change(pair: SummaryPair, bound: float) -> float | None:
    if pair.scale is None:
        return math.expm1(bound) if abs(bound) < 30 else None
    return (
        bound * pair.scale / pair.base.typical
        if pair.base.typical > 1e-100 and math.isfinite(bound)
        else None
    )


def slow_tail(base: Sample, head: Sample, threshold: float) -> str | None:
    """A note if head has many more slow processes than base, to which a median is blind."""
    if min(len(base.runs), len(head.runs)) < FEWEST_VALUES:
        return None
    before, after = ([statistics.median(run) for run in sample.runs] for sample in (base, head))
    if statistics.fmean(after) <= statistics.fmean(before) * (1 + threshold):
        return None
    cut = statistics.median(before) * (1 + 5 * threshold)
    slow_before, slow_after = (sum(value > cut for value in side) for side in (before, after))
    trials, share = slow_before + slow_after, len(after) / (len(before) + len(after))
    if not slow_after or chance_of_at_least(slow_after, trials, share) > 0.05:
        return None
    return (
        f"slow tail: the typical run is no slower, but {slow_after:,} of {len(after):,} were far slower "
        f"at head, and {slow_before:,} of {len(before):,} at base"
    )
