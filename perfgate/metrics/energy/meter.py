"""Fills windows of energy with a benchmark's runs, whichever harness makes them."""

import contextlib
import math
import random
from collections.abc import Iterator, Mapping
from functools import partial

from perfgate.harnesses.session import BenchmarkProcess
from perfgate.metrics.energy.rapl import Rapl
from perfgate.metrics.energy.window import Window
from perfgate.metrics.energy.zones import Unavailable
from perfgate.metrics.metric import Unmeasurable
from perfgate.model.config import Policy
from perfgate.probe.timing import BRIEF
from perfgate.sampling.experiment import Experiment, InProcess, Meter
from perfgate.workspace.readings import Reading
from perfgate.workspace.suite_instance import new_seed

_ALIKE = 2
"""Arms whose speeds are within this factor make the same number of calls."""


def run_into(window: Window, number: int, seed: int, process: BenchmarkProcess) -> Reading:
    with window.open():
        reading, span = process.metered_run(number, seed, window.meter)
        if span and reading["time"] > 0:
            window.add(span.first, span.last, span.elapsed, operations=span.time / reading["time"])
        else:
            window.refuse("its harness gives no time to share the energy by")
    return reading


def window_length(rapl: Rapl, policy: Policy) -> float:
    is_set = policy.window != Policy().window
    return rapl.window(policy.window if is_set else None)


def can_lengthen(experiment: Experiment) -> bool:
    """Whether one run may make as many calls as a window needs."""
    return all(not trial.number and trial.seconds < BRIEF for trial in experiment.trials.values())


def fill(
    windows: Mapping[int, Window], experiment: Experiment, in_process: InProcess, generator: random.Random
) -> None:
    """Let the arms take turns, in the order given and then back, until each window is full.

    Raises Unmeasurable.
    """
    order, trials = list(windows), experiment.trials
    while unfilled := [arm for arm in order if not windows[arm].is_full()]:
        calls = dict.fromkeys(unfilled, experiment.number)
        if can_lengthen(experiment):
            longest = (experiment.policy.timeout or math.inf) / 2
            calls = {arm: windows[arm].calls_to_fill(trials[arm].seconds, longest) for arm in unfilled}
            if max(calls.values()) <= _ALIKE * min(calls.values()):
                calls = dict.fromkeys(unfilled, max(calls.values()))
        seed = new_seed(generator)
        for arm, number in calls.items():
            in_process(arm, partial(run_into, windows[arm], number, seed))
        order.reverse()


class SingleMeter(Meter):
    """For an assertion: a window after the timed runs. One that cannot be read is left out."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        if not all(trial.can_be_metered for trial in experiment.trials.values()):
            benchmark = experiment.arms[0].benchmark
            raise Unmeasurable(f"energy is not measured for a benchmark of the kind of {benchmark}")
        try:
            self._rapl = Rapl().counting(experiment.policy.energy_domain)
        except Unavailable as unavailable:
            raise Unmeasurable(f"energy cannot be measured here: {unavailable}") from None

    @contextlib.contextmanager
    def around_runs(self, in_process: InProcess, values: dict[int, float]) -> Iterator[None]:
        yield
        experiment = self._experiment
        length = window_length(self._rapl, experiment.policy)
        windows = {arm: Window(self._rapl, length) for arm in experiment.arms}
        with contextlib.suppress(Unmeasurable):
            # Every operand has made as many processes, so all get the same inputs.
            fill(windows, experiment, in_process, random.Random(experiment.processes))
            values |= {arm: window.joules for arm, window in windows.items()}
