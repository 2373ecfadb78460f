"""The typical change between paired samples, and how sure it is."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

_MOST_PROCESSES = 400
_FROM_ZERO = math.log(1000)
"""Stands in for the infinite ratio of something to nothing."""
_WIDEST = math.log(1e50)


def log_ratio(base: float, head: float) -> float:
    if base > 0 and head > 0:
        return max(-_WIDEST, min(math.log(head) - math.log(base), _WIDEST))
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
    if not (isinstance(freedom, int) and freedom <= _MOST_PROCESSES and 0 < risk < 0.3):
        from scipy.special import stdtrit

        return -float(stdtrit(freedom, risk))
    # A check needs only a few of these, and importing scipy would take a third of a small one.
    low, high = 0.5, 1e18
    while high / low > 1 + 1e-9:
        middle = math.sqrt(low * high)
        low, high = (middle, high) if _student_tail(freedom, middle) > risk else (low, middle)
    return high


def _student_tail(freedom: int, value: float) -> float:
    """Half the incomplete beta function, by its series, which keeps its precision far out."""
    half, x = freedom / 2, freedom / (freedom + value**2)
    log_beta = math.lgamma(half) + math.lgamma(0.5) - math.lgamma(half + 0.5)
    total = term = 1.0
    step = 0
    while term > 1e-13 * total:
        term *= x * (half + 0.5 + step) / (half + 1 + step)
        total, step = total + term, step + 1
    return total * math.exp(half * math.log(x) + math.log1p(-x) / 2 - log_beta) / freedom


@cache
def chance_of_at_least(successes: int, trials: int, probability: float) -> float:
    if trials <= _MOST_PROCESSES:
        counts = range(max(successes, 0), trials + 1)
        return math.fsum(
            math.comb(trials, k) * probability**k * (1 - probability) ** (trials - k) for k in counts
        )
    from scipy.special import bdtrc

    return float(bdtrc(successes - 1, trials, probability))


def thinned(values: Iterable[float], most: int = 40) -> list[float]:
    """In order, and evenly spaced from the least to the largest."""
    ordered = sorted(values)
    if len(ordered) > most:
        ordered = [ordered[round(rank * (len(ordered) - 1) / (most - 1))] for rank in range(most)]
    return [float(f"{value:.6g}") for value in ordered]
