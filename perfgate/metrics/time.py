"""Wall time, less the wait for a CPU."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from perfgate.common.checks import Check
from perfgate.metrics.metric import Metric

if TYPE_CHECKING:
    pass


class Time(Metric):
    accepted_with = ("cpu",)
    """Both show one slowdown, and either may be the first to be sure of it."""

    def has_slow_tail(self, judged: Collection[str]) -> bool:
        return True

    def checks(self, is_required: bool) -> Iterator[Check]:
        from perfgate.probe.meters import scheduler_times

        if any(scheduler_times()):
            yield Check(self.name, "ok", "wall time, less the wait for a CPU")
        else:
            limit = "plain wall time, which other programs disturb; Linux reports the wait for a CPU"
            yield Check(self.name, "limited", limit)
