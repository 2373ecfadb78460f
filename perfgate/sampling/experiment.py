"""What the scheduler samples: some arms, what they have shown so far, and when to stop."""

import contextlib
import math
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from perfgate.harnesses.session import BenchmarkProcess, Session, SessionSource, Trial
from perfgate.model.config import Policy
from perfgate.workspace.processes import USUAL_TIMEOUT, Failure, HarnessSkip
from perfgate.workspace.readings import Reading


class Arm(NamedTuple):
    """One benchmark in one checkout."""

    benchmark: str
    source: SessionSource
    module: str = ""
    """The file that defines it."""


class BlockSample(NamedTuple):
    """What one fresh process for each arm gave. Each entry is by arm."""

    runs: list[dict[int, Reading]]
    metered: dict[str, dict[int, float]]
    """By metric, the one value that its meter read."""
    start_seconds: float
    """To start the processes and warm them up."""


InProcess = Callable[[int, Callable[[BenchmarkProcess], Reading]], Reading]
"""Does something with an arm's process, and lays any failure to that arm."""
TimedRun = Callable[[int, int], Reading]
"""Makes one of the timed runs: in an arm, with a seed."""


class Meter:
    """Reads, for one experiment, a metric that its harness does not report. Nothing runs beside it."""

    is_active = True
    """It still takes readings."""
    seconds = 0.0
    """Spent on runs that only it needed. They do not count against the experiment's allowance."""

    def around_runs(
        self, in_process: InProcess, values: dict[int, float]
    ) -> contextlib.AbstractContextManager[TimedRun | None]:
        """While the processes live. It may give its own way to make the timed runs."""
        return contextlib.nullcontext()

    def in_own_run(self, arm: int, session: Session, seed: int) -> float | None:
        """Once the processes have ended."""
        return None


class Experiment(ABC):
    """Any number of arms, whose processes take turns. Subclasses keep the samples, and say when to stop."""

    is_paired = True
    """Its arms are compared only with each other, so order and neighbours in a session cancel out."""

    def __init__(self, name: str, arms: Mapping[int, Arm], policy: Policy) -> None:
        self.name = name
        self.arms = dict(arms)
        self.policy = policy
        self.trials: dict[int, Trial] = {}
        self.failures: dict[int, Failure | HarnessSkip] = {}
        self.meters: dict[str, Meter] = {}
        self.processes = 0
        """For each arm, so far."""
        self.seconds = 0.0
        self.load_seconds = 0.0
        self.has_run_in_parallel = False

    @property
    def is_sound(self) -> bool:
        """Every arm has run, and none has failed."""
        return self.trials.keys() == self.arms.keys() and not self.failures

    @property
    def active_meters(self) -> dict[str, Meter]:
        return {metric: meter for metric, meter in self.meters.items() if meter.is_active}

    @property
    def number(self) -> int:
        """The calls in one run."""
        return calls_per_run(self.trials.values(), self.policy)

    @property
    def longest_run(self) -> float:
        """The most seconds that a run may be asked to fill with calls. Known before the trials."""
        return math.inf

    def timeout(self) -> float:
        """For one run. Unless the config says, the first arm shows how long is too long."""
        if self.policy.timeout:
            return self.policy.timeout
        return max(60, 10 * self.trials[0].seconds) if 0 in self.trials else USUAL_TIMEOUT

    @property
    @abstractmethod
    def is_settled(self) -> bool:
        """Whether more samples would change nothing."""

    def wants_more(self, budget: float) -> bool:
        """Asked before each round. `budget` is the seconds that all experiments have together."""
        return not self.is_settled

    @property
    def is_urgent(self) -> bool:
        """Whether it goes first when the budget is nearly spent."""
        return True

    @property
    def suspicion(self) -> float:
        """Where the budget cannot decide all, the highest go first."""
        return 0

    @property
    def seconds_per_process(self) -> float:
        return self.seconds / max(self.processes, 1)

    @property
    def processes_to_decide(self) -> int:
        """The fewest further ones. With none, it is never put off for others."""
        return 0

    def wants_fresh_sessions(self, blocks: int) -> bool:
        """Whether its next processes must not come from the sessions that gave it so many blocks."""
        return True

    @property
    def can_run_in_parallel(self) -> bool:
        return False

    def forgive(self, arm: int, seconds: float) -> bool:
        """Take back the failure of an arm that took so long, if it is worth another try."""
        return False

    @abstractmethod
    def next_runs(self, most: int, load_seconds: float, generator: random.Random) -> list[tuple[int, ...]]:
        """The order of the arms in each run of the next block. `load_seconds` is its part of a round's."""

    def further_runs(
        self, runs: Sequence[Mapping[int, Reading]], most: int, generator: random.Random
    ) -> list[tuple[int, ...]]:
        """Asked when a block has made its runs. It must change nothing, as parallel workers ask too."""
        return []

    @abstractmethod
    def add(self, sample: BlockSample) -> None: ...


def calls_per_run(trials: Iterable[Trial], policy: Policy) -> int:
    """The same for all, and enough for the slowest to fill the window."""
    tried = list(trials)
    if fixed := [trial.number for trial in tried if trial.number]:
        return min(fixed)
    window = max(policy.window, *(trial.window for trial in tried))
    return max(1, round(window / max(1e-10, *(trial.seconds for trial in tried))))
