"""Fills windows of energy with a benchmark's runs, whichever harness makes them."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import NamedTuple

from perfgate.harnesses.session import Reading, Trial, Worker
from perfgate.metrics.energy.rapl import Rapl
from perfgate.metrics.energy.window import Unmeasurable, Window
from perfgate.model.config import Policy
from perfgate.probe.counters import Mark
from perfgate.probe.timing import BRIEF

_ALIKE = 2
"""Sides whose speeds are within this factor make the same number of calls."""


class Span(NamedTuple):
    """A process, or a batch of calls in one, between two marks of the counters."""

    first: Mark
    last: Mark
    elapsed: float
    time: float
    """The same stretch as the `time` metric counts it, which tells how many operations it held."""


class Tap(NamedTuple):
    meter: Rapl
    spans: list[Span]


TAP: ContextVar[Tap | None] = ContextVar("tap", default=None)
"""Set during a metered run. The two places that start a clock look here, so no harness needs to know."""


def run_into(window: Window, worker: Worker, number: int, seed: int) -> Reading:
    tap = Tap(window.meter, [])
    token = TAP.set(tap)
    try:
        with window.open():
            reading = worker.run(number, seed)
            if not tap.spans or reading["time"] <= 0:
                window.refuse("its harness gives no time to share the energy by")
            else:
                span = tap.spans[-1]
                window.add(span.first, span.last, span.elapsed, operations=span.time / reading["time"])
    finally:
        TAP.reset(token)
    return reading


def can_meter(harness: str, trial: Trial) -> bool:
    """Energy is known wherever CPU time is measured by perfgate, and for the same stretch."""
    return "cpu" in trial.units and harness != "results"


def window_length(meter: Rapl, policy: Policy) -> float:
    is_set = policy.window != Policy().window
    return meter.window(policy.window if is_set else None)


def can_lengthen(trials: Sequence[Trial]) -> bool:
    """Whether one run may make as many calls as a window needs."""
    return all(not trial.number and trial.seconds < BRIEF for trial in trials)


def fill(
    windows: Mapping[int, Window],
    trials: Mapping[int, Trial],
    number: int,
    policy: Policy,
    run_each: Callable[[dict[int, int]], None],
) -> None:
    """Let the sides take turns, in the order given and then back, until each window is full.

    `run_each` gets the calls that each side makes next: `number`, or more if a run can be lengthened.
    Raises Unmeasurable.
    """
    order = list(windows)
    while unfilled := [side for side in order if not windows[side].is_full()]:
        calls = dict.fromkeys(unfilled, number)
        if can_lengthen(list(trials.values())):
            longest = (policy.timeout or math.inf) / 2
            calls = {side: windows[side].calls_to_fill(trials[side].seconds, longest) for side in unfilled}
            if max(calls.values()) <= _ALIKE * min(calls.values()):
                calls = dict.fromkeys(unfilled, max(calls.values()))
        run_each(calls)
        order.reverse()


def joules_of(worker: Worker, trial: Trial, number: int, seed: int, policy: Policy, meter: Rapl) -> Reading:
    """One window of one benchmark on its own, or nothing if it cannot be read."""
    window = Window(meter, window_length(meter, policy))

    def run(calls: dict[int, int]) -> None:
        run_into(window, worker, calls[0], seed)

    try:
        fill({0: window}, {0: trial}, number, policy, run)
    except Unmeasurable:
        return {}
    return {"energy": window.joules}
