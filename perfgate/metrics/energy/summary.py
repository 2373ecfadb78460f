"""Describes two sets of samples without assuming one peak, which energy seldom has. Pure."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from perfgate.model.energy import EnergyDetail, Histogram, Power

_BINS = 16
_OUTLYING = 0.02
"""This part of the samples at each end does not stretch the axis. They count in the outer bins."""


def describe(base: Sequence[float], head: Sequence[float], power: Power | None = None) -> EnergyDetail:
    return EnergyDetail(effect_size=cliffs_delta(base, head), histogram=histogram(base, head), power=power)


def cliffs_delta(base: Sequence[float], head: Sequence[float]) -> float:
    ordered = sorted(base)
    lead = sum(bisect_left(ordered, value) + bisect_right(ordered, value) - len(base) for value in head)
    return lead / (len(base) * len(head))


def histogram(base: Sequence[float], head: Sequence[float]) -> Histogram:
    sides = [(sorted(values), int(_OUTLYING * len(values))) for values in (base, head)]
    low, high = min(values[cut] for values, cut in sides), max(values[-1 - cut] for values, cut in sides)

    def counts(values: Sequence[float]) -> list[int]:
        bins = [0] * _BINS
        for value in values:
            place = (min(max(value, low), high) - low) / (high - low) if high > low else 0.5
            bins[min(int(place * _BINS), _BINS - 1)] += 1
        return bins

    return Histogram(low=low, high=high, base=counts(base), head=counts(head))
