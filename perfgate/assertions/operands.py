"""Measures the operands of assertions together: in rounds, in random order, a fresh process for each run."""

import contextlib
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from perfgate.assertions.evaluation import Data
from perfgate.assertions.sequential import LOOKS, SequentialTest
from perfgate.common.progress import Progress
from perfgate.harnesses.hosts import start_host
from perfgate.harnesses.session import Session, SuiteInstance, Trial, new_seed
from perfgate.metrics.energy import meter
from perfgate.metrics.energy.rapl import Rapl
from perfgate.metrics.instructions import Counting
from perfgate.model.assertion import AssertionOutcome
from perfgate.model.config import Policy
from perfgate.sampling.experiment import USUAL_TIMEOUT
from perfgate.workspace.processes import Failure, HarnessSkip

_BATCHES_IN_A_RUN = 3
_SLOW_BATCH = 0.25
"""Seconds past which another process tells more than another batch."""


@dataclass(eq=False)
class Subject:
    """One benchmark at one revision."""

    name: str
    instance: SuiteInstance
    module: str
    policy: Policy
    data: dict[str, Data] = field(default_factory=dict)
    """The metrics that assertions ask for."""
    trial: Trial | None = None
    number: int = 1
    counting: Counting | None = None
    """Set if its instructions are wanted, and its harness does not report them."""
    meter: Rapl | None = None
    """Likewise for its energy."""
    trouble: Failure | HarnessSkip | None = None

    def error(self, formula: str) -> AssertionOutcome:
        what = f"is skipped by its harness: {self.trouble}" if self.is_skipped else self.trouble
        note = f"{self.name} at {self.instance.side.label} {what}"
        output = self.trouble.output if isinstance(self.trouble, Failure) else ""
        return AssertionOutcome(formula=formula, outcome="error", notes=[note], output=output)

    @property
    def is_skipped(self) -> bool:
        return isinstance(self.trouble, HarnessSkip)


class Rounds:
    def __init__(self, subjects: list[Subject], progress: Progress, generator: random.Random) -> None:
        self._subjects = subjects
        self._progress = progress
        self._random = generator

    def try_out(self) -> None:
        """Run each once: it warms caches, finds what is broken, and tells the metrics and the batch."""

        def attempt(subject: Subject, host: Session, seed: int) -> None:
            self._progress.step(f"Trying {subject.name} at {subject.instance.side.label}")
            with host.worker(subject.name, subject.policy.timeout or USUAL_TIMEOUT, seed) as worker:
                subject.trial = worker.trial()

        self._visit(self._subjects, attempt)
        trials: dict[str, list[Trial]] = {}
        for subject in self._subjects:
            trials.setdefault(subject.name, []).extend([subject.trial] if subject.trial else [])
        for subject in self._subjects:
            # The revisions of one benchmark make the same number of calls.
            if alike := trials[subject.name]:
                window = max(subject.policy.window, *(trial.window for trial in alike))
                filling = round(window / max(1e-10, *(trial.seconds for trial in alike)))
                subject.number = min((each.number for each in alike if each.number), default=max(1, filling))

    def measure(self, tests: list[SequentialTest], done: int) -> None:
        """One more run of all that the inquiries need."""
        needs = {test: self._needed_by(test) for test in tests}

        def run(subject: Subject, host: Session, seed: int) -> None:
            self._progress.step(f"Measuring {subject.name} for an assertion", done, LOOKS[-1])
            _run(subject, host, seed)

        costs = self._visit(list(dict.fromkeys(each for some in needs.values() for each in some)), run)
        for test, subjects in needs.items():
            test.seconds += sum(costs[subject] for subject in subjects)
            if broken := next((subject for subject in subjects if subject.trouble), None):
                test.outcome = broken.error(test.formula.text)

    def least_seconds(self, test: SequentialTest) -> float:
        """For one round."""
        trials = [(each.number, each.trial) for each in self._needed_by(test) if each.trial]
        return sum(number * trial.seconds * (1 + trial.warm_up) for number, trial in trials)

    def _needed_by(self, test: SequentialTest) -> list[Subject]:
        measured = set(test.measured)
        return [each for each in self._subjects if measured.intersection(each.data.values())]

    def _visit(
        self, subjects: list[Subject], action: Callable[[Subject, Session, int], None]
    ) -> dict[Subject, float]:
        """Returns the seconds that each took. All get one seed, and so the same inputs."""
        costs, seed = dict.fromkeys(subjects, 0.0), new_seed(self._random)
        for group in self._by_file(subjects):
            started = time.monotonic()
            with (
                _noting_trouble(group),
                contextlib.closing(start_host(group[0].instance, [group[0].module], seed)) as host,
            ):
                host.wait_until_loaded()
                for subject in group:
                    with _noting_trouble([subject]):
                        action(subject, host, seed)
            costs |= dict.fromkeys(group, (time.monotonic() - started) / len(group))
        return costs

    def _by_file(self, subjects: list[Subject]) -> list[list[Subject]]:
        """Each file is loaded apart, which keeps one's memory out of another's."""
        groups: dict[tuple[object, ...], list[Subject]] = {}
        for each in self._random.sample(subjects, len(subjects)):
            groups.setdefault((each.instance.side, each.instance.name, each.module), []).append(each)
        return self._random.sample(list(groups.values()), len(groups))


def _run(subject: Subject, host: Session, seed: int) -> None:
    assert subject.trial
    trial, seeds = subject.trial, random.Random(seed)
    is_quick = subject.number * trial.seconds < _SLOW_BATCH
    batches = min(host.runs_per_process, _BATCHES_IN_A_RUN if is_quick else 1)
    timeout = subject.policy.timeout or max(60, 10 * trial.seconds)
    with host.worker(subject.name, timeout, seed) as worker:
        if trial.warm_up:
            worker.run(subject.number, seed)
        readings = [worker.run(subject.number, new_seed(seeds)) for _ in range(batches)]
        if subject.meter:
            readings.append(
                meter.joules_of(worker, trial, subject.number, seed, subject.policy, subject.meter)
            )
    if subject.counting:
        # Counting slows a program down, so it has a run of its own.
        readings.append({"instructions": host.instructions(subject.name, subject.counting, seed, timeout)})
    for metric, data in subject.data.items():
        # A meter may have nothing to say of a run.
        if values := [reading[metric] for reading in readings if metric in reading]:
            data.runs.append(values[-1:] if metric == "memory" else values)  # A process has one peak.


@contextlib.contextmanager
def _noting_trouble(subjects: list[Subject]) -> Iterator[None]:
    try:
        yield
    except (Failure, HarnessSkip) as trouble:
        for subject in subjects:
            subject.trouble = subject.trouble or trouble
