"""The half of a screen that needs a clock: whether a few processes agree that nothing moved.

It can only clear a benchmark. What it does not clear goes on to the full test with the same pairs, so it
adds no false alarm.
"""

from collections.abc import Sequence
from typing import Literal

PAIRS_A_LOOK = 3
"""From one process a side or, where a process makes only one run, from three."""
FEWEST_LOOKS, _MOST_LOOKS = 2, 4
_BAND = (-1.0, 0.8)
"""In thresholds. The lower end stops a lucky process from hiding a slowdown, and lets improvements show."""

Screening = Literal["cleared", "open", "failed"]


def screen(changes: Sequence[float]) -> Screening:
    """Each look's median change for the worse, in thresholds. Two that agree are enough, or three of four."""
    outliers = sum(not _BAND[0] < change < _BAND[1] for change in changes)
    if outliers > 1:
        return "failed"
    if len(changes) >= (_MOST_LOOKS if outliers else FEWEST_LOOKS):
        return "cleared"
    return "open"
