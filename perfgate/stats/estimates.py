"""The typical change between paired samples, and how sure it is."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

_FROM_ZERO = math.log(1000)
"""Stands in for the infinite ratio of something to nothing."""


def log_ratio(base: float, head: float) -> float:
    if base > 0 and head > 0:
        return math.log(head) - math.log(base)
    if base == head:
        return 0.0
    size = min(math.log1p(abs(head - base) / abs(base)), _FROM_ZERO) if base < 0 else _FROM_ZERO
    return math.copysign(size, head - base)


class Estimate(NamedTuple):
    centre: float
    error: float
    freedom: float

    def bounds(self, risk: float) -> tuple[float, float]:
        """The true centre lies beyond each bound with probability `risk`."""
        margin = self.error * _student_quantile(self.freedom, risk)
        return self.centre - margin, self.centre + margin


def trimmed_mean(values: Sequence[float], trim: float = 0.2) -> Estimate:
    """The mean without `trim` of the values at each end, with Yuen's standard error."""
    size = len(values)
    cut = int(trim * size)
    kept = sorted(values)[cut : size - cut]
    centre = math.fsum(kept) / len(kept)
    if len(kept) < 2:
        return Estimate(centre, math.inf, 1)
    winsorised = [kept[0]] * cut + kept + [kept[-1]] * cut
    mean = math.fsum(winsorised) / size
    squares = math.fsum((value - mean) ** 2 for value in winsorised)
    return Estimate(centre, math.sqrt(squares / (len(kept) * (len(kept) - 1))), len(kept) - 1)


@cache
def _student_quantile(freedom: float, risk: float) -> float:
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, risk))


@cache
def chance_of_at_least(successes: int, trials: int, probability: float) -> float:
    from scipy.special import bdtrc

    return float(bdtrc(successes - 1, trials, probability))
