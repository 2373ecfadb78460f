"""The one sampling loop: rounds of fresh processes, until each experiment stops or the budget is spent."""

import contextlib
import itertools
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
from perfgate.sampling.trials import Trials
from perfgate.workspace.cores import Cores, ParallelWorker
from perfgate.workspace.processes import Failure
from perfgate.workspace.suite_instance import new_seed

_CHEAP_LOADS = 1.0
"""Seconds a round that may go to loading each file apart, which keeps one's memory out of another's."""
_DEAR_LOAD = 0.25
"""Seconds to load a suite, past which its sessions may serve several blocks of each experiment."""
_LAST_ROUNDS = 8
"""Once the rest of the budget pays for fewer rounds than this, urgent experiments get all of it."""
_PLAIN_SUSPICION = 2
"""In thresholds."""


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
        """Give each arm its trial."""
        stop, done = threading.Event(), 0
        longest_run = max((each.longest_run for each in experiments), default=0)
        options = SessionOptions([], new_seed(self.random), is_trial=True, stop=stop, longest_run=longest_run)
        for group, sessions in self._with_sessions(experiments, options):
            with self._cores.background(stop) as background:
                trials = Trials(sessions, background, self.random, self.clock)
                for experiment in group:
                    self.progress.step(f"Trying {experiment.name}", done, len(experiments))
                    trials.start(experiment)
                    done += 1
                trials.wait()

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
        waiting = _within_budget(waiting, left)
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
        """One more block for each, as a rule. Every worker has its own sessions, seed and starting place."""
        start = len(experiments) * worker.number // worker.of
        options = SessionOptions([], new_seed(self.random), stop=worker.stop)
        for group, sessions in self._with_sessions(experiments[start:] + experiments[:start], options):
            loaded, seed = self.clock(), options.seed
            load_seconds = max((each.load_seconds for each in sessions.values()), default=0)
            for blocks in itertools.count(1):
                sampled = []
                for experiment in group:
                    if self.clock() > deadline:
                        return
                    block = Block(experiment, sessions, seed)
                    if orders := self._next_runs(experiment, block, load_seconds / len(experiments)):
                        step(f"Measuring {experiment.name}")
                        if self._sample(experiment, block, orders, worker):
                            sampled.append(experiment)
                # Sessions that were dear to load serve again, until they have run as long as they loaded.
                if load_seconds < _DEAR_LOAD or self.clock() - loaded > load_seconds:
                    break
                with self._lock:
                    group = [
                        each
                        for each in sampled
                        if not each.wants_fresh_sessions(blocks) and each.wants_more(self.budget)
                    ]
                if not group:
                    break
                seed = new_seed(self.random)

    def _next_runs(self, experiment: Experiment, block: Block, load_seconds: float) -> list[tuple[int, ...]]:
        with self._lock:
            for arm in block.unloaded_arms:
                experiment.forgive(arm, 0)
            if block.unloaded_arms or not experiment.is_sound or experiment.is_settled:
                return []
            return experiment.next_runs(block.most_runs, load_seconds, self.random)

    def _sample(
        self, experiment: Experiment, block: Block, orders: list[tuple[int, ...]], worker: ParallelWorker
    ) -> bool:
        """Returns whether that gave the experiment a sample."""
        started = self.clock()
        sample = block.sample(orders, self.random, self.clock)
        seconds = self.clock() - started
        with self._lock:
            experiment.failures |= block.failures
            experiment.has_run_in_parallel |= worker.of > 1
            experiment.seconds += seconds / worker.of
            for arm in block.failures:
                experiment.forgive(arm, seconds)
            if not (sample and experiment.is_sound):
                return False
            experiment.processes += 1
            experiment.add(sample)
            return True

    def _with_sessions(
        self, experiments: Sequence[Experiment], options: SessionOptions
    ) -> Iterator[tuple[list[Experiment], dict[int, Session]]]:
        """Each group of experiments with fresh sessions, less those that failed to load."""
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
                with self._lock:
                    for experiment in group:
                        experiment.failures |= failures
                yield group, loaded


def _within_budget(waiting: list[Experiment], left: float) -> list[Experiment]:
    """Those to sample next. A short budget decides the likeliest regressions, rather than begin on all."""
    if _LAST_ROUNDS * sum(each.seconds_per_process for each in waiting) > left:
        waiting = [each for each in waiting if each.is_urgent] or waiting
    needs = {each: each.seconds_per_process * each.processes_to_decide for each in waiting}
    if sum(needs.values()) <= left:
        return waiting
    # One block tells far more of who is a suspect than a trial does.
    unseen = [each for each in waiting if not each.processes]
    if unseen and sum(each.seconds_per_process for each in unseen) <= left / 4:
        return unseen
    # Among plain suspects, those that were begun are finished first.
    ranked = sorted(
        waiting, key=lambda each: (-min(each.suspicion, _PLAIN_SUSPICION), -each.processes, -each.suspicion)
    )
    # Half, as the needs leave out the time to load suites and to start processes.
    totals = itertools.accumulate(needs[each] for each in ranked)
    return [each for each, total in zip(ranked, totals, strict=True) if total <= left / 2] or ranked[:1]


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
