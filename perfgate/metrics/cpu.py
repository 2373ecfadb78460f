"""CPU time."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

from perfgate.common.checks import Check
from perfgate.metrics.metric import Metric

if TYPE_CHECKING:
    pass

_LEAST_PART_OF_TIME = 0.25
"""CPU time counts as at least this part of wall time: the CPU that a sleep uses is all noise."""


class Cpu(Metric):
    accepted_with = ("time",)
    usually_follows = "time"

    def threshold_factor(self, baselines: Mapping[str, float]) -> float:
        cpu = baselines[self.name]
        return max(1, _LEAST_PART_OF_TIME * baselines.get("time", 0) / cpu) if cpu > 0 else 1

    def has_slow_tail(self, judged: Collection[str]) -> bool:
        """Wall time sees every spike that CPU time sees."""
        return "time" not in judged

    def checks(self, is_required: bool) -> Iterator[Check]:
        yield Check(self.name, "ok", "user and system time, finished child processes included")
