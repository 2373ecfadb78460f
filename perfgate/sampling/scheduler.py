"""Collects pairs until each benchmark is decided or the budget is spent."""

import contextlib
import math
import random
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial

from perfgate.common.progress import Progress
from perfgate.harnesses.hosts import start_host
from perfgate.harnesses.session import Session, new_seed
from perfgate.metrics import instructions
from perfgate.metrics.energy.budget import EnergySampler
from perfgate.model.results import Series
from perfgate.sampling.block import Block
from perfgate.sampling.experiment import BASE, HEAD, Experiment
from perfgate.stats.sequential import LOOKS
from perfgate.workspace import cores
from perfgate.workspace.processes import Failure, HarnessSkip

_CHEAP_LOADS = 1.0
"""Seconds a round that may go to loading each file apart, which keeps one's memory out of another's."""


class Sampler:
    def __init__(self, budget: float, progress: Progress, generator: random.Random) -> None:
        self._budget = budget
        self._progress = progress
        self._random = generator
        self._lock = threading.Lock()
        """Around each change of a contest, since the lanes share them."""

    def try_out(self, experiments: list[Experiment]) -> None:
        """Run each once on each side: it warms caches, finds what is broken and sizes the batches."""
        for done, (experiment, hosts) in enumerate(self._hosted(experiments, is_trial=True)):
            self._progress.step(f"Trying {experiment.name}", done, len(experiments))
            seconds = {side: self._try(experiment, hosts, side, 1) for side in sorted(hosts)}
            while BASE in hosts and experiment.forgives_base(seconds[BASE]):
                self._try(experiment, hosts, BASE, new_seed(self._random))
            if experiment.is_sound:
                experiment.start_series()
                _start_counting(experiment)

    def _try(self, experiment: Experiment, hosts: dict[int, Session], side: int, seed: int) -> float:
        """Returns the seconds that it took."""
        started, bout = time.monotonic(), Block(experiment, hosts, self._random)
        if trial := bout.trial(side, seed):
            experiment.trials[side] = trial
            experiment.load_seconds = max(experiment.load_seconds, hosts[side].load_seconds)
        experiment.trouble |= bout.trouble
        return time.monotonic() - started

    def measure(self, experiments: list[Experiment]) -> list[str]:
        """Sample in rounds of fresh processes. Returns warnings about the budget and the machine."""
        energy = EnergySampler(experiments, self._budget, self._random)
        warnings = self._budget_warnings(experiments) + energy.warnings
        for warning in warnings:
            self._progress.warn(warning)
        deadline = time.monotonic() + self._budget
        while waiting := self._next_round(experiments, deadline):
            done = sum(experiment.settled or not experiment.is_sound for experiment in experiments)
            step = partial(self._progress.step, done=done, total=len(experiments))
            processors = cores.free_processors(self._random)
            sharing = [experiment for experiment in waiting if experiment.can_share and len(processors) > 1]
            solitary = [experiment for experiment in waiting if not (experiment.can_share and sharing)]
            self._round(solitary, energy, deadline, step)
            if sharing:
                cores.run(processors, partial(self._round, sharing, energy, deadline, step))
        return warnings + energy.finish()

    def _round(
        self,
        experiments: list[Experiment],
        energy: EnergySampler,
        deadline: float,
        step: Callable[[str], None],
    ) -> None:
        """One more process a side for each. Every lane has hosts of its own, and starts at its own place."""
        lane = cores.LANE.get()
        start = len(experiments) * lane.number // lane.of if lane else 0
        for experiment, hosts in self._hosted(experiments[start:] + experiments[:start]):
            if time.monotonic() > deadline:
                break
            with self._lock:
                if len(hosts) < 2:
                    experiment.forgives_base(0)
                    continue
                if experiment.settled or not experiment.is_sound:
                    continue
                step(f"Measuring {experiment.name}")
                head = hosts[HEAD]
                pairs = experiment.pairs_for_next_process(
                    head.runs_per_process, head.load_seconds / len(experiments)
                )
                orders = [experiment.turns.next(self._random) for _ in range(pairs)]
            started, bout = time.monotonic(), Block(experiment, hosts, self._random)
            bout.sample(orders, energy)
            with self._lock:
                _take_in(experiment, bout, time.monotonic() - started, lane)

    def _budget_warnings(self, experiments: list[Experiment]) -> list[str]:
        warnings = [
            f"{experiment.name} cannot be decided within the budget: it needs about "
            f"{experiment.least_seconds:,.1f} s, and 'budget' is {self._budget:g} s. Raise it."
            for experiment in experiments
            if experiment.least_seconds > self._budget
        ]
        needed = sum(
            experiment.least_seconds for experiment in experiments if experiment.least_seconds <= self._budget
        )
        if needed > self._budget:
            warnings.append(
                f"Not all benchmarks can be decided within the budget: they need about {needed:,.1f} s, "
                f"and 'budget' is {self._budget:g} s. Raise it."
            )
        return warnings

    def _next_round(self, experiments: list[Experiment], deadline: float) -> list[Experiment]:
        left = deadline - time.monotonic()
        waiting = [
            experiment for experiment in experiments if experiment.is_sound and self._wants_more(experiment)
        ]
        if left <= 0:
            return []
        # Where the rest of the budget will not go round many more times, suspects come first.
        if 8 * sum(experiment.seconds / max(experiment.processes, 1) for experiment in waiting) > left:
            return [each for each in waiting if each.leaning or each.processes < LOOKS[1]] or waiting
        return waiting

    def _wants_more(self, experiment: Experiment) -> bool:
        if experiment.settled or experiment.processes >= LOOKS[-1]:
            return False
        if experiment.least_seconds > self._budget:
            return False  # It would only starve the others.
        timed = experiment.seconds - experiment.energy_seconds
        return timed < experiment.allowance or experiment.processes < experiment.least_processes

    def _hosted(
        self, experiments: list[Experiment], *, is_trial: bool = False
    ) -> Iterator[tuple[Experiment, dict[int, Session]]]:
        """Each contest with freshly started hosts, which those from the same files share."""
        for batch in _batches(experiments):
            seed = new_seed(self._random)
            with contextlib.ExitStack() as stack:
                hosts: dict[int, Session] = {}
                failures: dict[int, Failure | HarnessSkip] = {}
                for side in self._random.sample((BASE, HEAD), 2):
                    if instance := batch[0].instances[side]:
                        modules = sorted({experiment.modules[side] for experiment in batch})
                        with _catching(failures, side):
                            host = start_host(instance, modules, seed, is_trial)
                            hosts[side] = stack.enter_context(contextlib.closing(host))
                # Both sides load at once, and nothing is timed until both are done.
                for side, host in hosts.items():
                    with _catching(failures, side):
                        host.wait_until_loaded()
                for experiment in batch:
                    with self._lock:
                        experiment.trouble |= failures
                    yield experiment, {side: host for side, host in hosts.items() if side not in failures}


def _take_in(experiment: Experiment, bout: Block, seconds: float, lane: cores.Lane | None) -> None:
    experiment.trouble |= bout.trouble
    experiment.has_shared |= lane is not None
    experiment.seconds += seconds / (lane.of if lane else 1)
    if bout.trouble:
        experiment.forgives_base(seconds)
    elif experiment.is_sound:
        experiment.start_seconds = bout.start_seconds
        experiment.add_process(bout.readings, bout.count)


def _start_counting(experiment: Experiment) -> None:
    # A harness may report them itself, and a tracked value is not a run to count.
    if "instructions" not in experiment.series and "time" in experiment.series:
        with _catching(experiment.trouble, HEAD):
            if instructions.counting_for(experiment.harness, experiment.policy):
                experiment.series["instructions"], experiment.is_counting = Series(""), True


def _batches(experiments: list[Experiment]) -> Iterator[list[Experiment]]:
    by_suite: dict[object, dict[tuple[str, str], list[Experiment]]] = {}
    for experiment in experiments:
        key = tuple(each and (id(each.side), each.name, repr(each.suite)) for each in experiment.instances)
        by_suite.setdefault(key, {}).setdefault(experiment.modules, []).append(experiment)
    for by_module in by_suite.values():
        loads = [group[0].load_seconds or math.inf for group in by_module.values()]
        if sum(loads) <= _CHEAP_LOADS:
            yield from by_module.values()
        else:
            yield [experiment for group in by_module.values() for experiment in group]


@contextlib.contextmanager
def _catching(failures: dict[int, Failure | HarnessSkip], side: int) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        failures[side] = failure
