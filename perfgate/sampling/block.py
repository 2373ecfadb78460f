"""One process on each side of a benchmark, and the pairs that the two make."""

import contextlib
import random
import time
from collections.abc import Iterator, Mapping, Sequence

from perfgate.harnesses.session import Reading, Session, Trial, Worker, new_seed
from perfgate.metrics import instructions
from perfgate.metrics.energy import meter
from perfgate.metrics.energy.budget import EnergySampler
from perfgate.metrics.energy.window import Window
from perfgate.model.results import Pair
from perfgate.sampling.experiment import BASE, HEAD, Experiment
from perfgate.workspace.processes import Failure, HarnessSkip

_TROUBLE = (Failure, HarnessSkip)


class Block:
    """It keeps what it finds, as another lane may be at work on the same contest."""

    def __init__(
        self, experiment: Experiment, hosts: Mapping[int, Session], generator: random.Random
    ) -> None:
        self._contest = experiment
        self._hosts = hosts
        self._random = generator
        self.start_seconds = 0.0
        self.readings: list[tuple[Reading, Reading]] = []
        self.count: Pair | None = None
        self.trouble: dict[int, Failure | HarnessSkip] = {}

    def trial(self, side: int, seed: int) -> Trial | None:
        with contextlib.suppress(*_TROUBLE), self._worker(side, seed) as worker:
            return worker.trial()
        return None

    def sample(self, orders: Sequence[tuple[int, int]], energy: EnergySampler) -> None:
        """One pair in each of these orders."""
        experiment, seed, number = self._contest, new_seed(self._random), self._contest.number
        workers: dict[int, Worker] = {}
        started = time.monotonic()

        def run(side: int, number: int, seed: int, window: Window | None = None) -> Reading:
            with self._blaming(side):
                if window:
                    return meter.run_into(window, workers[side], number, seed)
                return workers[side].run(number, seed)

        with contextlib.suppress(*_TROUBLE), contextlib.ExitStack() as stack:
            for side in self._random.sample((BASE, HEAD), 2):
                workers[side] = stack.enter_context(self._worker(side, seed))
                if experiment.trials[side].warm_up:
                    run(side, number, seed)
            self.start_seconds = time.monotonic() - started
            with energy.pair(experiment, run) as windows:
                for order in orders:
                    seed = new_seed(self._random)
                    pair = {side: run(side, number, seed, windows.get(side)) for side in order}
                    self.readings.append((pair[BASE], pair[HEAD]))
        if experiment.is_counting and not self.trouble:
            self._count()

    def _count(self) -> None:
        """Counting slows a program down, so it has runs of its own."""
        experiment, seed, counts = self._contest, new_seed(self._random), []
        counting = instructions.counting_for(experiment.harness, experiment.policy)
        assert counting
        with contextlib.suppress(*_TROUBLE):
            for side in (BASE, HEAD):
                with self._blaming(side):
                    counts.append(
                        self._hosts[side].instructions(experiment.name, counting, seed, experiment.timeout())
                    )
            self.count = counts[BASE], counts[HEAD]

    @contextlib.contextmanager
    def _worker(self, side: int, seed: int) -> Iterator[Worker]:
        name, timeout = self._contest.name, self._contest.timeout()
        with self._blaming(side), self._hosts[side].worker(name, timeout, seed) as worker:
            yield worker

    @contextlib.contextmanager
    def _blaming(self, side: int) -> Iterator[None]:
        """Trouble belongs to the side where it starts, though it passes through the other's worker too."""
        try:
            yield
        except _TROUBLE as trouble:
            if trouble not in self.trouble.values():
                self.trouble[side] = trouble
            raise
