"""Measures the operands of assertions. Each is an experiment with one arm, and each run a fresh process."""

import random
from collections.abc import Sequence

from perfgate.assertions.evaluation import Data
from perfgate.assertions.sequential import SequentialTest
from perfgate.metrics import metric_named
from perfgate.model.assertion import AssertionOutcome
from perfgate.model.config import Policy
from perfgate.sampling.experiment import Arm, BlockSample, Experiment, calls_per_run
from perfgate.sampling.scheduler import Scheduler
from perfgate.workspace.processes import Failure

_BATCHES_IN_A_RUN = 3
_SLOW_BATCH = 0.25
"""Seconds past which another process tells more than another batch."""


class OperandExperiment(Experiment):
    """One benchmark at one revision. It is sampled for as long as an assertion on it is open."""

    is_paired = False

    def __init__(self, arm: Arm, revision: str, policy: Policy) -> None:
        super().__init__(f"{arm.benchmark} at {revision}", {0: arm}, policy)
        self.benchmark = arm.benchmark
        self.revision = revision
        self.data: dict[str, Data] = {}
        """The metrics that assertions ask for."""
        self.assertions: list[MeasuredAssertion] = []
        self.namesakes = [self]
        """The same benchmark at every revision. They all make the same number of calls."""

    @property
    def number(self) -> int:
        return calls_per_run(
            (trial for each in self.namesakes for trial in each.trials.values()), self.policy
        )

    @property
    def least_seconds(self) -> float:
        """For one process."""
        trial = self.trials[0]
        return self.number * trial.seconds * (2 if trial.warm_up else 1)

    @property
    def is_settled(self) -> bool:
        return all(each.test.outcome for each in self.assertions)

    def wants_more(self, budget: float) -> bool:
        for assertion in self.assertions:
            assertion.look()
        return not self.is_settled

    def next_runs(self, most: int, load_seconds: float, generator: random.Random) -> list[tuple[int, ...]]:
        is_quick = self.number * self.trials[0].seconds < _SLOW_BATCH
        return [(0,) for _ in range(min(most, _BATCHES_IN_A_RUN if is_quick else 1))]

    def add(self, sample: BlockSample) -> None:
        for metric, data in self.data.items():
            values = [run[0][metric] for run in sample.runs if metric in run[0]]
            values += sample.metered.get(metric, {}).values()
            # A meter may have nothing to say of a process.
            if values:
                data.runs.append(values[-1:] if metric_named(metric).is_peak else values)

    def error(self, formula: str) -> AssertionOutcome:
        """What its failure makes of an assertion."""
        failure = self.failures[0]
        if isinstance(failure, Failure):
            note, output = f"{self.name} {failure}", failure.output
        else:
            note, output = f"{self.name} is skipped by its harness: {failure}", ""
        return AssertionOutcome(formula=formula, outcome="error", notes=[note], output=output)


class MeasuredAssertion:
    """A sequential test, with the experiments that feed it."""

    def __init__(self, test: SequentialTest, experiments: Sequence[OperandExperiment]) -> None:
        self.test = test
        measured = set(test.measured)
        self.operands = [each for each in experiments if measured.intersection(each.data.values())]
        self._looked_at: int | None = None
        for operand in self.operands:
            operand.assertions.append(self)

    @property
    def least_seconds(self) -> float:
        """What the earliest possible decision costs."""
        return self.test.fewest_runs * sum(each.least_seconds for each in self.operands)

    def look(self, *, is_late: bool = False) -> None:
        rounds = min((each.processes for each in self.operands), default=0)
        if self.test.outcome:
            return
        if failed := next((each for each in self.operands if each.failures), None):
            self.test.outcome = failed.error(self.test.formula.text)
        elif is_late or rounds != self._looked_at:
            self._looked_at = rounds
            self.test.seconds = sum(
                each.seconds + each.processes * each.load_seconds for each in self.operands
            )
            self.test.look(rounds, is_late)


def decide(assertions: Sequence[MeasuredAssertion], scheduler: Scheduler) -> None:
    """Give each test its outcome. Their operands must have been tried out."""
    scheduler.run(list(dict.fromkeys(operand for each in assertions for operand in each.operands)))
    for assertion in assertions:
        assertion.look()
        assertion.look(is_late=True)
