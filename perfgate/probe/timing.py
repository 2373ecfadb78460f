"""Times batches of calls on request, so that perfgate can alternate the two sides."""

from __future__ import annotations

import gc
import os
from contextlib import nullcontext
from itertools import repeat
from time import perf_counter, thread_time

from . import meters, seeding
from .channel import Channel
from .target import Target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .counters import Counter
    from .footprint import Footprint

NEEDS_NO_WARM_UP = 5.0
BRIEF = 0.05
"""Only a call this brief is tried several times on one set-up."""


class Timer:
    def __init__(self, target: Target, footprint: Footprint | None = None) -> None:
        self._target = target
        self._footprint = footprint
        self._result: Any = None

    def serve(self, channel: Channel, seed: int) -> Any:
        footprint = self._footprint
        if footprint:
            footprint.pause()
        meters.reset_peak_memory()
        channel.send(kind=self._target.kind, unit=self._target.unit)
        cold = 0.0
        opened: list[Counter] = []
        while True:
            request = channel.receive()
            if request["do"] == "finish":
                return self._result
            if request["do"] == "first call":
                with footprint.call(may_wait=True) if footprint else nullcontext():
                    cold = self.batch(1)["elapsed"]
                channel.send()
            elif request["do"] == "trial":
                with footprint.call(may_wait=False) if footprint else nullcontext():
                    trial = self.trial(cold)
                # What is not timed here, or not seen warm, may depend on the rest of the machine.
                is_plain = self._target.kind == "time" and trial["warm_up"]
                is_self_contained = bool(is_plain and footprint and footprint.is_self_contained())
                channel.send(**trial, is_self_contained=is_self_contained, files=meters.module_files())
            else:
                seeding.seed(request["seed"])
                meters.move_to_processor(seed)
                sources = request.get("counters", ())
                if sources and not opened:
                    from . import counters

                    opened = [counters.Counter(source) for source in sources]
                reading = self.batch(
                    request["number"], opened if sources else None, request.get("fenced", False)
                )
                channel.send(**reading, memory=meters.peak_memory())

    def trial(self, cold: float) -> dict[str, Any]:
        """How long a warm call takes, and how many calls one set-up is good for."""
        target = self._target
        if cold > NEEDS_NO_WARM_UP:
            return {"seconds": cold, "number": 1, "warm_up": False}
        number = target.number
        seconds = self.batch(1)["elapsed"]
        if not number and seconds < BRIEF:
            if target.has_setup and self._consumes_its_setup():
                number = 1
            elif seconds < 0.001:
                calls = min(int(0.002 / max(seconds, 1e-7)), 5000)
                try:
                    seconds = self.batch(calls)["elapsed"] / calls
                except Exception:
                    if not target.has_setup:
                        raise
                    number = 1
        return {"seconds": seconds, "number": number, "warm_up": True}

    def _consumes_its_setup(self) -> bool:
        """Whether a second call fails or has nothing left to do, as when sorting in place."""
        first: list[float] = []
        second: list[float] = []
        for _ in range(3):
            self._target.setup()
            try:
                for times in (first, second):
                    start = thread_time()
                    self._target.call()
                    times.append(thread_time() - start)
            except Exception:
                return True
            finally:
                self._target.teardown()
            if min(second) > 0.75 * min(first):
                return False
        return min(first) > 1e-4 and min(second) < min(first) / 3

    def batch(
        self, number: int, metered: list[Counter] | None = None, fenced: bool = False
    ) -> dict[str, Any]:
        """Time `number` calls, between two marks of the energy counters if there are any."""
        if metered:
            from . import counters
        target, call = self._target, self._target.call
        self._result = None  # A large result must not be alive during the next call.
        target.setup()
        # Each batch starts at the same point of the collector's cycle.
        gc.collect()
        pausing = gc.isenabled() and not target.collects_garbage
        if pausing:
            gc.disable()
        rest = repeat(None, number - 1)
        try:
            first_mark = metered and counters.mark(metered)
            waited = meters.scheduler_times()[1]
            cpu, own, start = meters.cpu_seconds(), thread_time(), perf_counter()
            # Valgrind counts between these two calls, which benchmarks have no use for.
            if fenced:
                os.getresuid()
            for _ in rest:
                call()
            result = call()
            if fenced:
                os.getresgid()
            elapsed, own, cpu = perf_counter() - start, thread_time() - own, meters.cpu_seconds() - cpu
            waited = meters.scheduler_times()[1] - waited
            last_mark = metered and counters.mark(metered)
        finally:
            if pausing:
                gc.enable()
            target.teardown()
        self._result = result
        wall = meters.without_queueing(elapsed, waited, own, cpu)
        reading: dict[str, Any] = {"elapsed": elapsed, "time": wall / number, "cpu": cpu / number}
        if target.kind in ("value", "self-timed"):
            reading["value"] = float(result)
        if metered:
            reading["marks"] = first_mark, last_mark
        return reading
