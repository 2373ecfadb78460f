"""The first run of each arm, which warms caches, finds what is broken and sizes the later runs."""

import random
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future

from perfgate.harnesses.session import Session
from perfgate.sampling.block import Block
from perfgate.sampling.experiment import Experiment
from perfgate.workspace.suite_instance import new_seed

_FIRST_SEED = 1


class Trials:
    """Of the experiments that share some sessions.

    If a benchmark's first arm has no side effects, its other arms are tried in the background, beside the
    first arm of the next benchmark.
    """

    def __init__(
        self,
        sessions: Mapping[int, Session],
        background: Executor | None,
        generator: random.Random,
        clock: Callable[[], float],
    ) -> None:
        self._sessions = sessions
        self._arms = sorted(sessions)
        self._background = background
        self._generator = generator
        self._clock = clock
        self._pending: dict[Experiment, Future[dict[int, float]]] = {}

    def start(self, experiment: Experiment) -> None:
        first, others = self._arms[:1], self._arms[1:]
        seconds = self._try_each(experiment, first)
        if self._background and others and _has_no_side_effects(experiment):
            self._pending[experiment] = self._background.submit(self._try_each, experiment, others)
        elif rivals := [each for each in self.wait() if not _has_no_side_effects(each)]:
            # Two with side effects may have run at the same time, and failed only for that reason.
            for each in (*rivals, experiment):
                each.trials.clear()
                each.failures.clear()
                self._retry_failures(each, self._try_each(each, self._arms))
        else:
            self._retry_failures(experiment, seconds | self._try_each(experiment, others))

    def wait(self) -> list[Experiment]:
        """Returns those that were tried in the background since the last wait."""
        pending, self._pending = self._pending, {}
        for future in pending.values():
            future.result()
        return list(pending)

    def _retry_failures(self, experiment: Experiment, seconds: Mapping[int, float]) -> None:
        for arm in self._arms:
            while arm in experiment.failures and experiment.forgive(arm, seconds[arm]):
                self._try(experiment, arm, new_seed(self._generator))

    def _try_each(self, experiment: Experiment, arms: list[int]) -> dict[int, float]:
        return {arm: self._try(experiment, arm, _FIRST_SEED) for arm in arms}

    def _try(self, experiment: Experiment, arm: int, seed: int) -> float:
        """Returns the seconds that it took."""
        started, block = self._clock(), Block(experiment, self._sessions, seed)
        if trial := block.trial(arm):
            experiment.trials[arm] = trial
            experiment.load_seconds = max(experiment.load_seconds, self._sessions[arm].load_seconds)
        experiment.failures |= block.failures
        return self._clock() - started


def _has_no_side_effects(experiment: Experiment) -> bool:
    """In the arms that have been tried."""
    is_clean = all(trial.is_self_contained for trial in experiment.trials.values())
    return is_clean and not (experiment.failures or experiment.policy.alone)
