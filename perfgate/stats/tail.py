"""A test for slowdowns that hit few runs, to which a trimmed mean is blind."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

RARE = 0.1
"""The rarest slowdown that the test sets out to find: one run in ten."""
_CLEARED_AT = math.log(1 / 28)
_ALTERNATIVES = (0.7, 0.85, 0.99)
"""How lopsided a real tail may make the spikes."""


class Tail(NamedTuple):
    pairs: int
    head_spikes: int
    base_spikes: int
    evidence: float
    """An e-value against equal tails: by chance it ever reaches x at most once in x tries."""

    @property
    def cleared(self) -> bool:
        """Whether an extra spike in one run in ten has become unlikely."""
        background = (self.head_spikes + self.base_spikes) / (2 * self.pairs)
        if self.base_spikes > self.head_spikes:
            plain = self._likelihood(self.head_spikes / self.pairs, self.base_spikes / self.pairs)
        else:
            plain = self._likelihood(background, background)
        rates = (step / 200 for step in range(90))
        return max(self._likelihood(rate + RARE, rate) for rate in rates) - plain <= _CLEARED_AT

    def _likelihood(self, head_rate: float, base_rate: float) -> float:
        calm = self.pairs - self.head_spikes - self.base_spikes
        terms = (
            (self.head_spikes, head_rate),
            (self.base_spikes, base_rate),
            (calm, 1 - head_rate - base_rate),
        )
        return sum(seen * math.log(max(rate, 1e-300)) for seen, rate in terms)


def examine(groups: Sequence[Sequence[float]], threshold: float) -> Tail:
    """Count the pairs in which one side was far slower than usual, from log ratios by process."""
    ratios = [ratio for group in groups for ratio in group]
    centre = statistics.median(ratios)
    spread = 1.4826 * statistics.median(abs(ratio - centre) for ratio in ratios)
    # Above ordinary noise, yet below the 20 thresholds at which one run in ten moves the mean by two.
    cut = min(max(5 * spread, math.log1p(5 * threshold)), math.log1p(12 * threshold))
    spikes = [
        (sum(ratio - centre > cut for ratio in group), sum(centre - ratio > cut for ratio in group))
        for group in groups
    ]
    # Each process has one vote: a single slow one spikes in all its runs.
    worse = sum(head > base for head, base in spikes)
    better = sum(base > head for head, base in spikes)
    evidence = statistics.fmean((2 * lean) ** worse * (2 - 2 * lean) ** better for lean in _ALTERNATIVES)
    return Tail(len(ratios), sum(head for head, _ in spikes), sum(base for _, base in spikes), evidence)
