"""The one sampling loop: rounds of fresh processes, until each experiment stops or the budget is spent."""

import contextlib
import math
import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from perfgate.common.progress import Progress
from perfgate.harnesses.session import Session, SessionOptions
from perfgate.sampling.block import Block
from perfgate.sampling.experiment import Experiment
from perfgate.workspace.cores import Cores, ParallelWorker
from perfgate.workspace.processes import Failure
from perfgate.workspace.suite_instance import new_seed

_CHEAP_LOADS = 1.0
"""Seconds a round that may go to loading each file apart, which keeps one's memory out of another's."""
_LAST_ROUNDS = 8
"""Once the rest of the budget pays for fewer rounds than this, urgent experiments get all of it."""


class Scheduler:
    def __init__(
        self,
        budget: float,
        progress: Progress,
        generator: random.Random | None = None,
        clock: Callable[[], float] = time.monotonic,
        cores: Cores | None = None,
    ) -> None:
        self.budget = budget
        self.progress = progress
        self.random = generator or random.Random()
        self.clock = clock
        self._cores = cores or Cores()
        self._lock = threading.Lock()
        """Around each change of an experiment, since parallel workers share them."""

    def try_out(self, experiments: Sequence[Experiment]) -> None:
        """Run each arm once: it warms caches, finds what is broken and sizes the runs."""
        options = SessionOptions([], new_seed(self.random), is_trial=True)
        for done, (experiment, sessions) in enumerate(self._with_sessions(experiments, options)):
            self.progress.step(f"Trying {experiment.name}", done, len(experiments))
            seconds = {arm: self._try(experiment, sessions, arm, 1) for arm in sorted(sessions)}
            for arm in sessions:
                while arm in experiment.failures and experiment.forgive(arm, seconds[arm]):
                    self._try(experiment, sessions, arm, new_seed(self.random))

    def _try(self, experiment: Experiment, sessions: dict[int, Session], arm: int, seed: int) -> float:
        """Returns the seconds that it took."""
        started, block = self.clock(), Block(experiment, sessions, seed)
        if trial := block.trial(arm):
            experiment.trials[arm] = trial
            experiment.load_seconds = max(experiment.load_seconds, sessions[arm].load_seconds)
        experiment.failures |= block.failures
        return self.clock() - started

    def run(self, experiments: Sequence[Experiment]) -> None:
        """Sample those that have been tried out."""
        deadline = self.clock() + self.budget
        while waiting := self._next_round(experiments, deadline):
            done = sum(not each.is_sound or each.is_settled for each in experiments)
            step = partial(self.progress.step, done=done, total=len(experiments))
            parallel = [each for each in waiting if each.can_run_in_parallel]
            processors = self._cores.choose(self.random) if parallel else []
            alone = [each for each in waiting if len(processors) < 2 or not each.can_run_in_parallel]
            self._round(alone, deadline, step, ParallelWorker())
            if len(processors) > 1:
                self._cores.run(processors, partial(self._round, parallel, deadline, step))

    def _next_round(self, experiments: Sequence[Experiment], deadline: float) -> list[Experiment]:
        waiting = [each for each in experiments if each.is_sound and each.wants_more(self.budget)]
        left = deadline - self.clock()
        if left <= 0:
            return []
        if _LAST_ROUNDS * sum(each.seconds / max(each.processes, 1) for each in waiting) > left:
            waiting = [each for each in waiting if each.is_urgent] or waiting
        if not all(each.is_paired for each in waiting):
            self.random.shuffle(waiting)
        return waiting

    def _round(
        self,
        experiments: list[Experiment],
        deadline: float,
        step: Callable[[str], None],
        worker: ParallelWorker,
    ) -> None:
        """One more block for each. Every worker has its own sessions, seed and starting place."""
        start = len(experiments) * worker.number // worker.of
        options = SessionOptions([], new_seed(self.random), stop=worker.stop)
        for experiment, sessions in self._with_sessions(experiments[start:] + experiments[:start], options):
            if self.clock() > deadline:
                break
            with self._lock:
                for arm in experiment.arms.keys() - sessions.keys():
                    experiment.forgive(arm, 0)
                if len(sessions) < len(experiment.arms) or not experiment.is_sound or experiment.is_settled:
                    continue
                step(f"Measuring {experiment.name}")
                last = sessions[max(sessions)]
                load_seconds = last.load_seconds / len(experiments)
                orders = experiment.next_runs(last.runs_per_process, load_seconds, self.random)
            started, block = self.clock(), Block(experiment, sessions, options.seed)
            sample = block.sample(orders, self.random, self.clock)
            seconds = self.clock() - started
            with self._lock:
                experiment.failures |= block.failures
                experiment.has_run_in_parallel |= worker.of > 1
                experiment.seconds += seconds / worker.of
                for arm in block.failures:
                    experiment.forgive(arm, seconds)
                if sample and experiment.is_sound:
                    experiment.processes += 1
                    experiment.add(sample)

    def _with_sessions(
        self, experiments: Sequence[Experiment], options: SessionOptions
    ) -> Iterator[tuple[Experiment, dict[int, Session]]]:
        """Each experiment with fresh sessions, less those that failed to load."""
        for group in _sharing_sessions(experiments):
            with contextlib.ExitStack() as stack:
                arms = group[0].arms
                sessions: dict[int, Session] = {}
                failures: dict[int, Failure] = {}
                for arm in self.random.sample(list(arms), len(arms)):
                    modules = sorted({each.arms[arm].module for each in group})
                    with _noting_failure(failures, arm):
                        session = arms[arm].source.open(options._replace(modules=modules))
                        sessions[arm] = stack.enter_context(contextlib.closing(session))
                # All load at once, and nothing is timed until all are done.
                for arm, session in sessions.items():
                    with _noting_failure(failures, arm):
                        session.wait_until_loaded()
                loaded = {arm: session for arm, session in sessions.items() if arm not in failures}
                for experiment in group:
                    with self._lock:
                        experiment.failures |= failures
                    yield experiment, loaded


def _sharing_sessions(experiments: Sequence[Experiment]) -> Iterator[list[Experiment]]:
    """Those from the same files or, where loading each file apart is dear, from the same suites."""
    by_sources: dict[object, dict[object, list[Experiment]]] = {}
    for each in experiments:
        sources = tuple((index, arm.source) for index, arm in each.arms.items())
        modules = tuple(arm.module for arm in each.arms.values())
        by_sources.setdefault(sources, {}).setdefault(modules, []).append(each)
    for by_modules in by_sources.values():
        groups = list(by_modules.values())
        load_seconds = sum(group[0].load_seconds or math.inf for group in groups)
        if load_seconds <= _CHEAP_LOADS or not groups[0][0].is_paired:
            yield from groups
        else:
            yield [each for group in groups for each in group]


@contextlib.contextmanager
def _noting_failure(failures: dict[int, Failure], arm: int) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        failures[arm] = failure
