"""Times batches of calls on request, so that perfgate can alternate the two sides."""

from __future__ import annotations

import gc
import os
from contextlib import nullcontext
from functools import partial
from itertools import repeat
from time import perf_counter, thread_time

from . import meters, seeding
from .call_counts import calls_made_by
from .channel import Channel
from .target import Target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

    from .counters import Counter
    from .footprint import Footprint
    from .line_sampler import Observer

NEEDS_NO_WARM_UP = 5.0
BRIEF = 0.05
"""Only a call this brief is tried several times on one set-up."""
_TRIAL_SECONDS, _MOST_TRIAL_CALLS = 0.002, 5000
_LEAST_TO_COMPARE = 5e-6
"""Seconds. Below this, cold processor caches alone make a first call several times slower."""


class Timer:
    def __init__(self, target: Target, footprint: Footprint | None = None) -> None:
        self._target = target
        self._footprint = footprint
        self._result: Any = None

    def serve(self, channel: Channel, seed: int) -> Any:
        footprint = self._footprint
        if footprint:
            footprint.pause()
        target = self._target
        if target.is_cold:
            from . import pages

            pages.unshare()
        meters.reset_peak_memory()
        cold_calls = (target.number or 1) if target.is_cold else 0
        channel.send(kind=target.kind, unit=target.unit, timeout=target.timeout, cold_calls=cold_calls)
        cold = 0.0
        opened: list[Counter] = []
        while True:
            request = channel.receive()
            if request["do"] == "finish":
                return self._result
            if request["do"] == "first call":
                with footprint.call(may_wait=True) if footprint else nullcontext():
                    cold = self.batch(cold_calls or 1)["elapsed"] / (cold_calls or 1)
                channel.send()
            elif request["do"] == "trial":
                with footprint.call(may_wait=False) if footprint else nullcontext():
                    trial = self.trial(cold, request["longest_run"])
                # What is not timed here, or not seen warm, may depend on the rest of the machine.
                is_plain = target.kind == "time" and trial["warm_up"]
                is_self_contained = bool(is_plain and footprint and footprint.is_self_contained())
                channel.send(
                    **trial, first=cold, is_self_contained=is_self_contained, files=meters.module_files()
                )
            elif request["do"] in ("stacks", "calls"):
                self._observe(request)
                channel.send()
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

    def _observe(self, request: dict[str, Any]) -> None:
        from . import line_sampler

        observer = line_sampler.observer(request, is_in_child=self._target.kind == "self-timed")
        end = perf_counter() + request["seconds"]
        self.batch(request["number"], observer=observer)
        while perf_counter() < end:
            self.batch(request["number"], observer=observer)

    def trial(self, cold: float, longest_run: float = BRIEF) -> dict[str, Any]:
        """How long a warm call takes, and how many calls one set-up is good for."""
        target = self._target
        unwarmed = {"seconds": cold, "number": 1, "warm_up": False, "is_cold": False}
        if target.is_cold:
            return {**unwarmed, "number": target.number or 1, "is_cold": True}
        if cold > NEEDS_NO_WARM_UP:
            return unwarmed
        result = self._result if target.has_limited_calls else None
        try:
            return {**unwarmed, **self._warm_trial(longest_run), "warm_up": True}
        except Exception:
            if not target.has_limited_calls:
                raise
            self._result = result
            return {**unwarmed, "is_cold": True}

    def _warm_trial(self, longest_run: float) -> dict[str, Any]:
        target = self._target
        seconds, number = self.batch(1)["elapsed"], target.number
        if target.has_setup and not (number or target.loop) and longest_run <= seconds < BRIEF:
            return {"seconds": seconds, "number": 1}
        if target.has_setup and number != 1 and seconds < BRIEF and self._consumes_its_setup(seconds):
            return {"seconds": seconds, "number": 1}
        if target.loop:
            seconds = self._seconds_of_one_more_call(seconds)
        elif not number and seconds < _TRIAL_SECONDS / 2:
            calls = _calls_in_a_trial(seconds)
            seconds = self.batch(calls)["elapsed"] / calls
        return {"seconds": seconds, "number": number}

    def _seconds_of_one_more_call(self, alone: float) -> float:
        """A loop of the benchmark's own may have a set-up that it does not time."""
        calls, elapsed, timed = 1, alone, self._target.durations[-1]
        while max(calls * timed, elapsed - alone) < _TRIAL_SECONDS and calls < _MOST_TRIAL_CALLS:
            calls *= 8
            elapsed, timed = self.batch(calls)["elapsed"], self._target.durations[-1]
        return max(min(timed, elapsed / calls), (elapsed - alone) / calls)

    def _consumes_its_setup(self, seconds: float) -> bool:
        """Whether a later call on one set-up fails or does other work, as when it sorts or drains a list."""
        between = self._target.number or _calls_in_a_trial(seconds)
        try:
            first, last = self._first_and_last(calls_made_by, between)
            if abs(last - first) > first / 10:
                return True
            times: list[tuple[float, float]] = []
            for _ in range(3):
                times.append(self._first_and_last(_cpu_seconds_of, between))
                first, last = map(min, zip(*times))
                if first / 3 < last < first * 3 or max(first, last) < _LEAST_TO_COMPARE:
                    return False
        except Exception:
            return True
        return True

    def _first_and_last(
        self, cost: Callable[[Callable[[], Any]], float], between: int
    ) -> tuple[float, float]:
        target = self._target
        target.setup()
        try:
            first = cost(target.call)
            for _ in repeat(None, between - 1):
                target.call()
            return first, cost(target.call)
        finally:
            target.teardown()

    def batch(
        self,
        number: int,
        metered: list[Counter] | None = None,
        fenced: bool = False,
        observer: Observer | None = None,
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
        if target.loop:
            rest, call = repeat(None, 0), partial(target.loop, number)
        try:
            if observer:
                observer.start()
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
            if observer:
                observer.stop()
            if pausing:
                gc.enable()
            target.teardown()
        wall = meters.without_queueing(elapsed, waited, own, cpu)
        if target.loop:
            # Its figure bears its part of the wait for a processor, and of the processor time.
            timed, result = result
            wall, cpu = (each * timed / elapsed for each in (wall, cpu))
        self._result = result
        target.durations.append(wall / number)
        reading: dict[str, Any] = {"elapsed": elapsed, "time": wall / number, "cpu": cpu / number}
        if target.kind in ("value", "self-timed"):
            reading["value"] = float(result)
        if metered:
            reading["marks"] = first_mark, last_mark
        return reading


def _calls_in_a_trial(seconds: float) -> int:
    return max(1, min(int(_TRIAL_SECONDS / max(seconds, 1e-7)), _MOST_TRIAL_CALLS))


def _cpu_seconds_of(call: Callable[[], Any]) -> float:
    start = thread_time()
    call()
    return thread_time() - start
