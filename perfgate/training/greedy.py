"""Perphecy's threshold algorithm, with the two remedies of its replication."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

from perfgate.model.examples import Example
from perfgate.model.predictor import PAPER_INDICATORS


def _of_the_paper(example: Example) -> list[float]:
    return [value for name, value in example.indicators.items() if name in PAPER_INDICATORS]


REMEDIES: dict[str, Callable[[Example], bool]] = {
    "none": lambda example: True,
    "without all-zero rows": lambda example: any(example.indicators.values()),
    "without rows that have a zero": lambda example: all(_of_the_paper(example)),
}
"""Which rows each trains on. One hit with only zeros makes the plain algorithm run everything."""


def fit(examples: Sequence[Example]) -> dict[str, float]:
    """Thresholds that cover every hit. A threshold's price is the number of other rows that it would run."""
    hits = [each for each in examples if each.hit]
    names = list(hits[0].indicators) if hits else []
    dismisses = {name: sorted(each.indicators[name] for each in examples if not each.hit) for name in names}

    def cheapest(hit: Example) -> tuple[int, str]:
        prices = (
            (len(values) - bisect_left(values, hit.indicators[name]), name)
            for name, values in dismisses.items()
        )
        return min(prices, key=lambda offer: offer[0])

    # The dearest hit must be run in any case, and its threshold may cover cheaper ones.
    thresholds: dict[str, float] = {}
    for (_, name), hit in sorted(((cheapest(hit), hit) for hit in hits), key=lambda each: -each[0][0]):
        if not any(hit.indicators[chosen] >= limit for chosen, limit in thresholds.items()):
            thresholds[name] = hit.indicators[name]
    return thresholds
