"""A bound on the shift between two samples that assumes nothing about their distribution."""

import itertools
import math
from collections.abc import Sequence
from functools import cache


def shift_bounds(base: Sequence[float], head: Sequence[float], risk: float) -> tuple[float, float]:
    """The Mann-Whitney test turned into an interval. Ties only make it wider than it need be."""
    allowed = _inversions_allowed(len(base), len(head), risk)
    if allowed < 0:
        return -math.inf, math.inf
    differences = sorted(after - before for after in head for before in base)
    return differences[allowed], differences[-1 - allowed]


@cache
def _inversions_allowed(first: int, second: int, risk: float) -> int:
    """The largest U that chance gives, or undercuts, with at most this probability. -1 if there is none."""
    # The numbers of orderings by U are the coefficients of a Gaussian binomial.
    ways = [1] + [0] * (first * second)
    for step in range(1, first + 1):
        for index in range(len(ways) - 1, second + step - 1, -1):
            ways[index] -= ways[index - second - step]
        for index in range(step, len(ways)):
            ways[index] += ways[index - step]
    limit = risk * math.comb(first + second, first)
    return sum(total <= limit for total in itertools.accumulate(ways)) - 1
