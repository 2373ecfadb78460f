"""Peak resident memory."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from perfgate.common.checks import Check
from perfgate.metrics.metric import Metric

if TYPE_CHECKING:
    pass


class PeakMemory(Metric):
    noise_floor = 2**20
    """Allocators take memory in steps of about this size."""
    is_peak = True

    def checks(self, is_required: bool) -> Iterator[Check]:
        if sys.platform == "linux":
            yield Check(self.name, "ok", "peak resident size")
        else:
            limit = "a small command's peak is hidden by perfgate's own; measure it on Linux"
            yield Check(self.name, "limited", limit)
