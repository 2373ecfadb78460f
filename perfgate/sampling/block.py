"""One fresh process for each arm of an experiment, and the runs in which they take turns."""

import contextlib
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from perfgate.harnesses.session import BenchmarkProcess, Session, Trial
from perfgate.sampling.experiment import BlockSample, Experiment, Meter, TimedRun
from perfgate.workspace.processes import Failure, HarnessSkip
from perfgate.workspace.readings import Reading
from perfgate.workspace.suite_instance import new_seed


class Block:
    """It changes nothing in its experiment, on which another parallel worker may be at work."""

    def __init__(self, experiment: Experiment, sessions: Mapping[int, Session], seed: int) -> None:
        self._experiment = experiment
        self._sessions = sessions
        self._seed = seed
        self._processes: dict[int, BenchmarkProcess] = {}
        self.failures: dict[int, Failure | HarnessSkip] = {}

    @property
    def unloaded_arms(self) -> set[int]:
        return self._experiment.arms.keys() - self._sessions.keys()

    @property
    def most_runs(self) -> int:
        is_cold = any(trial.is_cold for trial in self._experiment.trials.values())
        return 1 if is_cold else self._sessions[max(self._sessions)].runs_per_process

    def trial(self, arm: int) -> Trial | None:
        with contextlib.suppress(Failure, HarnessSkip), self._process(arm) as process:
            return process.trial()
        return None

    def sample(
        self, orders: Sequence[tuple[int, ...]], generator: random.Random, clock: Callable[[], float]
    ) -> BlockSample | None:
        """Run the arms in each of these orders, and in any that the experiment adds.

        Without a sample, `failures` says why.
        """
        meters, started = self._experiment.active_meters, clock()
        metered: dict[str, dict[int, float]] = {metric: {} for metric in meters}
        with contextlib.suppress(Failure, HarnessSkip):
            with contextlib.ExitStack() as stack:
                run: TimedRun = partial(self._run, self._experiment.number)
                for arm in generator.sample(list(self._experiment.arms), len(self._experiment.arms)):
                    self._processes[arm] = stack.enter_context(self._process(arm))
                    if self._experiment.trials[arm].warm_up:
                        run(arm, self._seed)
                for arm, process in self._processes.items():
                    with self._blaming(arm):
                        process.wait_until_ready()
                start_seconds = clock() - started
                for metric, meter in meters.items():
                    run = stack.enter_context(meter.around_runs(self._in_process, metered[metric])) or run
                # All arms of a run get one seed, and so the same inputs.
                seeds, runs = random.Random(self._seed), []
                while orders:
                    for order in orders:
                        seed = new_seed(seeds)
                        runs.append({arm: run(arm, seed) for arm in order})
                    orders = self._experiment.further_runs(runs, self.most_runs, generator)
            for metric, meter in meters.items():
                metered[metric] |= self._own_runs(meter)
            return BlockSample(runs, metered, start_seconds)
        return None

    def _run(self, number: int, arm: int, seed: int) -> Reading:
        return self._in_process(arm, lambda process: process.run(number, seed))

    def _in_process(self, arm: int, action: Callable[[BenchmarkProcess], Reading]) -> Reading:
        with self._blaming(arm):
            return action(self._processes[arm])

    def _own_runs(self, meter: Meter) -> dict[int, float]:
        values = {}
        for arm in self._experiment.arms:
            with self._blaming(arm):
                if (value := meter.in_own_run(arm, self._sessions[arm], self._seed)) is not None:
                    values[arm] = value
        return values

    @contextlib.contextmanager
    def _process(self, arm: int) -> Iterator[BenchmarkProcess]:
        name, timeout = self._experiment.arms[arm].benchmark, self._experiment.timeout()
        with self._blaming(arm), self._sessions[arm].process(name, timeout, self._seed) as process:
            yield process

    @contextlib.contextmanager
    def _blaming(self, arm: int) -> Iterator[None]:
        """A failure belongs to the arm where it starts, though it unwinds the others' processes too."""
        try:
            yield
        except (Failure, HarnessSkip) as failure:
            if failure not in self.failures.values():
                self.failures[arm] = failure
            raise
