"""Profiles a target over as many runs as a process of a measurement makes.

Its first call and its set-up show what it reaches, one warm call its work, untraced calls its time, and the
later runs any path that it takes only now and then.
"""

from __future__ import annotations

import contextlib
import gc
import math
from collections.abc import Iterator
from itertools import repeat
from time import perf_counter

from .channel import Channel
from .recorder import Recorder
from .target import Target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SAMPLED_SECONDS = 0.01
_TOO_LONG_TO_REPEAT = 5.0
_SLOW_SETUP = 0.05
_MOST_LATER_CALLS = 1 << 16
_SECONDS_OF_DEAR_LINES = 0.02


class Profiling:
    def __init__(self, target: Target, recorder: Recorder, request: dict[str, Any]) -> None:
        self._target = target
        self._recorder = recorder
        self._request = request
        self._runs = 0
        self._setup_seconds = 0.0

    def serve(self, channel: Channel) -> Any:
        target = self._target
        # The one call of a cold benchmark is what is timed, so its work is counted.
        is_cold = target.is_cold
        first_seconds, result = self._one_call("warm" if is_cold else "first")
        seconds, ran_once = first_seconds, first_seconds > self._request["long_run"] and not is_cold
        if not (ran_once or is_cold or target.is_cold):
            with contextlib.suppress(Exception) if target.has_limited_calls else contextlib.nullcontext():
                seconds, result = self._one_call("warm")
            if seconds < _TOO_LONG_TO_REPEAT:
                traced_seconds, seconds = seconds, self._sample()
                self._later_runs(seconds, traced_seconds)
        target.durations.append(seconds)
        channel.send(
            seconds=seconds,
            first_seconds=first_seconds,
            measures=target.kind,
            ran_once=ran_once or (target.is_cold and not is_cold),
        )
        return result

    @contextlib.contextmanager
    def _run(self, phase: str) -> Iterator[None]:
        """A slow set-up is traced only twice."""
        target, recorder = self._target, self._recorder
        self._runs += 1
        around = "untraced" if self._runs > 2 and self._setup_seconds > _SLOW_SETUP else "cold"
        recorder.begin(around, self._request["seed"] + self._runs)
        start = perf_counter()
        target.setup()
        if around == "cold":
            self._setup_seconds = perf_counter() - start
        pauses_collector = gc.isenabled() and not target.collects_garbage
        if pauses_collector:
            gc.disable()
        recorder.begin(phase)
        try:
            yield
        finally:
            recorder.begin("cold")
            if pauses_collector:
                gc.enable()
        target.teardown()

    def _one_call(self, phase: str) -> tuple[float, Any]:
        learning = self._recorder.tracer.learning_calls if phase == "warm" else contextlib.nullcontext
        with self._run(phase), learning():
            start = perf_counter()
            result = self._target.call()
            seconds = perf_counter() - start
        return seconds, result

    def _sample(self) -> float:
        """The seconds that a call takes."""
        call, calls = self._target.call, 0
        with self._run("sample"):
            start = perf_counter()
            # Failing is no fault if an earlier call used up the set-up.
            with contextlib.suppress(Exception):
                while not calls or (self._target.number != 1 and perf_counter() - start < _SAMPLED_SECONDS):
                    calls += 1
                    call()
            elapsed = perf_counter() - start
        return elapsed / calls

    def _later_runs(self, seconds: float, traced_seconds: float) -> None:
        call, request, tracer = self._target.call, self._request, self._recorder.tracer
        number = self._target.number or max(1, round(request["window"] / seconds))
        runs = request["runs"] if number * seconds < request["longest_repeated_run"] else 2
        # The first call and the warm one were runs of their own, unless a run holds several calls.
        later_runs = runs - 2 if number == 1 else runs
        allowance = math.inf if tracer.are_lines_cheap else _SECONDS_OF_DEAR_LINES - traced_seconds
        for _ in range(later_runs):
            with self._run("again"), contextlib.suppress(Exception):
                left, deadline = min(number, _MOST_LATER_CALLS // runs), perf_counter() + allowance
                while left and perf_counter() < deadline:
                    call()
                    left -= 1
                allowance = deadline - perf_counter()
                if left:
                    with tracer.comparing_calls(left):
                        for _ in repeat(None, left):
                            call()
