"""Where a series of values steps to a new level.

Windows of every size propose cuts. The weakest cut is then dropped, again and again, until each that is left
divides its two neighbours beyond chance. The tests are on ranks, so outliers and two modes are only noise.
"""

import heapq
import math
from bisect import bisect_left, insort
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import log_ndtr

from perfgate.history.steps import Values, locate, median, shift, spread

SHORTEST = 3
"""A level takes at least this many points."""
_RISK = 0.004
"""Divided by the number of points, it is the p-value that a cut must reach. A short series gets more."""
_PROPOSAL_Z = 2.9
_BEYOND_DRIFT = 2.5
"""In interquartile ranges. The two halves of a steady ramp are two apart."""


def find_steps(series: Sequence[float] | Values) -> list[int]:
    """The index of the first point of each new level. The values must be finite."""
    values = np.asarray(series, dtype=float)
    if len(values) < 2 * SHORTEST or values.min() == values.max():
        return []
    cuts = _pruned(values, _proposals(values), 1.0)
    # Only once: each real step that was dropped would pass for slow noise, and take others with it.
    if cuts and (inflation := _inflation(values, cuts)) > 1:
        cuts = _pruned(values, cuts, inflation)
    return _without_bursts(values, locate(values, cuts, SHORTEST))


def ranks(values: Values) -> Values:
    """From -0.5 to 0.5. Ties share their rank."""
    ordered = np.sort(values)
    twice = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return np.asarray(twice / (2 * len(values)) - 0.5)


def _z_scores(centred_ranks: Values) -> Values:
    """Wilcoxon's statistic for each cut of the last axis that leaves both sides long enough."""
    size = centred_ranks.shape[-1]
    left = np.arange(SHORTEST, size - SHORTEST + 1)
    sums = np.cumsum(centred_ranks, axis=-1)[..., SHORTEST - 1 : size - SHORTEST]
    return np.asarray(np.abs(sums) * size / np.sqrt(left * (size - left) * (size + 1) / 12))


def _proposals(values: Values) -> list[int]:
    found: list[tuple[float, int, int, int]] = []
    size = 16
    while size < 2 * len(values):
        width = min(size, len(values))
        starts = np.unique([*range(0, len(values) - width, width // 4), len(values) - width])
        scores = _z_scores(_row_ranks(sliding_window_view(values, width)[starts]))
        best, heights = scores.argmax(axis=1), scores.max(axis=1)
        found += [
            (-heights[row], int(starts[row] + best[row]) + SHORTEST, starts[row], starts[row] + width)
            for row in np.flatnonzero(heights > _PROPOSAL_Z)
        ]
        size *= 2
    cuts: list[int] = []
    for _, cut, start, end in [*sorted(found), *((0.0, each, each, each) for each in _jumps(values))]:
        # A window that holds a stronger cut only echoes it.
        above = bisect_left(cuts, min(start + 1, cut - SHORTEST + 1))
        if above == len(cuts) or cuts[above] >= max(end, cut + SHORTEST):
            insort(cuts, cut)
    return cuts


def _row_ranks(rows: Values) -> Values:
    # Ties are ranked from the left and from the right, which together give their mean rank.
    forwards = rows.argsort(axis=1, kind="stable").argsort(axis=1)
    backwards = rows[:, ::-1].argsort(axis=1, kind="stable").argsort(axis=1)[:, ::-1]
    return np.asarray((forwards + backwards + 1) / (2 * rows.shape[1]) - 0.5)


def _jumps(values: Values) -> list[int]:
    """Steps too near an end, or one another, for a window's ranks to show them."""
    runs = sliding_window_view(values, SHORTEST)
    low, high = runs.min(axis=1), runs.max(axis=1)
    gaps = np.maximum(low[SHORTEST:] - high[:-SHORTEST], low[:-SHORTEST] - high[SHORTEST:])
    return [int(each) + SHORTEST for each in np.flatnonzero(gaps > 2 * median(np.abs(np.diff(values))))]


def _pruned(values: Values, proposed: list[int], inflation: float) -> list[int]:
    needed = math.log(len(values) / max(_RISK, 0.25 / len(values)))
    # A list linked by position in `at`, whose first and last entries are the ends of the series.
    at = [0, *proposed, len(values)]
    left, right = list(range(-1, len(at))), list(range(1, len(at) + 1))
    evidence: dict[int, float] = {}
    weakest: list[tuple[float, int]] = []

    def weigh(node: int) -> bool:
        """Returns whether the cut moved."""
        if not 0 < node < len(at) - 1:
            return False
        start, was = at[left[node]], at[node]
        evidence[node], cut = _best_cut(values[start : at[right[node]]], was - start, inflation)
        at[node] = start + cut
        heapq.heappush(weakest, (evidence[node], node))
        return at[node] != was

    for node in range(len(at)):
        if weigh(node):
            weigh(left[node])
    while weakest and weakest[0][0] < needed:
        weight, node = heapq.heappop(weakest)
        if evidence.get(node) == weight:
            del evidence[node]
            before, after = left[node], right[node]
            right[before], left[after] = after, before
            if weigh(before):
                weigh(left[before])
            if weigh(after):
                weigh(before)
                weigh(right[after])
    return sorted(at[node] for node in evidence)


def _best_cut(values: Values, present: int, inflation: float) -> tuple[float, int]:
    """The best place to cut two levels apart, after minus the logarithm of its p-value."""
    first, second = values[:present], values[present:]
    if _are_plainly_apart(first, second):
        return math.inf, present
    scores = _z_scores(ranks(values))
    by_ranks = -float(log_ndtr(-scores.max())) - math.log(2), int(scores.argmax()) + SHORTEST
    weight, cut = max(by_ranks, _by_sides(values, median(first), median(second)))
    return weight if inflation == 1 or _exceeds_drift(values[:cut], values[cut:]) else weight / inflation, cut


def _exceeds_drift(first: Values, second: Values) -> bool:
    """Whether a step is beyond what slow noise does. Ranks cannot show that: they stop at "all apart"."""
    return abs(median(second) - median(first)) > _BEYOND_DRIFT * (spread(first) + spread(second)) / 2


def _are_plainly_apart(first: Values, second: Values) -> bool:
    """Two levels that are much further apart than either is wide need no more points to show it."""
    gap = max(second.min() - first.max(), first.min() - second.max())
    if gap <= 0:
        return False
    # Rounding ties a few values by chance, so no level counts as narrower than this.
    width = max(np.ptp(first), np.ptp(second), abs(first[0]) / 1000)
    return bool(gap > width * max(1.5, 20 / (len(first) + len(second))))


def _by_sides(values: Values, before: float, after: float) -> tuple[float, int]:
    """Fisher's test of which level each point is nearer to. It sees a short level that ranks cannot."""
    size = len(values)
    is_new = (values - (before + after) / 2) * (after - before) > 0
    seen, total = np.cumsum(is_new)[SHORTEST - 1 : size - SHORTEST], int(is_new.sum())
    cut = int((np.arange(SHORTEST, size - SHORTEST + 1) - 2 * seen).argmax()) + SHORTEST
    early = int(seen[cut - SHORTEST])
    if early * size >= total * cut:
        return 0.0, cut
    chance = _log_choose(cut, early) + _log_choose(size - cut, total - early) - _log_choose(size, total)
    # The terms of the tail shrink at least by this ratio. The factor makes the test two-sided.
    ratio = early * (size - cut - total + early) / ((cut - early + 1) * (total - early + 1))
    return -chance + math.log(1 - ratio) - math.log(2), cut


def _log_choose(size: int, chosen: int) -> float:
    return math.lgamma(size + 1) - math.lgamma(chosen + 1) - math.lgamma(size - chosen + 1)


def _inflation(values: Values, cuts: list[int]) -> float:
    """How many points it takes to tell as much as one independent point, if neighbours are alike."""
    scores = [ranks(values[start:end]) for start, end in pairwise([0, *cuts, len(values)])]
    squares = sum(float(each @ each) for each in scores)
    if not squares:
        return 1.0
    alike = sum(float(each[1:] @ each[:-1]) for each in scores) / squares
    # Only what chance does not explain, and each level's own mean hides a little.
    alike = min(alike + len(scores) / len(values), 0.8)
    return (1 + alike) / (1 - alike) if alike > 2.0 / math.sqrt(len(values)) else 1.0


def _without_bursts(values: Values, cuts: list[int]) -> list[int]:
    """A level of the least length that leads back to where it came from is a burst of outliers."""
    bounds, bursts = [0, *cuts, len(values)], set()
    for before, start, end, after in zip(bounds, bounds[1:], bounds[2:], bounds[3:], strict=False):
        if end - start == SHORTEST:
            away = shift(values[before:start], values[start:end])
            if abs(shift(values[before:start], values[end:after])) < abs(away) / 4:
                bursts |= {start, end}
    return [cut for cut in cuts if cut not in bursts]
