"""A test for slowdowns that hit few runs, to which a trimmed mean is blind."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

_CLEARED_AT = math.log(1 / 40)
_MORE_PAIRS = (0, 6, 12, 18, 24)
_ALTERNATIVES = (0.7, 0.85, 0.99)
"""How lopsided a real tail may make the spikes."""


class Spikes(NamedTuple):
    """The pairs in which one side was slower than usual by more than a cut."""

    pairs: int
    head: int
    base: int
    evidence: float
    """An e-value against equal tails: by chance it ever reaches x at most once in x tries."""

    def pairs_to_rule_out(self, excess: float) -> int:
        more = (each for each in _MORE_PAIRS if self._replace(pairs=self.pairs + each)._rule_out(excess))
        return next(more, _MORE_PAIRS[-1])

    def _rule_out(self, excess: float) -> bool:
        """Whether it has become unlikely that head spikes in this share of runs more than base."""
        background = (self.head + self.base) / (2 * self.pairs)
        if self.base > self.head:
            plain = self._likelihood(self.head / self.pairs, self.base / self.pairs)
        else:
            plain = self._likelihood(background, background)
        rates = (step / 200 for step in range(80))
        return max(self._likelihood(rate + excess, rate) for rate in rates) - plain <= _CLEARED_AT

    def _likelihood(self, head_rate: float, base_rate: float) -> float:
        calm = self.pairs - self.head - self.base
        terms = ((self.head, head_rate), (self.base, base_rate), (calm, 1 - head_rate - base_rate))
        return sum(seen * math.log(max(rate, 1e-300)) for seen, rate in terms)


class Tail(NamedTuple):
    spikes: Spikes
    evidence: float
    pairs_missing: int
    """How many more would clear it if none spiked, and 0 if it is clear."""


def examine(groups: Sequence[Sequence[float]], threshold: float) -> Tail:
    """Look for rare slow runs in log ratios, grouped by process."""
    ratios = [ratio for group in groups for ratio in group]
    centre = statistics.median(ratios)
    spread = 1.4826 * statistics.median(abs(ratio - centre) for ratio in ratios)
    # To move the mean by two thresholds, one run in ten must slow by 20 of them, and one in six by 12.
    high_cut = math.log1p(12 * threshold)
    low_cut = min(max(5 * spread, math.log1p(5 * threshold)), high_cut)
    large, small = (_count(groups, centre, cut) for cut in (high_cut, low_cut))
    return Tail(
        max(large, small, key=lambda spikes: spikes.evidence),
        evidence=(large.evidence + small.evidence) / 2,
        pairs_missing=max(large.pairs_to_rule_out(1 / 10), small.pairs_to_rule_out(1 / 6)),
    )


def _count(groups: Sequence[Sequence[float]], centre: float, cut: float) -> Spikes:
    heads = [sum(ratio - centre > cut for ratio in group) for group in groups]
    bases = [sum(centre - ratio > cut for ratio in group) for group in groups]
    # Each process has one vote: a single slow one spikes in all its runs.
    worse = sum(head > base for head, base in zip(heads, bases, strict=True))
    better = sum(base > head for head, base in zip(heads, bases, strict=True))
    evidence = statistics.fmean((2 * lean) ** worse * (2 - 2 * lean) ** better for lean in _ALTERNATIVES)
    return Spikes(sum(map(len, groups)), sum(heads), sum(bases), evidence)
